import pytest

from noterep.ingest import check, delimited
from tests.hospital import PATIENTS, Site
from tests.ingest.exports import at, condition, encounter, resource, sample, write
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


ENCOUNTER = resource(
    "Encounter", "e", status="finished", period={"start": at(2)}, **{"class": {"code": "13"}}
)
MEDS = [{"subject_id": 1, "time": "2024-01-02", "code": "LAB/1", "text_value": "x"}]


@pytest.mark.parametrize(
    ("source", "name", "rows", "remedy"),
    [
        ("notes: {path: in}", "a.csv", "note_id,patient_id,note_time,text\n", "`path`"),
        ("notes: {path: in}", "a.csv.part", "note_id", "`path`"),
        ("notes: {path: in}", "a.xlsx", "PK", "`path` ends in .xlsx"),
        ("notes: {path: in}", "a.csv", "note_id,patient_id,note_time,text\n1,p,2024-01-02,", "`columns`"),
        ("notes: {path: in, format: meds, codes: [NOTE]}", "0.parquet", MEDS, "`codes`"),
        ("events: {path: in, format: fhir}", "Encounter.ndjson", [ENCOUNTER], "`admissions`"),
        ("answers: {path: in}", "a.csv", "note,answer\n", "`columns"),
    ],
)
def test_a_source_that_would_give_nothing_gets_its_remedy(tmp_path, capsys, source, name, rows, remedy):
    write(tmp_path, f"in/{name}", rows)
    write(tmp_path, "config.yaml", f"sources: {{{source}}}")
    Site(tmp_path).do("check", expect=2)
    assert remedy in capsys.readouterr().err


def test_events_without_admissions_name_the_setting(tmp_path, capsys):
    death = {"resourceType": "Patient", "id": "p", "deceasedDateTime": at(3)}
    write(tmp_path, "in/all.ndjson", [ENCOUNTER, death])
    write(tmp_path, "config.yaml", "sources: {events: {path: in, format: fhir}}")
    Site(tmp_path).do("check")
    assert "Set `admissions`" in capsys.readouterr().out
    Site(tmp_path).do("check", sources__events__admissions="[13]")
    assert "`admissions`" not in capsys.readouterr().out


def test_ids_that_a_tool_took_for_numbers_are_pointed_out(tmp_path):
    write(tmp_path, "events.csv", "patient_id,event_time,kind\n7.0,2024-01-02,death")
    assert "1 rows have a patient_id that ends in .0" in str(sample(tmp_path, "events").tally)


def test_only_the_start_of_a_large_export_is_read_and_what_it_joins_is_not_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_UNSAMPLED_BYTES", 100)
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


def test_a_sample_of_a_large_fhir_export_has_each_type_of_resource(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_UNSAMPLED_BYTES", 1000)
    for n in range(10):
        write(
            tmp_path,
            f"Condition.{n}.ndjson",
            [condition(f"c{n}", ("http://hl7.org/fhir/sid/icd-10-cm", "I10"))],
        )
        write(tmp_path, f"Patient.{n}.ndjson", [{"resourceType": "Patient", "id": f"p{n}"}])
    write(tmp_path, "Encounter.0.ndjson", [encounter("e", "IMP", "2024-01-02T10:00:00Z")])
    found = sample(tmp_path, "events", "fhir")
    assert not found.is_complete
    assert {"admission", "diagnosis"} <= set(found.rows["kind"].to_pylist())
