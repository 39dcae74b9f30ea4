"""One small hospital in every format, and the means to write and read exports."""

import base64
import json
from contextlib import ExitStack
from datetime import datetime, timedelta

import pandas as pd
import pyarrow.compute as pc

from noterep.config import Config
from noterep.ingest.canonical import INPUTS
from noterep.ingest.check import read_sample
from noterep.job import Job
from tests.hospital import first_notes

ICD10 = "http://hl7.org/fhir/sid/icd-10-cm"


def write(folder, name, rows):
    """Rows are dicts, or the lines of a text file."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(rows, str):
        path.write_text(rows)
    elif name.endswith(".ndjson"):
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    elif name.endswith(".parquet"):
        pd.DataFrame(rows).to_parquet(path)
    else:
        pd.DataFrame(rows, dtype=object).to_csv(path, index=False)


def sample(folder, kind, format=None, timezone="UTC", **settings):
    """A small export is read whole, and without Spark."""
    source = {"path": str(folder), "format": format, **settings}
    config = Config.model_validate({"engine": "local", "timezone": timezone, "sources": {kind: source}})
    inputs = {each.name: each for each in INPUTS}
    return read_sample(Job(config, ExitStack()), inputs[kind], getattr(config.sources, kind))


def cells(found, *names, kinds=None, clock="%m-%d %H:%M"):
    """Sorted rows, with times in UTC. `kinds` names the only kinds of event to give, with spaces between them."""
    chosen = found.rows.filter(pc.field("kind").isin(kinds.split())) if kinds else found.rows
    rows = [
        [f"{cell:{clock}}" if isinstance(cell, datetime) else cell for cell in row.values()]
        for row in chosen.select(list(names)).to_pylist()
    ]
    return sorted((tuple(row) if len(names) > 1 else row[0] for row in rows), key=str)


def at(day, hour=10):
    return f"2024-01-{day:02}T{hour:02}:00:00Z"


def deleting(*urls):
    return {
        "resourceType": "Bundle",
        "entry": [{"request": {"method": "DELETE", "url": url}} for url in urls],
    }


def attachment(text, content_type="text/plain", charset="utf-8"):
    return {"contentType": content_type, "data": base64.b64encode(text.encode(charset)).decode()}


def resource(kind, name, patient="p", **fields):
    return {"resourceType": kind, "id": name, "subject": {"reference": f"Patient/{patient}"}, **fields}


def document(name, text="fever", date="2024-01-02T10:00:00Z", patient="p", **fields):
    content = [{"attachment": item} for item in (text if isinstance(text, list) else [attachment(text)])]
    return resource("DocumentReference", name, patient, date=date, content=content) | fields


def condition(name, *codings, date="2024-01-02T10:00:00Z", patient="p", **fields):
    code = {"coding": [{"system": system, "code": code} for system, code in codings]}
    return resource("Condition", name, patient, recordedDate=date, code=code, **fields)


def encounter(name, code, start, end=None, patient="p", **fields):
    period = {"start": start, "end": end}
    return resource("Encounter", name, patient, period=period, **{"class": {"code": code}}, **fields)


def hospital():
    """Notes of twelve patients, who each have an ER visit, a stay and a diagnosis. Every third dies."""
    notes = pd.DataFrame(
        {
            "note_id": str(number),
            "patient_id": note.patient_id.removeprefix("patient"),
            "note_time": note.note_time.replace(tzinfo=None),
            "text": f'Says "{note.text}",\nthen left \\',
        }
        for number, note in enumerate(first_notes())
    )
    stays = pd.DataFrame({"patient_id": [str(number) for number in range(12)]})
    stays["er_visit"] = datetime(2024, 2, 10, 8, 5) + stays.index * timedelta(days=1)
    stays["admission"] = stays["er_visit"] + timedelta(hours=3)
    stays["diagnosis"] = stays["admission"] + timedelta(days=2)
    stays["death"] = stays["diagnosis"].where(stays.index % 3 == 0)
    events = stays.melt("patient_id", var_name="kind", value_name="event_time").dropna()
    is_coded = events["kind"] == "diagnosis"
    return (
        notes,
        stays,
        events.assign(code_system=is_coded.map({True: "icd9cm"}), code=is_coded.map({True: "042"})),
    )


def write_hospital(folder, format):
    """Gives the config's `sources`."""
    for name, rows in _TABLES[format](*hospital()).items():
        write(folder, name, rows)
    if format is None:
        return {kind: {"path": str(folder / f"{kind}.csv")} for kind in ("notes", "events")}
    source = {"path": str(folder), "format": format}
    notes = source | ({"codes": ["NOTE//*"]} if format == "meds" else {})
    return {"notes": notes, "events": {"path": str(folder / "events.csv")} if format == "epic" else source}


