"""Reviewers' decisions: what they do to a case, and all that they must outlive."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from noterep.adr.decisions import NO_SUCH_CASE, OVERTAKEN, CaseBook, Decision
from noterep.warehouse import journal
from noterep.warehouse.writer import open_writer
from tests.adr.planted import BLEED, NOTES, Planted, bleed, case, rash
from tests.api.test_views import assert_views_equal_pandas

HELD = {"answer": "yes", "evidence": {"note_id": "a1", "start": 45, "end": 55}}
COUGH = {"patient_id": "cat", "drug": " Lisinopril", "event": "Cough"}
COUGH |= {"evidence": {"note_id": "c1", "start": 0, "end": 23}}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    return Planted(tmp_path_factory.mktemp("ward")).fill()


@pytest.fixture
def ward(filled, tmp_path):
    return filled.copy_to(tmp_path / "ward")


def pick(row, *names):
    return [row[name] for name in names]


def test_a_decision_changes_only_what_it_names_and_can_be_undone(ward):
    assert ward.statuses() == {"bleed": "new", "rash": "new"}
    ward.decide("bleed", "confirmed", outcome="recovered", decision_id="first")
    ward.decide("bleed", reviewer="Ben", answers={3: HELD, 5: {"answer": "no"}}, decision_id="second")
    row = ward.case("bleed")
    assert pick(row, "status", "reviewer", "outcome") == ["confirmed", "Ben", "recovered"]
    assert pick(row, "total", "category") == [5, "probable"]
    assert pick(row, "q2_evidence", "q3_evidence", "q3_source") == [BLEED, "It settled", "reviewer"]

    ward.decide("bleed", undoes="second")
    assert pick(ward.case("bleed"), "status", "q3", "total") == ["confirmed", "unknown", 2]
    ward.decide("bleed", undoes="first")
    assert pick(ward.case("bleed"), "status", "outcome") == ["new", None]
    log = ward.store.table("adr_decisions", filters=[("patient_id", "=", "ann")])
    assert log.reviewer.tolist() == ["Ada", "Ben", "Ada", "Ada"]
    assert log.decided_at.is_monotonic_increasing


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [({"note_id": "b1"}, "not in one of this patient's notes"), ({"end": 999}, "outside its note")],
)
def test_evidence_must_be_in_the_patient_s_notes(ward, evidence, reason):
    assert reason in ward.decide("bleed", answers={3: HELD | {"evidence": HELD["evidence"] | evidence}})
    assert ward.decide("nothing", "dismissed") == NO_SUCH_CASE
    assert ward.store.table("adr_decisions").empty


def test_a_closed_case_reopens_for_new_evidence_and_not_for_a_copy(ward):
    ward.decide("bleed", "confirmed", answers={3: HELD})
    copied = {"a2": BLEED.upper()}
    ward.plant(bleed(more_notes=copied, q2="unknown", q2_note_id=None))
    assert pick(ward.case("bleed"), "status", "q2", "total") == ["confirmed", "yes", 3]

    ward.plant(bleed(more_notes=copied | {"a3": NOTES["a3"][1]}, q4="yes"))
    ward.decide("bleed", comment="Looking into it")
    row = ward.case("bleed")
    assert pick(row, "status", "reopened_from", "new_note_ids", "total") == ["new", "confirmed", ["a3"], 5]
    ward.decide("bleed", "confirmed", seen_note_ids=["a1", "a2"])  # on a page from before that night
    assert ward.case("bleed")["status"] == "new"
    ward.decide("bleed", "confirmed")
    assert pick(ward.case("bleed"), "status", "reopened_from") == ["confirmed", None]


def test_a_copy_that_also_changes_an_answer_is_new_evidence(ward):
    ward.decide("bleed", "dismissed")
    ward.plant(bleed(more_notes={"a2": BLEED.upper()}, q4="yes", q4_note_id="a2", q4_start=0, q4_end=6))
    assert ward.case("bleed")["new_note_ids"] == ["a2"]


def test_a_decided_case_that_is_no_longer_found_is_kept_with_its_notes(ward):
    ward.decide("bleed", "confirmed")
    ward.plant()
    assert ward.statuses() == {"bleed": "confirmed"}
    assert pick(ward.case("bleed"), "found", "sentence", "total") == [False, BLEED, 2]
    assert ward.store.table("adr_case_notes").note_id.tolist() == ["a1"]


def test_an_added_case_is_not_listed_again_once_it_is_found(ward):
    assert ward.decide(missed=COUGH | {"patient_id": "nobody"}) == "The warehouse has no such patient."
    assert ward.decide(missed=COUGH) is None
    assert ward.decide(missed=COUGH) == "The patient already has this case."
    added = ward.store.table("adr_cases", filters=[("added", "=", True)])
    assert added[["drug", "event", "status"]].values.tolist() == [["lisinopril", "cough", "confirmed"]]
    ward.plant(case("cough", "lisinopril", "cough", {"c1": NOTES["c1"][1]}))
    assert ward.statuses() == {"cough": "confirmed"}


def test_of_those_who_decide_at_once_one_wins_and_the_others_are_told(ward):
    def decide(book):
        return book.record([Decision(case_id="rash", reviewer="Ada", status="dismissed", follows=None)])[0]

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(decide, [CaseBook(ward.reader) for _ in range(4)]))
    assert sorted(outcome.refusal or "" for outcome in outcomes) == ["", *[OVERTAKEN] * 3]


def test_a_decision_is_flushed_and_private_and_needs_no_lock(ward, monkeypatch):
    flushed, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (flushed.append(os.fstat(file).st_ino), fsync(file)))
    with open_writer(str(ward.warehouse)):
        for _ in range(2):
            assert ward.decide("rash", "dismissed", decision_id="sent twice") is None
    (file,) = ward.warehouse.glob("journals/*/*.parquet")
    assert {file.stat().st_ino, file.parent.stat().st_ino, ward.warehouse.stat().st_ino} <= set(flushed)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]


def test_joining_files_loses_and_doubles_nothing_even_if_it_is_cut_short(ward, monkeypatch):
    monkeypatch.setattr(journal, "MOST_FILES", 2)
    book, other = CaseBook(ward.reader), CaseBook(ward.reader)
    for number in range(5):
        with monkeypatch.context() as patch:
            if number == 2:
                patch.setattr(journal.Journal, "_delete", lambda *_: None)
            book.record([Decision(case_id="rash", reviewer="Ada", comment=str(number))])
        other.catch_up()
        assert other.decisions["comment"].to_pylist() == list("01234")[: number + 1]
    assert len(list(ward.warehouse.glob("journals/*/*.parquet"))) == 2


def test_decisions_outlive_repairs(ward):
    ward.decide("bleed", "confirmed", answers={3: HELD})
    before = ward.store.table("adr_decisions")
    for command in (["reload"], ["drop", "adr"], ["undo", 1]):
        ward.do(*command)
    assert ward.store.table("adr_decisions").drop(columns="case_id").equals(before.drop(columns="case_id"))
    assert "confirmed" in ward.statuses().values()


def test_decisions_follow_a_merge_and_are_erased_under_either_id(ward, capsys):
    ward.decide("bleed", "dismissed", comment="Quixotic")
    ward.decide("rash", "confirmed")
    (ward.folder / "merges.csv").write_text("old_id,new_id\nann,anna\n")
    ward.do("ingest", sources__merges="{path: merges.csv}")
    ward.plant(bleed("renamed", patient_id="anna"), rash())
    assert pick(ward.case("renamed"), "patient_id", "status") == ["anna", "dismissed"]

    opened_before = CaseBook(ward.reader)
    (ward.warehouse / "journals/adr_decisions/killed.unfinished").write_text("Quixotic")
    ward.erase("anna")
    assert "adr_decisions: 1 rows" in capsys.readouterr().out
    late = Decision(case_id="renamed", reviewer="Ada", comment="Quixotic")
    assert opened_before.record([late])[0].refusal == NO_SUCH_CASE
    assert ward.files_with("Quixotic", BLEED) == []
    assert ward.statuses() == {"rash": "confirmed"}


@pytest.mark.slow
def test_a_decision_goes_back_with_its_case_when_a_merge_is_withdrawn(ward):
    (ward.folder / "merges.csv").write_text("old_id,new_id\nann,bob\n")
    ward.do("ingest", sources__merges="{path: merges.csv}")
    ward.plant(bleed(patient_id="bob")).decide("bleed", "confirmed", comment="Quixotic")
    ward.do("ingest")
    book = CaseBook(ward.plant(bleed(patient_id="ann")).reader)
    book.record([Decision(case_id="bleed", reviewer="Ada", outcome="recovered")])
    assert book.cases["patient_id"].to_pylist() == ["ann"]
    assert book.decisions["patient_id"].to_pylist() == ["ann", "ann"]
    ward.erase("ann")
    assert ward.files_with("Quixotic") == []


def test_an_erasure_that_is_cut_short_hides_decisions_and_the_next_job_removes_them(ward, monkeypatch):
    ward.decide("bleed", "confirmed", comment="Quixotic")
    with monkeypatch.context() as patch:
        patch.setattr("noterep.job.Job.finish_erasure", lambda *_: None)
        ward.erase("ann")
    assert ward.statuses() == {"rash": "new"}
    ward.do("ingest")
    assert ward.files_with("Quixotic") == []


def test_a_decision_that_quotes_a_misfiled_note_goes_with_that_note_s_patient(ward):
    ward.decide("rash", "confirmed")
    moved = {"note_id": "b1", "patient_id": "cat", "note_time": "2024-01-01 10:00", "text": NOTES["b1"][1]}
    ward.write("notes/second.csv", [moved])
    ward.do("ingest")
    ward.erase("cat")
    assert ward.files_with("Rash after") == []


@pytest.mark.slow
@pytest.mark.spark35
def test_the_sql_views_have_the_decisions(ward, spark):
    ward.decide("bleed", "confirmed", answers={3: HELD})
    ward.plant(bleed(more_notes={"a3": NOTES["a3"][1]}), rash())
    assert_views_equal_pandas(ward.store, spark, ["adr_cases", "adr_case_notes", "adr_decisions"])
