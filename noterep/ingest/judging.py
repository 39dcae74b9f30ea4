"""Compares a delivery with what is stored, and gives every row its outcome. Nothing here writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, conform, mask, sums_by, where, with_columns
from noterep.core.hashing import KeyFilter
from noterep.engine.dataset import Dataset
from noterep.ingest.arrival import Arrival, Arrivals
from noterep.ingest.delivery import Delivery, resolve
from noterep.ingest.identity import EVENT_RECORDS, NOTE_RECORDS, Records, records_of
from noterep.ingest.merges import Merges
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.pending import Pending
from noterep.ingest.reading import SMALL_DELIVERY_BYTES, learn_lookups, read_delivery, with_every_key
from noterep.ingest.records import scan_versions, with_delivered
from noterep.ingest.row_keys import FORMATS_WITH_ROW_KEYS, with_safe_ids
from noterep.ingest.settings import IngestSettings, NoteSource
from noterep.ingest.stays import wait_for_discharge
from noterep.ingest.tally import Group, count_groups
from noterep.ingest.times import latest
from noterep.job import Job
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import State
from noterep.warehouse.tables import RUN

_BYTES_WITHOUT_TEXT = 200  # of a stored note or event
_GROWTH_OF_EVENTS = 6  # their rows are short in a file, and as wide as any in memory
_COPIES_IN_MEMORY = 3  # a shuffle holds its input beside its output, and the kernels need room
_NEWEST = pa.schema({"patient_id": pa.string(), "time": TIME})


@dataclass(frozen=True)
class Judged:
    rows: Dataset  # kept, and in the order in which they are stored
    groups: list[Group]


@dataclass(frozen=True)
class Circumstances:
    """What bears on a delivery besides its files and the stored records. The defaults are those of a first load."""

    arrival: Arrival = field(default_factory=lambda: Arrival.now(State()))
    erased: Erased = field(default_factory=lambda: Erased(""))
    merges: Merges = field(default_factory=Merges)
    has_ids: bool = True
    # Some rows may stand in for those of earlier deliveries, which this step then names in `arrived_in`.
    earlier: Mapping[int, Arrival] = field(default_factory=dict)
    standing_in: Callable[[Dataset], Dataset] = lambda rows: rows
    replaced: Warehouse | None = (
        None  # in a reload that lacks files: what was stored, whose records may be edited
    )


def expect_delivery(job: Job[IngestSettings], pending: Pending, warehouse: Warehouse | None) -> None:
    """Tells the job how much memory judging would take in this process."""
    job.engines.expect(_COPIES_IN_MEMORY * _size(pending, warehouse))


def judge(
    job: Job[IngestSettings], pending: Pending, warehouse: Warehouse | None, given: Circumstances | None
) -> Judged:
    """Reads the delivery and judges it. Without a warehouse, nothing is taken to be stored."""
    given, source = given or Circumstances(), pending.reader.source
    records, size = records_of(pending.reader.kind.name), _size(pending, warehouse)
    groups = learn_lookups(job, pending, given.erased)
    rows = _identified(read_delivery(job, pending, given.erased, given.arrival.run), records, given)
    stored = warehouse if warehouse and warehouse.has(records.table) else None
    shifted = [
        each for each in (stored, given.replaced) if each and _has_any_past(each, records, given.arrival)
    ]
    if is_kept := records is EVENT_RECORDS or bool(shifted or (stored and not _meets_all_stored(pending))):
        rows = rows.keep()
    delivered = rows
    bearing_on = None if _meets_all_stored(pending) else delivered
    held = held_versions(job, stored, records, bearing_on) if stored else None
    if records is EVENT_RECORDS:
        rows = wait_for_discharge(rows, stored, given.arrival.time, size)
        if source.format in FORMATS_WITH_ROW_KEYS and given.has_ids:
            rows = with_safe_ids(rows, held, size)
    rows = given.standing_in(rows)
    if held:
        rows = rows.union(held)
    newest = _newest_past(shifted, delivered, records, given.arrival) if shifted else None
    is_notes = isinstance(source, NoteSource)
    delivery = job.engine.share(
        Delivery(
            records,
            Arrivals(given.arrival, given.earlier, newest, _corrects_lookups_alone(pending, given.arrival)),
            last_file_wins=source.order == "name",
            snapshot=pending.is_snapshot,
            has_stretches=pending.reader.has_stretches,
            lag=(is_notes and source.lag) or timedelta(),  # type: ignore[attr-defined]
        )
    )
    rows = with_every_key(rows, records.key).map_by_key(
        records.key, lambda some: _less_the_counted(resolve(some, delivery.value)), rows.schema, size
    )
    rows = by_patient(rows, size, or_else="row")
    rows = rows.keep()  # a step of its own, so that the first shuffle's copy is freed before this one is made
    groups += count_groups(rows)
    if is_kept:
        delivered.release()
    return Judged(rows, groups)


def held_versions(
    job: Job[IngestSettings], warehouse: Warehouse, records: Records, delivered: Dataset | None
) -> Dataset:
    """Reads the stored versions as rows to judge by: those that a small delivery may bear on, or else all."""
    columns = [name for name in records.table.schema.names if name not in ("text", "note_type")]
    held = scan_versions(job.engine, warehouse, records.table, [*columns, RUN])
    if delivered:
        keys = [[records.id], *[["patient_id", "event_time"]] * (records is EVENT_RECORDS)]
        found = delivered.select([name for names in keys for name in names]).collect()
        by_id, *others = (
            KeyFilter(found.select(names).drop_null() if len(names) == 1 else found.select(names))
            for names in keys
        )
        wanted = job.engine.share([by_id, *others])
        held = held.map(lambda rows: rows.filter(sum(each.matches(rows) for each in wanted.value) > 0))
    schema = pa.schema([*(each for each in held.schema if each.name != RUN), ("outcome", pa.string())])
    return held.map(
        lambda rows: with_columns(records.keyed(with_delivered(rows)), outcome=Outcome.HELD),
        pa.unify_schemas([schema, pa.schema({records.key: pa.string()})]),
    )


def _identified(rows: Dataset, records: Records, given: Circumstances) -> Dataset:
    """Files each row under the patient that its own was merged into, and gives it its record's key."""
    merges, has_ids = rows.engine.share(given.merges), given.has_ids

    def identify(part: pa.Table) -> pa.Table:
        if records is EVENT_RECORDS and not has_ids:
            part = with_columns(part, event_id=pa.nulls(len(part), pa.string()))
        return records.keyed(merges.value.refiled(part))

    return rows.map(identify)