def _omop(notes, stays, events):
    def table(kind, prefix, **columns):
        rows = events[events["kind"].isin(kind.split())]
        times = {f"{prefix}_date": rows["event_time"].dt.date, f"{prefix}_datetime": rows["event_time"]}
        return pd.DataFrame({"person_id": rows["patient_id"], **times}).assign(**columns)

    names = {"patient_id": "person_id", "note_time": "note_datetime", "text": "note_text"}
    visit_concepts = events["kind"].map({"admission": "9201", "er_visit": "9203"})
    return {
        "NOTE.csv": notes.rename(columns=names).assign(note_date=notes["note_time"].dt.date),
        "VISIT_OCCURRENCE.csv": table("admission er_visit", "visit_start", visit_concept_id=visit_concepts),
        "CONDITION_OCCURRENCE.csv": table(
            "diagnosis", "condition_start", condition_concept_id=1, condition_source_concept_id=2
        ),
        "DEATH.csv": table("death", "death"),
        "CONCEPT.csv": "concept_id\tvocabulary_id\tconcept_code\n2\tICD9CM\t042\n",
    }


def _mimic(stays, folder, **code):
    names = {
        "er_visit": "edregtime",
        "admission": "admittime",
        "diagnosis": "dischtime",
        "death": "deathtime",
    }
    stays = stays.rename(columns=names | {"patient_id": "subject_id"}).assign(hadm_id=stays.index + 100)
    return {
        f"{folder}admissions.csv.gz": stays,
        f"{folder}diagnoses_icd.csv.gz": stays[["subject_id", "hadm_id"]].assign(**code),
        f"{folder}patients.csv.gz": stays[["subject_id"]].assign(dod=stays["deathtime"].dt.date),
    }


def _mimic3(notes, stays, events):
    names = {"note_id": "ROW_ID", "patient_id": "SUBJECT_ID", "note_time": "CHARTTIME", "text": "TEXT"}
    notes = notes.rename(columns=names).assign(CHARTDATE=notes["note_time"].dt.date, ISERROR=None)
    return {"NOTEEVENTS.csv.gz": notes, **_mimic(stays, "", icd9_code="042")}


def _mimic4(notes, stays, events):
    names = {"patient_id": "subject_id", "note_time": "charttime"}
    notes = notes.rename(columns=names).assign(storetime=notes["note_time"])
    return {"note/radiology.csv.gz": notes, **_mimic(stays, "hosp/", icd_code="042", icd_version=9)}


def _fhir(notes, stays, events):
    def time(value):
        return f"{value.isoformat()}Z"

    resources = [document(n.note_id, n.text, time(n.note_time), n.patient_id) for n in notes.itertuples()]
    for stay in stays.itertuples():
        name, icd9 = stay.patient_id, "http://hl7.org/fhir/sid/icd-9-cm"
        died = {} if pd.isna(stay.death) else {"deceasedDateTime": time(stay.death)}
        resources += [
            {"resourceType": "Patient", "id": name, **died},
            encounter(f"er{name}", "EMER", time(stay.er_visit), patient=name),
            encounter(f"stay{name}", "IMP", time(stay.admission), patient=name),
            condition(name, (icd9, "042"), date=time(stay.diagnosis), patient=name),
        ]
    kinds = {item["resourceType"] for item in resources}
    return {f"{kind}.ndjson": [item for item in resources if item["resourceType"] == kind] for kind in kinds}


def _meds(notes, stays, events):
    codes = {
        "death": "MEDS_DEATH",
        "admission": "HOSPITAL_ADMISSION//URGENT",
        "er_visit": "ED_REGISTRATION",
        "diagnosis": "DIAGNOSIS//ICD//9//042",
    }
    notes = notes.rename(columns={"note_time": "time", "text": "text_value"}).assign(code="NOTE//progress")
    events = events.rename(columns={"event_time": "time"}).assign(code=events["kind"].map(codes))
    rows = pd.concat([notes, events[["patient_id", "time", "code"]]])
    rows = rows.assign(subject_id=rows.pop("patient_id").astype(int)).sort_values(["subject_id", "time"])
    return {f"data/train/{shard}.parquet": rows[rows["subject_id"] % 2 == shard] for shard in (0, 1)}


def _epic(notes, stays, events):
    lines = [
        {
            "NOTE_ID": n.note_id,
            "NOTE_CSN_ID": f"c{n.note_id}",
            "LINE": line,
            "NOTE_TEXT": n.text[start : start + 4],
        }
        for n in notes.itertuples()
        for line, start in enumerate(range(0, len(n.text), 4), 1)
    ]
    times = notes["note_time"].dt.strftime("%m/%d/%Y %I:%M:%S %p")
    keys = pd.DataFrame({"NOTE_ID": notes["note_id"]})
    return {
        "HNO_NOTE_TEXT.csv": lines[::-1],
        "HNO_INFO.csv": keys.assign(PAT_ID=notes["patient_id"], DATE_OF_SERVIC_DTTM=times),
        "NOTE_ENC_INFO.csv": keys.assign(CONTACT_SERIAL_NUM="c" + notes["note_id"], ENTRY_INSTANT_DTTM=times),
        "events.csv": events,
    }


_TABLES = {
    None: lambda notes, stays, events: {"notes.csv": notes, "events.csv": events},
    "omop": _omop,
    "mimic3": _mimic3,
    "mimic4": _mimic4,
    "fhir": _fhir,
    "meds": _meds,
    "epic": _epic,
}
FORMATS = [name for name in _TABLES if name]
