"""The notes of MIMIC-III and MIMIC-IV-Note, and the stays that they wait for."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow.compute as pc

from noterep.core.arrays import TIME, mask
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import Has, Mapping, Table
from noterep.ingest.formats.rows import Rows
from noterep.ingest.settings import NoteSource
from noterep.ingest.times import latest

NO_DISCHARGE = "its stay has no discharge time in ADMISSIONS"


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
    return Mapping(tables, [stays("discharge times")], unmatched=[NO_DISCHARGE])


def stays(without_it: str | None) -> Table:
    """Makes the lookup of when each stay ended, and of any death in it."""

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
    stay_ids = rows.read("hadm_id")
    ends = rows.look_up("ADMISSIONS", stay_ids, "end")
    unknown = is_summary & mask(ends.is_null())
    rows.reject(unknown & has_stays & mask(stay_ids.is_valid()), NO_DISCHARGE)
    rows.remark(unknown, "discharge summaries have no stay in ADMISSIONS, and wait only for their day's end")
    earliest = pc.if_else(is_summary, pc.coalesce(ends, rows.end_of_day(rows["note_time"])), None)
    yield rows.define(available_time=latest(rows["available_time"], earliest))
