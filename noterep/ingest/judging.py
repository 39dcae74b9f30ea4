"""Compares a delivery with what is stored, and gives every row its outcome. Nothing here writes."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import conform, sums_by, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.delivery import Delivery, resolve
from noterep.ingest.events import resolve_events
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.pending import Pending
from noterep.ingest.reading import (
    SMALL_DELIVERY_BYTES,
    learn_lookups,
    read_delivery,
    sharing_keys,
    with_every_key,
)
from noterep.ingest.records import EVENTS, NOTES, scan_versions
from noterep.ingest.settings import IngestSettings, NoteSource
from noterep.ingest.tally import Group, count_groups
from noterep.job import Job
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, RUN

_BYTES_WITHOUT_TEXT = 100  # of a stored note or event
_GROWTH_OF_EVENTS = 4  # their rows are short in a file, and as wide as any in memory
_COPIES_IN_MEMORY = 3  # a shuffle holds its input beside its output, and the kernels need room


@dataclass(frozen=True)
class Judged:
    rows: Dataset  # kept, and in the order in which they are stored
    groups: list[Group]


def expect_delivery(job: Job[IngestSettings], pending: Pending, warehouse: Warehouse | None) -> None:
    """Tells the job how much memory judging would take in this process."""
    job.engines.expect(_COPIES_IN_MEMORY * _size(pending, warehouse))


def judge(
    job: Job[IngestSettings], pending: Pending, warehouse: Warehouse | None, arrival: datetime | None
) -> Judged:
    """Reads the delivery and judges it. Without a warehouse, it is judged as a first load."""
    erased, run = (warehouse.erased(), warehouse.state.run + 1) if warehouse else (Erased(""), 0)
    source, size = pending.reader.source, _size(pending, warehouse)
    groups = learn_lookups(job, pending, erased)
    rows = delivered = read_delivery(job, pending, erased, run)
    if warehouse and warehouse.has(_table_of(pending)):
        held = _held(job, warehouse, _table_of(pending))
        if not _meets_all_stored(pending):
            delivered = delivered.keep()
            keys = ["note_id"] if isinstance(source, NoteSource) else ["patient_id", "event_time"]
            held = sharing_keys(held, delivered, *keys)
        rows = delivered.union(held.map(_as_held, delivered.schema))
    if isinstance(source, NoteSource):
        delivery = Delivery.of(source, run, arrival)
        rows = with_every_key(rows, "note_id").map_by_key(
            "note_id", lambda notes: _less_the_counted(resolve(notes, delivery)), rows.schema, size
        )
        rows = by_patient(rows, size, or_else="row")
    else:
        snapshot = source.snapshot
        rows = by_patient(rows, size, or_else="row").map_groups(
            BUCKET, lambda events: [resolve_events(events, snapshot=snapshot)], rows.schema
        )
    rows = rows.keep()
    return Judged(rows, groups + count_groups(rows))


def _table_of(pending: Pending) -> str:
    return NOTES if isinstance(pending.reader.source, NoteSource) else EVENTS


def _meets_all_stored(pending: Pending) -> bool:
    return pending.reader.source.snapshot or pending.unpacked_bytes >= SMALL_DELIVERY_BYTES


def _size(pending: Pending, warehouse: Warehouse | None) -> int:
    stored = warehouse.count_rows(_table_of(pending)) if warehouse and _meets_all_stored(pending) else 0
    growth = _GROWTH_OF_EVENTS if _table_of(pending) == EVENTS else 1
    return growth * pending.unpacked_bytes + _BYTES_WITHOUT_TEXT * stored


def _held(job: Job[IngestSettings], warehouse: Warehouse, table: str) -> Dataset:
    if table == EVENTS:
        return warehouse.scan(job.engine, EVENTS, [*EVENTS.schema.names, RUN])
    columns = [name for name in NOTES.schema.names if name not in ("text", "note_type")]
    return scan_versions(job.engine, warehouse, NOTES, [*columns, RUN])


def _as_held(rows: pa.Table) -> pa.Table:
    return with_columns(rows, delivered=rows[RUN], outcome=Outcome.HELD)


def _less_the_counted(rows: pa.Table) -> list[pa.Table]:
    """Adds up the rows that nothing will be written for, so that they need not be shuffled again."""
    is_written = pc.field("outcome").isin([*KEPT, *QUARANTINED, Outcome.REPLACED])
    counted = sums_by(rows.filter(~is_written), ["outcome", "reason"], "rows")
    return [rows.filter(is_written), conform(counted, rows.schema)]
