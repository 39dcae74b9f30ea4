"""What holds for every format."""

import gzip
import json
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from deltalake import write_deltalake

from noterep.config import Config, load_config
from noterep.core.errors import InputError
from noterep.ingest.canonical import UNMAPPED
from noterep.ingest.inventory import Inventory
from noterep.ingest.settings import NoteSource
from tests.ingest.exports import FORMATS, cells, hospital, sample, write, write_hospital

NOTE = ("note_id", "patient_id", "note_time", "available_time", "text")
EVENT = ("patient_id", "event_time", "date_only", "kind", "code_system", "code")
OUTCOMES = "admission er_visit diagnosis death"  # the kinds of event that `hospital` has


def read(sources, kind, timezone="UTC"):
    settings = dict(sources[kind])
    return sample(settings.pop("path"), kind, timezone=timezone, **settings)


@pytest.mark.parametrize("format", FORMATS)
def test_one_hospital_gives_the_same_rows_in_every_format(tmp_path, format):
    plain, theirs = write_hospital(tmp_path / "plain", None), write_hospital(tmp_path / "theirs", format)
    for kind, columns, only, count in [("notes", NOTE, None, 120), ("events", EVENT, OUTCOMES, 40)]:
        found = read(theirs, kind)
        rows = cells(found, *columns, kinds=only)
        assert rows == cells(read(plain, kind), *columns)
        assert (found.tally.counts["quarantined"], len(rows)) == (0, count)


@pytest.mark.parametrize(
    "names", [["cdm/Note.tsv"], ["NOTE_2023.csv", "note-new.csv.gz"], ["note/a.csv", "note/b.parquet"]]
)
def test_a_table_is_found_by_its_name(tmp_path, names):
    for number, name in enumerate(names):
        write(
            tmp_path, name, [{"note_id": number, "person_id": 1, "note_date": "2024-01-02", "note_text": "x"}]
        )
    for other in ["NOTE_NLP.csv", "NOTE.xlsx", "notes_on_the_export.txt", "NOTE_NLP/note.csv"]:
        write(tmp_path, other, "something else")
    found = sample(tmp_path, "notes", "omop")
    assert len(found.rows) == len(names)
    assert found.remarks[0].startswith("1 files are named after a table")


def test_a_delta_table_in_the_folder_is_read_as_it_now_stands(tmp_path):
    for text in ("old", "new"):
        rows = pd.DataFrame([{"note_id": text, "person_id": 1, "note_date": "2024-01-02", "note_text": text}])
        write_deltalake(tmp_path / "note", rows, mode="overwrite")
    assert cells(sample(tmp_path, "notes", "omop"), "text") == ["new"]
    assert cells(sample(tmp_path / "note", "notes", "omop"), "text") == ["new"]


@pytest.mark.parametrize(
    ("kind", "format", "settings", "message"),
    [
        ("notes", "fhir", {}, "no DocumentReference or DiagnosticReport or Composition in it"),
        ("notes", "mimic4", {}, "no discharge in it"),
        ("events", "mimic3", {}, "no ADMISSIONS in it"),
        ("mentions", "omop", {}, "no NOTE_NLP in it"),
        ("notes", "omop", {"columns": {"text": "BODY"}}, "text is not one of note_id, person_id"),
        ("notes", "omop", {"columns": {"note_datetime": "WHEN"}}, "NOTE.csv: no column WHEN"),
        ("notes", "omop", {"timezones": {"when": "UTC"}}, "`timezones` names when"),
    ],
)
def test_what_an_export_lacks_is_named(tmp_path, kind, format, settings, message):
    write(tmp_path, "NOTE.csv", "note_id,person_id,note_date,note_text\n")
    with pytest.raises(InputError, match=message):
        sample(tmp_path, kind, format, **settings)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({"notes": {"path": "a", "format": "meds"}}, "name the notes' codes"),
        ({"notes": {"path": "a", "joiner": "^"}}, "joiner needs format: epic"),
        ({"events": {"path": "a", "format": "epic"}}, "the formats that hold events are"),
        ({"mentions": {"path": "a", "format": "fhir"}}, "the formats that hold mentions are omop"),
        ({"answers": {"path": "a", "format": "omop"}}, "Extra inputs"),
        ({"notes": {"path": "a", "table": "b"}}, "give one of path, table and database"),
        ({"notes": {"database": "b"}}, "database needs format"),
    ],
)
def test_options_must_fit_the_format(sources, message):
    with pytest.raises(ValueError, match=message):
        Config.model_validate({"sources": sources})


