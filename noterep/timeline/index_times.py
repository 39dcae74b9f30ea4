"""Cohorts that follow from a rule: their rows of `(patient_id, index_time)`."""

from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, with_columns
from noterep.core.errors import InputError
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.records import EVENTS, NOTES, scan_current, scan_versions
from noterep.timeline.changes import is_known_at
from noterep.timeline.codes import IS_CODE_OF_A_DAY
from noterep.timeline.rows import ROWS
from noterep.warehouse.reader import Warehouse


def at_last_note(engine: Engine, warehouse: Warehouse) -> pa.Table:
    return _last(_records(engine, warehouse).filter(pc.field("replaced_at").is_null()), "available_time")


def on_date(engine: Engine, warehouse: Warehouse, index_time: datetime) -> pa.Table:
    """Gives a row to the patients who had a note by then. That the others would come was not yet known."""
    known = _last(_records(engine, warehouse).filter(is_known_at(index_time)), "available_time")
    return with_columns(known, index_time=pa.scalar(index_time, TIME))


def at_events(
    engine: Engine, warehouse: Warehouse, kind: str, key: str, test_after: datetime | None
) -> pa.Table:
    """Gives a row at each event of a kind. `key` is where the config asks for that.

    Before `test_after`, the events are those that were known then, so that no later news shapes the training rows.
    """
    counts = pc.field("replaced_at").is_null()
    if test_after:
        is_earlier = pc.field("event_time") < pa.scalar(test_after, TIME)
        counts = (is_earlier & is_known_at(test_after)) | (~is_earlier & counts)
    where = (pc.field("kind") == kind) & ~pc.field("deleted")
    events = scan_versions(engine, warehouse, EVENTS, ["patient_id", "event_time", "available_time"], where)
    if not len(rows := events.filter(counts).select(["patient_id", "event_time"]).collect()):
        raise InputError(f"{key}: the warehouse has no events of kind {kind}. Check `sources.events`.")
    return rows.rename_columns(ROWS.names).group_by(ROWS.names).aggregate([])


def before_record_end(engine: Engine, warehouse: Warehouse, horizon: timedelta) -> pa.Table:
    """Makes the eras of Dubois et al., in which the last `horizon` of each record gives its labels."""
    notes = _last(scan_current(engine, warehouse, NOTES, ["patient_id", "note_time"]), "note_time")
    events = _last(scan_current(engine, warehouse, EVENTS, ["patient_id", "event_time"]), "event_time")
    with_notes = pc.field("patient_id").isin(as_array(notes["patient_id"]))
    events = events.filter(with_notes if warehouse.has(NOTES) else pc.field("index_time").is_valid())
    ends = _latest_of_each(pa.concat_tables([notes, events]), "index_time")
    return with_columns(ends, index_time=pc.subtract(ends["index_time"], horizon))


def _records(engine: Engine, warehouse: Warehouse) -> Dataset:
    """Reads the versions of the notes. At a site that has none, the codes of its days stand in for them."""
    table, where = (NOTES, ~pc.field("deleted")) if warehouse.has(NOTES) else (EVENTS, IS_CODE_OF_A_DAY)
    return scan_versions(engine, warehouse, table, ["patient_id", "available_time"], where)


def _last(records: Dataset, time: str) -> pa.Table:
    return _latest_of_each(
        records.map(lambda rows: _latest_of_each(rows, time), ROWS).collect(), "index_time"
    )


def _latest_of_each(rows: pa.Table, time: str) -> pa.Table:
    return (
        rows.group_by("patient_id", use_threads=False).aggregate([(time, "max")]).rename_columns(ROWS.names)
    )
