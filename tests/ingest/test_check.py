import pytest

from noterep.ingest import delimited, pending
from tests.hospital import PATIENTS, Site
from tests.ingest.exports import sample, write
from tests.naive import Row, day


def test_check_tells_what_ingest_would_find_and_leaves_no_trace(engine, tmp_path, capsys):
    site = Site(tmp_path).create()
    site.write(
        "notes/more.csv",
        [Row("SECRET1", "SECRET", "SECRET", "x"), *[Row("n", PATIENTS[0], day(40), "SECRET")] * 2],
    )
    site.write(
        "answers.csv", [{"note_id": "SECRET", "question": number, "answer": "yes"} for number in (1, 2, 11)]
    )
    before = set(tmp_path.rglob("*"))
    site.do("check", sources__answers="{path: answers.csv}")
    shown = capsys.readouterr().out
    for line in [
        "notes: 123 read, 121 stored, 1 duplicates, 1 quarantined (unreadable note_time: 1)",
        f"notes: 12 patients, note_time from 2024-01-01 to {day(40):%Y-%m-%d}",
        "notes: 0.8% of 121 notes have no concept",
        "events: 12 admission",
        "cohort: sick is true in 12 rows",
        "cohort: 1 of these 13 patients have no note",
        "answers: 3 read, 2 stored, 1 quarantined (unreadable question: 1)",
    ]:
        assert line in shown
    assert not any(secret in shown for secret in ("SECRET", PATIENTS[0], "fever"))
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,p,soon,x", "1 of 1 rows were rejected"),
        ("1,p,01/02/2024,x", "notes.csv: note_time has dates that could"),
    ],
)
def test_check_fails_where_ingest_would(engine, tmp_path, capsys, text, message):
    write(tmp_path, "notes.csv", f"note_id,patient_id,note_time,text\n{text}")
    write(tmp_path, "config.yaml", "sources: {notes: {path: notes.csv}}")
    Site(tmp_path).do("check", expect=2)
    assert message in capsys.readouterr().err


def test_ids_that_a_tool_took_for_numbers_are_pointed_out(tmp_path):
    write(tmp_path, "events.csv", "patient_id,event_time,kind\n7.0,2024-01-02,death")
    assert "1 rows have a patient_id that ends in .0" in str(sample(tmp_path, "events").tally)


def test_only_the_start_of_a_large_export_is_read_and_what_it_joins_is_not_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "_UNSAMPLED_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    write(
        tmp_path, "NOTE.csv", [{"note_id": n, "person_id": 1, "note_date": "2024-01-02"} for n in range(500)]
    )
    found = [{"note_id": n * 3, "note_nlp_concept_id": 1} for n in range(150)]
    write(tmp_path, "NOTE_NLP.csv", found)
    found = sample(tmp_path, "mentions", "omop")
    assert (found.is_complete, found.tally.counts["quarantined"]) == (False, 0)
    assert 0 < len(found.rows) < 20
    assert "may lie outside the sample" in found.remarks[0]
