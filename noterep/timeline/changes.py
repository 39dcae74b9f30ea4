"""Whose current vector a refresh must compute again."""

from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, with_columns
from noterep.engine.dataset import Engine
from noterep.ingest.records import NOTE_TOKENS, NOTES, REPLACEMENTS, scan_versions
from noterep.timeline.encoded import note_vectors_table
from noterep.timeline.join import Join, by_annotator
from noterep.warehouse.state import BuiltFrom
from noterep.warehouse.tables import RUN

_FOUND = pa.schema({"patient_id": pa.string(), "is_present": pa.bool_()})  # or else changed


def changed_and_present(
    engine: Engine, join: Join, before: BuiltFrom | None, now: datetime
) -> tuple[pa.Array, pa.Array]:
    """Finds the patients whose window differs from what a table was built from, and those who have a note now."""
    changed = present = is_known_at(now)
    amended: list[pa.Array] = []
    if before and before.as_of:
        changed = window_changed(before.as_of, now, join.lookback, before.runs[NOTES])
        since = pc.field(RUN) > before.runs[NOTES]
        amended = join.warehouse.read(REPLACEMENTS, ["patient_id"], since)["patient_id"].chunks
        for table in map(note_vectors_table, join.encodings):  # a site's vector may come after its note
            is_new = pc.field(RUN) > before.runs[table]
            amended += join.warehouse.read(table, ["patient_id"], is_new)["patient_id"].chunks

    def find(notes: pa.Table) -> pa.Table:
        patients = (pc.unique(notes.filter(condition)["patient_id"]) for condition in (changed, present))
        return pa.concat_tables(
            with_columns(pa.table({"patient_id": own}), is_present=bool(kind))
            for kind, own in enumerate(patients)
        )

    columns = ["patient_id", "note_time", "available_time", "ingested"]
    notes = scan_versions(engine, join.warehouse, NOTE_TOKENS, columns, by_annotator(join.annotator))
    found = notes.map(find, _FOUND).collect()
    moved, there = (
        as_array(found.filter(pc.field("is_present") == kind)["patient_id"]) for kind in (False, True)
    )
    return pc.unique(pa.concat_arrays([moved, *amended])), pc.unique(there)


def is_known_at(at: datetime) -> pc.Expression:
    """Makes a filter for the versions that were the current ones at a time."""
    now = pa.scalar(at, TIME)
    return (pc.field("available_time") <= now) & (
        pc.field("replaced_at").is_null() | (pc.field("replaced_at") > now)
    )


def window_changed(before: datetime, now: datetime, lookback: timedelta, after_run: int) -> pc.Expression:
    """Makes a filter for the note versions that may have changed a window between two times, given in any order.

    They are those that are new since `after_run`, or that came into view, were replaced or aged out.
    """

    def between(column: str, shift: timedelta = timedelta()) -> pc.Expression:
        first, last = (pa.scalar(time - shift, TIME) for time in sorted([before, now]))
        return (pc.field(column) > first) & (pc.field(column) <= last)

    crossed = between("available_time") | between("replaced_at") | between("note_time", lookback)
    return crossed | (pc.field("ingested") > after_run)