def _corrects_lookups_alone(pending: Pending, arrival: Arrival) -> bool:
    """Tells whether a delivery has a table to look values up in, and no new file of the records themselves."""
    lookups = {part.piece.path for parts in pending.lookups.values() for part in parts}
    return all(part.piece.path in lookups for part in pending.fresh if part.delivered == arrival.run)


def _meets_all_stored(pending: Pending) -> bool:
    return pending.is_snapshot or pending.unpacked_bytes >= SMALL_DELIVERY_BYTES


def _size(pending: Pending, warehouse: Warehouse | None) -> int:
    records = records_of(pending.reader.kind.name)
    stored = warehouse.count_rows(records.table) if warehouse and _meets_all_stored(pending) else 0
    growth = _GROWTH_OF_EVENTS if records is EVENT_RECORDS else 1
    return growth * pending.unpacked_bytes + _BYTES_WITHOUT_TEXT * stored


def _has_any_past(warehouse: Warehouse, records: Records, arrival: Arrival) -> bool:
    """Tells whether any stored record lies past the clock, as where dates have been shifted."""
    return any(map(len, warehouse.stream(records.table, [records.time], _is_past(records.time, arrival))))


def _is_past(time: str, arrival: Arrival) -> pc.Expression:
    return pc.field(time) > pa.scalar(max(arrival.time, arrival.clock), TIME)


def _newest_past(
    warehouses: list[Warehouse], delivered: Dataset, records: Records, arrival: Arrival
) -> pa.Table:
    """Finds the time of each patient's newest note or event, where that is past the clock."""
    is_past, own_time = _is_past("time", arrival), records.time

    def newest(rows: pa.Table) -> pa.Table:
        groups = rows.select(_NEWEST.names).filter(is_past).group_by("patient_id", use_threads=False)
        return groups.aggregate([("time", "max")]).rename_columns(_NEWEST.names)

    def of_stored(rows: pa.Table) -> pa.Table:
        rows = with_columns(with_delivered(rows), time=rows["available_time"])
        return newest(rows.filter(pc.field("delivered") < arrival.run))  # as a replay finds them too

    columns = ["patient_id", "available_time", "delivered", RUN]
    stored = (
        warehouse.scan(delivered.engine, each.table, columns, _is_past("available_time", arrival)).map(
            of_stored, _NEWEST
        )
        for warehouse in warehouses
        for each in (NOTE_RECORDS, EVENT_RECORDS)
    )
    times = delivered.select(["patient_id", own_time, "stated_time"]).map(
        lambda rows: newest(with_columns(rows, time=latest(rows[own_time], rows["stated_time"]))), _NEWEST
    )
    return newest(times.union(*stored).collect())


def _less_the_counted(rows: pa.Table) -> list[pa.Table]:
    """Adds up the rows that nothing will be written for, so that they need not be shuffled again."""
    is_written = mask(pc.is_in(rows["outcome"], pa.array([*KEPT, *QUARANTINED, Outcome.REPLACED])))
    counted = sums_by(
        rows.select(["outcome", "reason", "rows"]).filter(~is_written), ["outcome", "reason"], "rows"
    )
    return [where(rows, is_written), conform(counted, rows.schema)]
