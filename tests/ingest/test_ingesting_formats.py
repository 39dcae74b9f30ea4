"""The formats, one delivery after another."""

import json

import pandas as pd
import pytest

from tests.hospital import Site, assert_same_frames
from tests.ingest.exports import FORMATS, at, deleting, document, hospital, write, write_hospital


class Export(Site):
    def __init__(self, folder, **sources):
        super().__init__(folder)
        self.data = folder / "export"
        for source in sources.values():
            if not {"table", "database"} & set(source):
                source["path"] = "export"
        write(folder, "config.yaml", json.dumps({"sources": sources}))

    def deliver(self, *arguments, **files):
        """`a_csv` stands for the file `a.csv`."""
        for name, rows in files.items():
            write(self.data, ".".join(name.rsplit("_", 1)), rows)
        self.do("ingest", *arguments)

    def rows(self, table, *columns):
        rows = self.store.table(table, columns=columns).itertuples(index=False)
        return sorted(
            tuple(f"{cell:%d %H}" if isinstance(cell, pd.Timestamp) else cell for cell in row) for row in rows
        )


@pytest.mark.slow
def test_one_hospital_gives_the_same_vectors_in_every_format(engine, tmp_path):
    found = []
    for format in (None, *FORMATS):
        site = Site(tmp_path / str(format)).create()
        sources = json.dumps({"notes": write_hospital(site.folder / "export", format)["notes"]})
        site.do("run", sources=sources, cohort="{lookback: 20d}")
        found.append(site.glove().features())
        assert_same_frames(found[-1], found[0])
    assert found[0]["vector"].notna().sum() == 12


@pytest.mark.spark35
def test_lines_and_their_notes_may_come_in_different_deliveries(engine, tmp_path, capsys):
    site = Export(tmp_path, notes={"format": "epic"})
    lines, info = "NOTE_ID,LINE,NOTE_TEXT\n", "NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM\n"
    site.deliver(
        HNO_NOTE_TEXT_9_csv=lines + "1,1,long \n1,2,note\n2,1,early\n3,1,left alone",
        HNO_INFO_csv=info + "1,a,2024-01-02\n3,a,2024-01-02",
    )
    site.deliver(HNO_NOTE_TEXT_1_csv=lines + "1,1,short", HNO_INFO_2_csv=info + "2,b,2024-01-02")
    assert site.rows("notes", "patient_id", "text") == [("a", "left alone"), ("a", "short"), ("b", "early")]
    assert "notes: 2 read, 2 stored, 0 quarantined, 1 edits" in capsys.readouterr().err


@pytest.mark.slow
def test_mentions_follow_their_note_to_another_patient_and_erasure(engine, tmp_path, capsys):
    site = Export(tmp_path, mentions={"format": "omop"})
    found, notes = "note_id,note_nlp_concept_id\n", "note_id,person_id,note_date\n"
    site.deliver(NOTE_NLP_csv=found + "1,11\n2,21", NOTE_csv=notes + "1,a,2024-01-02\n2,SECRET,2024-01-02")
    write(tmp_path, "ids.txt", "SECRET")
    site.do("erase", "--patients", tmp_path / "ids.txt")
    site.deliver(NOTE_NLP_2_csv=found + "1,12\n1,13\n2,22")
    site.deliver(NOTE_2_csv=notes + "1,b,2024-01-02")
    assert site.rows("mentions", "patient_id", "concept_id") == [("b", "12"), ("b", "13")]
    assert "1 erased" in capsys.readouterr().err
    assert not site.files_with("SECRET")


