"""MIMIC-III, and MIMIC-IV with MIMIC-IV-Note."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, mask
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import Has, Mapping, Table
from noterep.ingest.formats.rows import Rows, matching
from noterep.ingest.settings import EventSource, NoteSource
from noterep.ingest.times import latest
from noterep.ingest.values import as_id, read_choice

_NO_DISCHARGE = "its stay has no discharge time in ADMISSIONS"
_ICD_VERSIONS = {"9": "icd9cm", "10": "icd10cm"}
_STAY = ("subject_id", "hadm_id")


def notes(source: NoteSource, has: Has) -> Mapping:
    summaries = partial(_after_discharge, has_stays=has("ADMISSIONS"))
    if source.format == "mimic3":
        optional = ("hadm_id", "charttime", "storetime", "category", "iserror")
        columns = Columns(("row_id", "subject_id", "chartdate", "text"), optional)
        tables = [Table("NOTEEVENTS", columns, lambda rows: summaries(*_noteevents(rows)))]
    else:
        columns = Columns(
            ("note_id", "subject_id", "charttime", "text"), ("hadm_id", "storetime", "note_type")
        )
        tables = [
            Table("discharge", columns, lambda rows: summaries(_note(rows), True), "discharge summaries"),
            Table("radiology", columns, lambda rows: [_note(rows)], "radiology reports"),
        ]
    return Mapping(tables, [_stays("discharge times")], unmatched=[_NO_DISCHARGE])


def events(source: EventSource, has: Has) -> Mapping:
    codes = ("icd9_code",) if source.format == "mimic3" else ("icd_code", "icd_version")
    admissions = Columns((*_STAY, "admittime"), ("admission_type", "edregtime", "deathtime"))
    return Mapping(
        [
            Table("ADMISSIONS", admissions, _admissions),
            Table("DIAGNOSES_ICD", Columns((*_STAY, *codes)), _diagnoses, "diagnoses"),
            Table(
                "PATIENTS",
                Columns(("subject_id", "dod"), ("expire_flag",)),
                _deaths,
                "deaths outside hospital",
            ),
        ],
        [_stays(None)],
        unmatched=[_NO_DISCHARGE],
    )


def _stays(without_it: str | None) -> Table:
    def read(rows: Rows) -> Iterator[Rows]:
        # Some stays end before they begin.
        discharge = rows.time("dischtime")
        end = latest(discharge, rows.time("admittime"))
        yield rows.define(
            key=rows.read("hadm_id", required=True),
            patient_id=rows.read("subject_id"),
            end=pc.if_else(discharge.is_valid(), end, None),
            death=rows.time("deathtime"),
        )

    columns = Columns(("hadm_id", "dischtime"), ("subject_id", "admittime", "deathtime"))
    return Table("ADMISSIONS", columns, read, without_it, gives=[("end", TIME), ("death", TIME)])


def _noteevents(rows: Rows) -> tuple[Rows, np.ndarray]:
    rows = rows.define(note_id=rows.read("row_id", required=True))
    rows = rows.skip(mask(rows.flag("iserror")), "marked as an error", retracts=rows["note_id"])
    times = rows.first_time("charttime", "chartdate")
    rows = rows.define(
        patient_id=rows.read("subject_id", required=True),
        note_time=times,
        available_time=latest(times, rows.time("storetime")),
        note_type=rows.read("category"),
    )
    return rows, rows.is_one_of("category", "Discharge summary")


def _note(rows: Rows) -> Rows:
    times, stored = rows.first_time("charttime"), rows.time("storetime")
    return rows.define(
        patient_id=rows.read("subject_id", required=True),
        note_time=times,
        available_time=latest(times, pc.coalesce(stored, rows.end_of_day(times))),
    )


def _after_discharge(rows: Rows, is_summary: np.ndarray | bool, has_stays: bool) -> Iterator[Rows]:
    stays = rows.read("hadm_id")
    ends = rows.look_up("ADMISSIONS", stays, "end")
    unknown = is_summary & mask(ends.is_null())
    rows.reject(unknown & has_stays & mask(stays.is_valid()), _NO_DISCHARGE)
    rows.remark(unknown, "discharge summaries have no stay in ADMISSIONS, and wait only for their day's end")
    earliest = pc.if_else(is_summary, pc.coalesce(ends, rows.end_of_day(rows["note_time"])), None)
    yield rows.define(available_time=latest(rows["available_time"], earliest))


def _admissions(rows: Rows) -> Iterator[Rows]:
    rows = rows.define(patient_id=rows.read("subject_id", required=True), died=rows.time("deathtime"))
    first_death = _first_death(rows)
    yield _events(rows.where(mask(pc.equal(rows["died"], first_death))), "death", "deathtime")
    is_donor = mask(pc.greater(rows.time("admittime"), first_death))
    rows = rows.skip(is_donor, "a stay after death, such as an organ donor's")
    yield _events(rows.where(mask(rows.read("edregtime").is_valid())), "er_visit", "edregtime")
    if not rows.source.observation_stays:
        observed = pc.match_substring(rows.read("admission_type"), "observation", ignore_case=True)
        rows = rows.skip(mask(observed), "an observation stay")
    yield _events(rows, "admission", "admittime")


def _diagnoses(rows: Rows) -> Iterator[Rows]:
    """Reads diagnoses, each dated at its stay's end: they are coded after the stay, and have no date of their own."""
    if rows.source.format == "mimic3":
        rows = rows.define(code=rows.read("icd9_code"), code_system="icd9cm")
    else:
        systems = rows.read("icd_version", lambda versions: read_choice(as_id(versions), _ICD_VERSIONS))
        rows = rows.define(code=rows.read("icd_code"), code_system=systems)
    rows = rows.skip(mask(rows["code"].is_null()), "no code")
    patients = rows.read("subject_id", required=True)
    ends = rows.look_up("ADMISSIONS", rows.read("hadm_id"), "end")
    rows.reject(mask(ends.is_null()), _NO_DISCHARGE)
    yield rows.define(patient_id=patients, event_time=ends, kind="diagnosis")


def _deaths(rows: Rows) -> Iterator[Rows]:
    rows = rows.define(patient_id=rows.read("subject_id", required=True))
    rows = rows.skip(mask(_first_death(rows).is_valid()), "a death that ADMISSIONS has")
    rows = rows.skip(mask(pc.and_not(rows.read("dod").is_null(), rows.flag("expire_flag"))), "alive")
    yield rows.define(event_time=rows.time("dod"), kind="death", undated=True)


def _events(rows: Rows, kind: str, time: str) -> Rows:
    return rows.define(event_time=rows.first_time(time), kind=kind)


def _first_death(rows: Rows) -> pa.ChunkedArray:
    deaths = rows.lookups["ADMISSIONS"].filter(pc.field("death").is_valid()).sort_by("death")
    return matching(rows["patient_id"], deaths, "patient_id")["death"]
