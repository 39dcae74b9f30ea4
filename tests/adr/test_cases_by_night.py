"""Cases from night to night: their ids, `--as-of`, repairs, answers and erasure."""

import pandas as pd
import pytest

from noterep.adr.cases import update
from noterep.adr.decisions.book import record_decisions
from noterep.adr.decisions.decision import Decision
from noterep.warehouse.reader import Warehouse
from tests.adr.test_cases import BLED, GI, STARTED, STATED, at, note, order
from tests.adr.ward import Ward


def ids(ward):
    cases = ward.store.table("adr_cases").query("found")
    return sorted(zip(cases.patient_id, cases.case_id, strict=True))


@pytest.fixture
def ward(tmp_path):
    sources = {name: {"path": name} for name in ("notes", "answers")}
    ward = Ward(tmp_path).create(
        sources=sources | {"events": {"path": "events.csv"}, "merges": {"path": "merges.csv"}}
    )
    (tmp_path / "merges.csv").write_text("old_id,new_id\n")
    ward.write("events.csv", [order("cy", 0)])
    ward.write(
        "notes/0.csv",
        [
            note("ann", 10, "Bleeding due to anticoagulation."),
            note("bob", 12, f"{STATED} Zebulon agrees."),
            note("cy", 8, BLED),
        ],
    )
    return ward


def test_a_night_redoes_only_the_touched_patients_and_erasure_leaves_nothing(engine, ward, monkeypatch):
    ward.adr("score")
    before, redone = ids(ward), []
    assert [patient for patient, _ in before] == ["ann", "bob", "cy"]
    with_ids = update._with_ids
    monkeypatch.setattr(
        update,
        "_with_ids",
        lambda *given: redone.extend(given[1]["patient_id"].to_pylist()) or with_ids(*given),
    )

    # An earlier note comes late and renames the case, and then its first note is withdrawn.
    ward.write("notes/1.csv", [note("ann", 2, STATED)])
    ward.do("refresh")
    assert (ids(ward), redone) == (before, ["ann"])
    case = ward.store.table("adr_cases").set_index("patient_id").loc["ann"]
    assert (case.drug, case.event, case.first_time.day) == ("warfarin", GI, at(2).day)
    ward.write(
        "notes/2.csv", [note("ann", 10, "", deleted=1), note("ann", 2, f"Addendum. {STATED}", deleted=0)]
    )
    ward.do("refresh")
    assert ids(ward) == before
    assert ward.exposures().keys() == {"ann", "bob", "cy"}

    (ward.folder / "erase.txt").write_text("bob\ncy")
    ward.do("erase", "--patients", ward.folder / "erase.txt")
    assert ward.files_with("Zebulon", "bob 12", "cy 8", "this morning", before[1][1], before[2][1]) == []
    assert ids(ward) == before[:1]


@pytest.mark.slow
def test_ids_outlive_merges_repairs_and_other_names(ward):
    ward.adr("score")
    ann, bob, cy = before = ids(ward)
    record_decisions(
        Warehouse(str(ward.warehouse)), [Decision(reviewer="Ada", case_id=bob[1], status="confirmed")]
    )
    (ward.folder / "merges.csv").write_text("old_id,new_id\nbob,ann\n")
    ward.adr("score")
    assert ids(ward) == [("ann", bob[1]), cy]
    (ward.folder / "merges.csv").write_text("old_id,new_id\n")
    ward.do("reload")
    assert ids(ward) == before

    ward.write("notes/1.csv", [note("dee", 0, STARTED), note("dee", 8, BLED)])
    ward.adr("score")
    with_dee = ids(ward)
    ward.do("undo", Warehouse(str(ward.warehouse)).state.run)
    assert (ids(ward), len(with_dee)) == (before, 4)
    ward.write("notes/2.csv", [note("dee", 0, STARTED), note("dee", 7, BLED)])
    ward.adr("score", adr__events="{upper bleed: [melena]}", adr__known_reactions="{warfarin: [upper bleed]}")
    assert set(ward.store.table("adr_cases").event) == {"upper bleed"}
    assert ids(ward) == [each for each in with_dee if each != ann]


