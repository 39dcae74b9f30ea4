"""Whose current vector a refresh must compute again."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import TIME, whole

COLUMNS = ["patient_id", "note_time", "available_time", "version", "ingested"]


def has_note(at: datetime) -> pc.Expression:
    now = pa.scalar(at, TIME)
    return (pc.field("available_time") <= now) & (
        pc.field("replaced_at").is_null() | (pc.field("replaced_at") > now)
    )


def window_changed(before: datetime, now: datetime, lookback: timedelta, after_run: int) -> pc.Expression:
    """Versions that are new, or that came into view, were replaced or aged out between two times, in any order."""

    def between(column: str, shift: timedelta = timedelta()) -> pc.Expression:
        first, last = (pa.scalar(time - shift, TIME) for time in sorted([before, now]))
        return (pc.field(column) > first) & (pc.field(column) <= last)

    crossed = between("available_time") | between("replaced_at") | between("note_time", lookback)
    return crossed | (pc.field("ingested") > after_run)


def patients_where(parts: Iterable[pa.Table], *conditions: pc.Expression) -> list[pa.Array]:
    """For each condition, the patients who have a row that meets it."""
    found = [[pa.array([], pa.string())] for _ in conditions]
    for part in parts:
        for patients, condition in zip(found, conditions, strict=True):
            patients.append(pc.unique(whole(part.filter(condition)["patient_id"])))
    return [pc.unique(pa.concat_arrays(patients)) for patients in found]