@pytest.mark.slow
def test_a_corrected_discharge_time_moves_its_summary_and_diagnoses(engine, tmp_path, capsys):
    site = Export(tmp_path, notes={"format": "mimic3"}, events={"format": "mimic3", "snapshot": True})
    stay = "SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME\n7,1,2150-05-01 10:00,2150-05-{} 15:00"
    site.deliver(
        NOTEEVENTS_csv="ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CATEGORY,TEXT\n1,7,1,2150-05-02,Discharge summary,x",
        DIAGNOSES_ICD_csv="SUBJECT_ID,HADM_ID,ICD9_CODE\n7,1,4019",
        ADMISSIONS_csv=stay.format("05"),
    )
    site.deliver("--backfill", ADMISSIONS_csv=stay.format("09"))
    assert site.rows("events", "kind", "event_time") == [
        ("admission", "01 10"),
        ("diagnosis", "09 15"),
        ("discharge", "09 15"),
    ]
    versions = site.store.table("notes", history=True).sort_values("available_time")
    assert (versions["available_time"].dt.day.tolist(), versions["replaced_at"].iloc[0].day) == ([5, 9], 5)
    assert "events: 3 read, 2 stored, 1 unchanged, 0 quarantined, 2 corrections" in capsys.readouterr().err
    before = site.files()
    site.deliver()
    (site.data / "DIAGNOSES_ICD.csv").unlink()
    site.do("ingest", expect=2)
    assert "lacks 1 of the 1 stored events of kind diagnosis" in capsys.readouterr().err
    assert site.files() == before


@pytest.mark.slow
def test_later_fhir_exports_edit_move_retract_and_merge(engine, tmp_path):
    site = Export(tmp_path, notes={"format": "fhir"})
    began = pd.Timestamp.now("UTC").tz_localize(None) - pd.Timedelta(days=1)
    names = ("edited", "moved", "wrong", "deleted", "replaced", "merged")
    site.deliver(
        DocumentReference_9_ndjson=[document(name, name, patient=name[0]) for name in names[:-1]]
        + [document("bad", date="soon")]
    )
    replaces = [{"code": "replaces", "target": {"reference": "DocumentReference/replaced"}}]
    site.deliver(
        DocumentReference_1_ndjson=[
            document("edited", "final", patient="e", meta={"lastUpdated": at(6)}),
            document("moved", "moved", patient="z"),
            document("wrong", status="entered-in-error", patient="w"),
            document("successor", "successor", at(7), patient="r", relatesTo=replaces),
            document("merged", "merged", patient="old"),
        ],
        Bundle_ndjson=[deleting("DocumentReference/deleted")],
    )
    (
        site.data / "Bundle.ndjson"
    ).unlink()  # the first export, which is read again, must not bring its note back
    link = [{"type": "replaced-by", "other": {"reference": "Patient/new"}}]
    site.deliver(Patient_ndjson=[{"resourceType": "Patient", "id": "old", "link": link}])
    notes = site.store.table("notes").set_index("text")
    assert dict(notes["patient_id"]) == {"final": "e", "merged": "new", "successor": "r", "moved": "z"}
    assert f"{notes['available_time']['successor']:%d %H}" == "07 10"
    assert (notes["available_time"].drop("successor") >= began).all()  # edits count from their arrival
    assert len(site.store.table("quarantine")) == 1


@pytest.mark.slow
@pytest.mark.spark35
def test_tables_and_views_of_the_catalog(spark, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Site, "engine", "auto")
    notes = hospital()[0].astype(str)
    spark.createDataFrame(notes.rename(columns={"text": "note.text"})).createOrReplaceTempView("my_notes")
    spark.sql(f"CREATE DATABASE cdm LOCATION '{tmp_path / 'cdm'}'")
    try:
        spark.sql(
            "CREATE TABLE cdm.death USING parquet AS SELECT 3L AS person_id, DATE '2024-03-04' AS death_date"
        )
        site = Export(
            tmp_path,
            notes={"table": "my_notes", "columns": {"text": "note.text"}},
            events={"database": "cdm", "format": "omop"},
        )
        site.do("check", engine="local", expect=2)
        assert "catalog needs Spark" in capsys.readouterr().err
        site.do("check")
        assert "notes: 120 read, 120 stored" in capsys.readouterr().out
        site.deliver()
        before = site.files()
        site.deliver()
        assert site.files() == before
        spark.sql("INSERT INTO cdm.death VALUES (4, DATE '2024-03-05')")
        site.deliver()
        site.do("ingest", sources__notes__table="cdm.nothing", expect=2)
    finally:
        spark.sql("DROP DATABASE cdm CASCADE")
        spark.catalog.dropTempView("my_notes")
    assert site.rows("notes", "text") == sorted(zip(notes["text"]))
    assert site.rows("events", "patient_id", "event_time") == [("3", "04 23"), ("4", "05 23")]
    assert "cdm.nothing: Spark's catalog has no such table" in capsys.readouterr().err