@pytest.mark.slow
def test_nothing_that_was_available_later_counts(ward):
    late = {"available_time": at(20)}
    ward.write("notes/1.csv", [note("bob", 12, "Entered in error.") | late, note("dee", 1, STATED) | late])
    seen = []
    for day in (9, 15, 25, 15):
        ward.do("refresh", "--as-of", at(day))
        seen.append(dict(ids(ward)))
        assert ward.exposures().keys() == seen[-1].keys()
    assert [list(each) for each in seen[:3]] == [["cy"], ["ann", "bob", "cy"], ["ann", "cy", "dee"]]
    assert seen[3] == seen[1]
    assert set(ward.worklist().patient_id) == {"ann", "dee"}


def decide(ward, patient, status):
    decision = Decision(reviewer="Ada", case_id=case_of(ward, patient).case_id, status=status)
    return record_decisions(Warehouse(str(ward.warehouse)), [decision])[0].refusal


def case_of(ward, patient):
    (case,) = ward.store.table("adr_cases", filters=[("patient_id", "=", patient)]).itertuples()
    return case


def test_a_decision_brings_no_later_note_into_an_earlier_day(ward):
    later = "Melena due to warfarin resolved after it was stopped."
    records = ("dee", 30, STATED), ("dee", 40, later), ("eve", 40, STATED)
    ward.write("notes/1.csv", [note(*each, available_time=at(each[1])) for each in records])
    ward.adr("score")
    for patient in ("dee", "eve"):
        decide(ward, patient, "confirmed")
    for options, answer in ((["--as-of", at(35)], "unknown"), ([], "yes")):
        ward.adr("score", *options)
        assert (case_of(ward, "dee").status, case_of(ward, "dee").q3) == ("confirmed", answer)
        assert ("eve" in set(ward.store.table("adr_cases").patient_id)) == (not options)
        assert bool(decide(ward, "dee", "confirmed")) == bool(options)


def test_a_confirmed_case_that_reopens_stays_counted_even_without_the_key_adr(ward):
    ward.write("notes/1.csv", [note("dee", 30, "Cough due to lisinopril.")])
    ward.adr("score")
    decide(ward, "dee", "confirmed")
    config = ward.folder / "config.yaml"
    config.write_text(config.read_text().replace("adr: {}", ""))
    ward.write("notes/2.csv", [note("dee", 40, "Cough due to lisinopril resolved after it was stopped.")])
    ward.do("refresh")
    assert (case_of(ward, "dee").status, case_of(ward, "dee").q3) == ("new", "yes")
    ward.adr("report", "--out", ward.folder / "out", "--hide-below", 1)
    ward.export()
    drugs, backlog, listing = (
        pd.read_csv(ward.folder / f"out/{name}.csv", index_col=0)
        for name in ("drugs", "backlog", "line-listing")
    )
    assert drugs.loc["lisinopril", ["confirmed", "unreviewed"]].tolist() == [1, 0]
    assert backlog.cases["all"] == len(ward.store.table("adr_cases"))
    assert listing[["patient_id", "q3"]].values.tolist() == [["dee", "unknown"]]  # as it was confirmed


def test_answers_count_in_cases(ward):
    ward.write("notes/1.csv", [note("dee", 0, "Takes Lasix. Reports tinnitus.")])
    (ward.folder / "answers/a.csv").write_text(
        "note_id,drug,event,question,answer\n"
        "bob 12,Coumadin,bleeding,5,no\nbob 12,warfrin,bleeding,3,yes\n"
        "cy 8,warfarin,melena,2,unknown\ndee 0,Lasix,tinnitus,4,yes\n"
    )
    ward.adr("score")
    cases = ward.store.table("adr_cases").set_index("patient_id")
    assert cases.loc["bob", ["q5", "q5_source", "q3"]].tolist() == ["no", "reviewer", "unknown"]
    assert cases.loc["cy", ["q2", "q2_source", "linked"]].tolist() == ["unknown", "reviewer", True]
    assert cases.loc["dee", ["drug", "q4", "sentence"]].tolist() == ["furosemide", "yes", "Reports tinnitus."]
    assert ward.store.table("quarantine").reason.tolist() == ["the drug is unknown, and is not in the note"]
