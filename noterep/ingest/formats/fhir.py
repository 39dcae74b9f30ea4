"""FHIR R4 bulk exports. Each patient's resources are brought together, since they refer to each other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, greatest_by, joined, mask, microseconds, with_columns
from noterep.core.hashing import digest
from noterep.ingest.columns import Columns
from noterep.ingest.formats import fhir_resources as resources
from noterep.ingest.formats.fhir_files import Flat, Resource, Resources, keyword
from noterep.ingest.formats.mapping import Has, Join, Mapping, Read, Table
from noterep.ingest.formats.rows import Rows, matching, newest
from noterep.ingest.settings import EventSource, NoteSource, RecordSource
from noterep.ingest.times import latest

_ADMISSIONS, _ER_VISITS = ("IMP", "ACUTE", "NONAC"), ("EMER",)
_DAY = 86_400_000_000
_LONGEST_CHAIN = 20  # of merges


def notes(source: NoteSource, has: Has) -> Mapping:
    flatten = {
        "DocumentReference": resources.document_reference,
        "DiagnosticReport": resources.diagnostic_report,
        "Composition": resources.composition,
        "Bundle": resources.deleted_notes,
    }
    fields = _fields(
        "type note_type text skip void replaces", "note_time available_time earliest edited_time"
    )
    return Mapping(
        [_table(" or ".join(resources.NOTE_TYPES), source, flatten, resources.NOTE_FIELDS, _notes)],
        [_merges(source)],
        Join(fields, _notes_of_patients, needs_all=True),
    )


def events(source: EventSource, has: Has) -> Mapping:
    observed = resources.OBSERVATION_STAYS if source.observation_stays else ()
    classes = {
        "admission": [*map(keyword, source.admissions or _ADMISSIONS), *observed],
        "er_visit": [*map(keyword, source.er_visits or _ER_VISITS)],
    }
    flatten: dict[str, Any] = {
        "Condition": resources.condition,
        "Encounter": partial(resources.encounter, classes=classes),
        "Patient": resources.patient,
    }
    fields = _fields("type id kind part_of code_system code skip", "event_time end edited_time")
    deleted = _table("Bundle", source, {"Bundle": resources.deleted_events}, (), _deleted, "")
    return Mapping(
        [_table(" or ".join(flatten), source, flatten, resources.EVENT_FIELDS, _events)],
        [_merges(source), deleted],
        Join([*fields, ("undated", pa.bool_())], _events_of_patients, needs_all=True),
    )


def _table(
    name: str,
    source: RecordSource,
    flatten: dict[str, Callable[[Resource], Iterable[Flat]]] | Any,
    fields: tuple[str, ...],
    read: Read,
    without_it: str | None = None,
    **options: Any,
) -> Table:
    files = Resources(flatten, fields, source)
    return Table(name, Columns(()), read, without_it, finds=files.files, blocks=files.blocks, **options)


def _fields(texts: str, times: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.string()) for name in texts.split()] + [(name, TIME) for name in times.split()]


def _merges(source: RecordSource) -> Table:
    def read(rows: Rows) -> Iterator[Rows]:
        rows = rows.where(mask(rows.read("old").is_valid()))
        yield rows.define(key=rows.read("old"), patient_id=rows.read("old"), new=rows.read("new"))

    return _table(
        "Patient", source, {"Patient": resources.merges}, ("old", "new"), read, "", gives=_fields("new", "")
    )


def _deleted(rows: Rows) -> Iterator[Rows]:
    rows = rows.where(mask(rows.read("id").is_valid()))
    yield rows.define(key=joined(rows.table, ["type", "id"]))


def _keyed(rows: Rows, *texts: str) -> Rows:
    """Checks resources, and keys each by its patient, or by the patient that its own was merged into."""
    rows = rows.skip(mask(rows.read("type").is_null()), "another type of resource")
    patients = rows.read("patient_id")
    for _ in range(_LONGEST_CHAIN if len(rows.lookups["Patient"]) else 0):
        merged = rows.look_up("Patient", patients, "new")
        if merged.null_count == len(merged):
            break
        patients = pc.coalesce(merged, patients)
    is_wanted = mask(pc.and_(rows.read("skip").is_null(), rows.read("void").is_null()))
    for fault in pc.unique(rows.read("fault")).drop_null().to_pylist():
        rows.reject(is_wanted & rows.is_one_of("fault", fault), fault)
    rows.reject(is_wanted & mask(patients.is_null()), "its subject is no reference to a Patient")
    return rows.define(
        key=pc.coalesce(patients, rows.read("id", required=True)),
        patient_id=patients,
        edited_time=rows.time("updated"),
        **{name: rows.as_given(name) for name in ("type", "id", "skip", *texts)},
    )


def _notes(rows: Rows) -> Iterator[Rows]:
    rows = _keyed(rows, "note_type", "text", "void", "replaces")
    start, end, date, signed = map(rows.time, ("start", "end", "date", "signed"))
    # `meta.lastUpdated` moves whenever a server reloads, so it counts only where the text is known to be newer.
    amended = pc.if_else(rows.flag("amended"), rows["edited_time"], None)
    note_times = pc.coalesce(start, date, signed, end)
    written, earliest = latest(date, signed, amended), latest(note_times, end)
    available = pc.if_else(written.is_valid(), latest(written, earliest), None)
    yield rows.define(note_id=rows["id"], note_time=note_times, available_time=available, earliest=earliest)


def _notes_of_patients(rows: Rows) -> Iterator[Rows]:
    rows = _skip_for(rows, "void", retracts=True)
    yield rows.over(_replaced(rows.table))
    rows = _skip_for(rows, "skip")
    yield rows.skip(_is_copy(rows), "a copy of a DocumentReference", retracts=rows["note_id"])


def _is_copy(rows: Rows) -> np.ndarray:
    """Tells which notes repeat the patient and text of a DocumentReference less than a day away.

    A server may give one note as a DocumentReference and also as a report.
    """
    is_original = mask(pc.equal(rows["type"], "DocumentReference"))
    if is_original.all() or not is_original.any():
        return np.zeros(len(is_original), bool)
    notes = list(
        zip(
            digest(rows.table, ["key", "text"]).tolist(),
            microseconds(rows["note_time"]).tolist(),
            strict=True,
        )
    )
    originals = defaultdict(list)
    for row in np.flatnonzero(is_original):
        originals[notes[row][0]].append(notes[row][1])
    return ~is_original & [any(abs(time - other) < _DAY for other in originals[text]) for text, time in notes]


def _replaced(successors: pa.Table) -> pa.Table:
    """Makes a retraction of each note that another replaces, from when that successor is available.

    A successor counts even if it is unreadable.
    """
    times, targets = (
        latest(successors["available_time"], successors["earliest"]),
        as_array(successors["replaces"]),
    )
    targets = pc.split_pattern(targets, " ")
    rows = with_columns(successors.select(["patient_id", "delivered", "note_id"]), time=times)
    rows = with_columns(rows.take(pc.list_parent_indices(targets)), target=targets.flatten()).drop_null()
    rows = rows.filter((pc.field("target") != "") & (pc.field("target") != pc.field("note_id")))
    rows = rows.group_by(["target", "patient_id"]).aggregate([("time", "min"), ("delivered", "max")])
    rows = rows.rename_columns({"target": "note_id", "time_min": "note_time", "delivered_max": "delivered"})
    return with_columns(rows, available_time=rows["note_time"], deleted=True, rows=0)


def _events(rows: Rows) -> Iterator[Rows]:
    rows = _keyed(rows, "kind", "part_of", "code_system", "code")
    # Only encounters refer to each other. The versions of a condition belong together, whoever their subject.
    rows.define(key=pc.if_else(rows.is_one_of("type", "Condition"), rows["id"], rows["key"]))
    yield rows.define(event_time=rows.time("start"), end=rows.time("end"), undated=rows.flag("undated"))


def _events_of_patients(rows: Rows) -> Iterator[Rows]:
    rows = rows.over(newest(rows.table, joined(rows.table, ["key", "type", "id"])))
    names, edited = joined(rows.table, ["key", "type", "id"]), microseconds(rows["edited_time"])
    is_deleted = rows.look_up("Bundle", joined(rows.table, ["type", "id"]), "key").is_valid()
    reasons = pc.if_else(edited < greatest_by(names, edited), "an older version", rows["skip"])
    rows = _skip_for(rows.define(skip=pc.if_else(is_deleted, "deleted", reasons)), "skip")
    parent = matching(
        joined(rows.table, ["key", "part_of", "kind"]),
        with_columns(rows.table, key=joined(rows.table, ["key", "id", "kind"])),
        "key",
    )
    start = microseconds(rows["event_time"])
    is_within = (microseconds(parent["event_time"]) <= start) & (start <= microseconds(parent["end"]))
    yield rows.skip(is_within & mask(pc.not_equal(parent["id"], rows["id"])), "part of another encounter")


def _skip_for(rows: Rows, column: str, *, retracts: bool = False) -> Rows:
    for reason in pc.unique(rows[column]).drop_null().to_pylist():
        rows = rows.skip(
            rows.is_one_of(column, reason), reason, retracts=rows["note_id"] if retracts else None
        )
    return rows
