"""The worklist before there is any model."""

import pytest

from noterep.adr import export
from tests.adr.ward import Ward
from tests.api.test_views import assert_views_equal_pandas

HOSTILE = "=cmd|calc <script>alert(1)</script> & melena 🙂 after Coumadin. Zebulon's INR was odd."


def note(name, text, patient=None, **columns):
    return {
        "note_id": name,
        "patient_id": patient or f"of {name}",
        "note_time": "2024-01-05 10:00",
        "text": text,
    } | columns


@pytest.mark.spark35
def test_from_notes_to_a_worklist_that_reviewers_correct(engine, spark, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("noterep.nn.extra.has_networks", lambda: False)
    ward = Ward(tmp_path).create(adr={"known_reactions": {"warfarin": ["bleeding"]}})
    notes = [
        note("007", HOSTILE),
        note("two", "Hematuria due to Eliquis and Plavix."),
        note("none", "Heparin. Rash."),
    ]
    ward.write("notes/first.csv", [*notes, note("gone", "Alopecia, possibly from Xarelto.")])
    ward.adr("score")
    rows = ward.worklist()
    assert rows[["event", "total", "category", "q1", "q2", "highest"]].to_records().tolist() == [
        ("007", "warfarin", "gastrointestinal bleeding", 3, "possible", "yes", "yes", 13),
        ("gone", "rivaroxaban", "alopecia", 2, "possible", "unknown", "yes", 13),
        ("two", "apixaban", "hematuria", 3, "possible", "yes", "yes", 13),
        ("two", "clopidogrel", "hematuria", 3, "possible", "yes", "yes", 13),
    ]
    assert rows.causality_category.isna().all()
    assert rows.q1_source.fillna("").tolist() == ["config", "", "rules", "rules"]

    # A correction reads no note again, and neither does a night with nothing new.
    _, sheet = ward.export()
    sheet.loc[(sheet.note_id == "'007") & (sheet.question == "7"), ["answer", "evidence"]] = (
        "Yes",
        "inr was odd",
    )
    sheet.loc[(sheet.drug == "apixaban") & (sheet.question == "2"), "answer"] = "no"
    sheet.to_csv(tmp_path / "answers/monday.csv", index=False)
    (tmp_path / "answers/more.csv").write_text(
        "note_id,question,answer,drug,event\ntwo,2,yes,,\nnone,5,unknown,Heparin,alopecia\nmistyped,2,yes,,\n007,4,perhaps,,\n"
    )
    capsys.readouterr()
    ward.adr("score")
    rows, files = ward.worklist(), ward.files()
    ward.adr("score")
    assert ward.files() == files
    said = capsys.readouterr().err
    assert "44 read, 4 stored, 38 skipped (no answer: 38), 2 quarantined" in said
    assert "Finding drugs" not in said
    assert rows.total.tolist() == [4, 2, 0, 0, 3]
    assert rows.category.isna().tolist() == [False, False, True, False, False]
    assert rows.loc[("007", "warfarin"), ["q7_start", "q7_source", "q1_source"]].tolist() == [
        HOSTILE.index("INR"),
        "reviewer",
        "config",
    ]
    page, _ = ward.export()
    assert "<mark>INR was odd</mark>" in page
    assert "<script>" not in page
    assert "&lt;script&gt;" in page

    # The nightly job reads only what changed, and evidence follows its words.
    changes = [
        note("007", f"Addendum. {HOSTILE}"),
        note("gone", "", deleted=1),
        note("new", "Hematoma due to Lovenox."),
    ]
    ward.write("notes/second.csv", changes)
    ward.write("answers/tuesday.csv", [{"note_id": "two", "question": 2, "answer": "unknown"}])
    ward.do("refresh")
    assert "5 pairs, 2 of them newly read" in capsys.readouterr().err
    rows = ward.worklist()
    assert rows.total.to_dict() == {
        ("007", "warfarin"): 4,
        ("new", "enoxaparin"): 3,
        ("none", "heparin"): 0,
        ("two", "apixaban"): 0,
        ("two", "clopidogrel"): 1,
    }
    assert rows.q7_start["007", "warfarin"] == HOSTILE.index("INR") + len("Addendum. ")
    own = ward.store.table("answers", columns=["answer"], filters=[("patient_id", "=", "of two")])
    assert sorted(own.answer) == ["no", "unknown"]
    assert [len(ward.store.table("answers", history=history)) for history in (False, True)] == [4, 5]
    assert_views_equal_pandas(ward.store, spark, ["answers", "adr_worklist"])

    # An export replaces an earlier one, but never a sheet that someone has filled in.
    monkeypatch.setattr(export, "PAIRS_PER_PAGE", 2)
    ward.export()
    assert len(list((tmp_path / "out").glob("worklist*"))) == 6
    (tmp_path / "erase.txt").write_text("of 007")
    ward.do("erase", "--patients", tmp_path / "erase.txt")
    assert ward.files_with("Zebulon", "INR", "of 007", "perhaps") == []
    ward.export()
    assert len(list((tmp_path / "out").glob("worklist*"))) == 4
    sheet[::-1].to_csv(tmp_path / "answers/again.csv", index=False)
    ward.do("ingest")
    assert "10 erased" in capsys.readouterr().err
    sheet.to_csv(tmp_path / "out/worklist.csv", index=False)
    ward.adr("export", "--out", tmp_path / "out", expect=2)
    assert "has been filled in" in capsys.readouterr().err


def test_a_step_that_comes_too_early_says_what_to_do(tmp_path, capsys):
    ward = Ward(tmp_path).create(sources={})
    for step, message in [("evaluate", "adr train"), ("export", "no job has finished")]:
        ward.adr(step, "--out", tmp_path / "out", expect=2)
        assert message in capsys.readouterr().err