def test_a_source_is_read_again_only_for_options_that_it_sets():
    def settings(**options):
        return Inventory([], NoteSource(path="a", **options), "UTC").state(forget_missing=False).dialect

    assert settings(snapshot=True, order="name") == "578ddd8960c80fe2"  # as warehouses have it stored
    assert len({settings(), settings(format="omop"), settings(lag="1d")}) == 3


@pytest.mark.parametrize("format", FORMATS)
def test_each_shipped_config_reads_its_format(tmp_path, format):
    (tmp_path / "conf").mkdir()
    config = load_config(shutil.copy(Path(__file__).parents[2] / f"conf/{format}.yaml", tmp_path / "conf"))
    write_hospital(tmp_path / "data" / format, format)
    sources = config.sources.model_dump(exclude_defaults=True)
    assert len(read(sources, "notes", config.timezone).rows) == len(hospital()[0])
    assert len(cells(read(sources, "events", config.timezone), "kind", kinds=OUTCOMES)) == len(hospital()[2])


def kinds(found, only=None):
    return Counter(cells(found, "kind", kinds=only))


def test_a_real_fhir_export(data):
    def resources(kind):
        return [json.loads(line) for line in gzip.open(data / f"fhir/{kind}.000.ndjson.gz")]

    assert cells(sample(data / "fhir", "notes", "fhir"), "note_id") == sorted(
        r["id"] for r in resources("DocumentReference")
    )
    classes = Counter(r["class"]["code"] for r in resources("Encounter"))
    coded = {(r["subject"]["reference"], r["recordedDate"], str(r["code"])) for r in resources("Condition")}
    found = sample(data / "fhir", "events", "fhir")
    assert kinds(found, OUTCOMES) == {
        "admission": classes["IMP"],
        "er_visit": classes["EMER"],
        "death": sum("deceasedDateTime" in r for r in resources("Patient")),
        "diagnosis": len(coded),
    }
    assert found.tally.remarks[UNMAPPED] == len(resources("Condition"))  # all SNOMED


def test_a_real_omop_export(data):
    conditions, visits, deaths, people = (
        pd.read_csv(data / f"omop/{name}.csv")
        for name in ("CONDITION_OCCURRENCE", "VISIT_OCCURRENCE", "DEATH", "PERSON")
    )
    visits = visits.drop_duplicates(["person_id", "visit_concept_id", "visit_start_datetime"])[
        "visit_concept_id"
    ]
    assert kinds(sample(data / "omop", "events", "omop")) == {
        **dict.fromkeys(("admission", "discharge"), (visits == 9201).sum()),
        **dict.fromkeys(("birth", "sex"), len(people)),
        "er_visit": (visits == 9203).sum(),
        "death": len(deaths),
        "diagnosis": len(
            conditions.groupby(["person_id", "condition_start_datetime", "condition_source_value"])
        ),
    }


def test_a_real_mimic_export(data):
    stays, codes, patients = (
        pd.read_csv(data / f"mimic3/{name}.csv", dtype=str)
        for name in ("admissions", "diagnoses_icd", "patients")
    )
    found = sample(data / "mimic3", "events", "mimic3")
    assert kinds(found) == {
        **dict.fromkeys(("admission", "discharge"), len(stays)),
        **dict.fromkeys(("birth", "sex"), len(patients)),
        "er_visit": stays["edregtime"].count(),
        "death": patients["dod"].count(),
        "diagnosis": len(codes.groupby(["hadm_id", "icd9_code"])),
    }
    assert set(cells(found, "code", kinds="diagnosis")) == set(codes["icd9_code"])
