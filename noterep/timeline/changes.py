"""Whose current vector a refresh must compute again."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, microseconds, with_columns
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.records import EVENTS, NOTE_TOKENS, NOTES, replacements_of, scan_versions
from noterep.timeline.codes import AGE, age_bands, scan_codes
from noterep.timeline.encoded import note_vectors_table
from noterep.timeline.join import Join, by_annotator
from noterep.warehouse.state import BuiltFrom
from noterep.warehouse.tables import RUN

_FOUND = pa.schema({"patient_id": pa.string(), "is_present": pa.bool_()})  # or else changed


def changed_and_present(
    engine: Engine, join: Join, before: BuiltFrom | None, now: datetime
) -> tuple[pa.Array, pa.Array]:
    """Finds the patients whose window differs from what a table was built from, and those who have a record now."""
    warehouse, records = join.warehouse, {}
    if join.reads_notes:
        columns = ["patient_id", "note_time", "available_time", "ingested"]
        records[NOTES] = scan_versions(engine, warehouse, NOTE_TOKENS, columns, by_annotator(join.annotator))
    if "codes" in join.tokens:
        records[EVENTS] = scan_codes(engine, warehouse, pc.scalar(True))
    then, runs = (before.as_of, before.runs) if before else (None, {})
    parts, amended = [], []
    for table, versions in records.items():
        changed = window_changed(then, now, join.lookback, runs[table]) if then else is_known_at(now)
        parts.append(versions.map(partial(_find, changed, then, now), _FOUND))
    # A site's vector may come after its note.
    for table in [*records, *map(note_vectors_table, join.encodings)] if then else ():
        news = replacements_of(table) if table in records else table
        amended += warehouse.read(news, ["patient_id"], pc.field(RUN) > runs[table])["patient_id"].chunks
    found = Dataset.union(*parts).collect()
    moved, there = (
        as_array(found.filter(pc.field("is_present") == kind)["patient_id"]) for kind in (False, True)
    )
    return pc.unique(pa.concat_arrays([moved, *amended])), pc.unique(there)


def _find(changed: pc.Expression, then: datetime | None, now: datetime, records: pa.Table) -> pa.Table:
    moved, there = records.filter(changed), records.filter(is_known_at(now))
    if then and "lasting" in records.column_names:
        births = there.filter(pc.field("tokens") == AGE)
        born = microseconds(births["note_time"])
        old, new = (age_bands(born, np.full(len(born), pa.scalar(time, TIME).value)) for time in (then, now))
        moved = pa.concat_tables([moved, births.filter(old != new)])
    return pa.concat_tables(
        with_columns(pa.table({"patient_id": pc.unique(own["patient_id"])}), is_present=bool(kind))
        for kind, own in enumerate((moved, there))
    )


def is_known_at(at: datetime) -> pc.Expression:
    """Makes a filter for the versions that were the current ones at a time."""
    now = pa.scalar(at, TIME)
    return (pc.field("available_time") <= now) & (
        pc.field("replaced_at").is_null() | (pc.field("replaced_at") > now)
    )


def window_changed(before: datetime, now: datetime, lookback: timedelta, after_run: int) -> pc.Expression:
    """Makes a filter for the versions that may have changed a window between two times, given in any order.

    They are those that are new since `after_run`, or that came into view, were replaced or aged out.
    """

    def between(column: str, shift: timedelta = timedelta()) -> pc.Expression:
        first, last = (pa.scalar(time - shift, TIME) for time in sorted([before, now]))
        return (pc.field(column) > first) & (pc.field(column) <= last)

    crossed = between("available_time") | between("replaced_at") | between("note_time", lookback)
    return crossed | (pc.field("ingested") > after_run)
