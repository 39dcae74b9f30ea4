"""Applies the rule of delivery, which `versions.py` has, to a batch of notes or events."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import (
    ALWAYS,
    NEVER,
    TIME,
    as_array,
    conform,
    joined,
    mask,
    microseconds,
    run_offsets,
    where,
    with_columns,
)
from noterep.ingest.arrival import Arrivals, Mode
from noterep.ingest.canonical import add_up
from noterep.ingest.checking import as_json
from noterep.ingest.copies import overrule, put_in_order
from noterep.ingest.growth import as_one_delivery
from noterep.ingest.identity import EVENT_RECORDS, Records, in_slots
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.versions import Version, settle

LATE = (
    "undated rows are over 30 days old, and count only from their arrival. If they are history, run "
    "`noterep ingest CONFIG --backfill` before the next delivery"
)
_LATE_AFTER = timedelta(days=30) // timedelta(microseconds=1)


@dataclass(frozen=True)
class Delivery:
    records: Records
    arrivals: Arrivals
    last_file_wins: bool = False
    snapshot: bool = False
    lag: timedelta = timedelta()  # no record is available sooner after its own time
    has_stretches: bool = False  # some files have grown, so that their rows are of several deliveries


def resolve(rows: pa.Table, delivery: Delivery) -> pa.Table:
    """Gives each delivered row with its outcome, and a row `replaced` for each version whose end is new.

    `rows` has all of some records, sorted by key: delivered rows, and stored versions with the outcome `held`.
    """
    records, schema, key = delivery.records, rows.schema, delivery.records.key
    if delivery.has_stretches:
        adds_up = rows["event_id"].is_null() if records is EVENT_RECORDS else rows["tokens"].is_valid()
        rows = as_one_delivery(rows, joined(rows, [key, "stated_time", "file"]), adds_up)
    if records is EVENT_RECORDS:
        rows = in_slots(rows)
    rows, retracts = overrule(rows, key)
    rows = put_in_order(rows, records)
    is_open, is_held = mask(rows["outcome"].is_null()), mask(pc.equal(rows["outcome"], Outcome.HELD))
    delivered, held = where(rows, is_open), rows.filter(is_held)
    if "tokens" in schema.names and delivered["tokens"].null_count < len(delivered):
        delivered = (
            conform(add_up(delivered), schema).sort_by(key) if _has_repeats(delivered[key]) else delivered
        )
    if len(gone := _gone(rows, is_held, retracts, delivery)):
        delivered = pa.concat_tables([delivered, conform(gone, schema)]).sort_by(key)
    parts = [rows.filter(~is_open & ~is_held)]
    if len(delivered):
        parts += _judged(delivered, held, delivery)
    return pa.concat_tables(conform(part, schema) for part in parts)


def _has_repeats(keys: pa.ChunkedArray) -> bool:
    return len(run_offsets(keys)) <= len(keys)


def _gone(rows: pa.Table, is_held: np.ndarray, retracts: np.ndarray, delivery: Delivery) -> pa.Table:
    """Makes a retraction of each stored record that a row rules out, a snapshot lacks, or an erased patient now has."""
    keys = rows[delivery.records.key]
    is_gone = retracts | mask(pc.equal(rows["outcome"], Outcome.ERASED))
    if not (delivery.snapshot or is_gone.any()):
        return rows[:0]

    def shares_key_with(some: np.ndarray) -> np.ndarray:
        return mask(pc.is_in(keys, as_array(keys.filter(some))))

    is_there = shares_key_with(~is_held & ~is_gone) & ~shares_key_with(retracts)
    is_current = is_held & mask(rows["replaced_at"].is_null()) & ~mask(rows["deleted"])
    gone = rows.filter(is_current & ~is_there & (delivery.snapshot | shares_key_with(is_gone)))
    # It keeps the version's own time, so that the same row brings the record back.
    unsaid = ["outcome", "delivered", "available_time", "version"]
    return with_columns(gone.drop_columns(unsaid), deleted=True, rows=0)


def _judged(delivered: pa.Table, held: pa.Table, delivery: Delivery) -> list[pa.Table]:
    records, run = delivery.records, delivery.arrivals.own.run
    times = microseconds(delivered[records.time].fill_null(ALWAYS))
    arrived, edit_arrivals, modes = delivery.arrivals.of_rows(delivered, times)
    stated = microseconds(delivered["stated_time"])
    earliest = np.maximum(
        times + delivery.lag // timedelta(microseconds=1),
        microseconds(delivered["earliest"].fill_null(ALWAYS)),
    )
    edits_the_lost = mask(delivered["is_edit"]) & (modes != Mode.BACKFILL)
    earliest = np.where(edits_the_lost, np.maximum(earliest, edit_arrivals), earliest)
    waits = (stated == NEVER) & (modes == Mode.NIGHTLY)
    available = np.maximum(earliest, np.where(waits, arrived, np.where(stated == NEVER, ALWAYS, stated)))
    available = np.where(mask(delivered["awaits_arrival"]), np.maximum(available, edit_arrivals), available)
    delivered = with_columns(
        delivered,
        available_time=pa.array(available, TIME),
        digest=records.digests(delivered),
        stored_in=delivered["stored_in"].fill_null(run),
    )
    outcomes = _plain_outcomes(delivered, held, records.key, modes == Mode.BACKFILL)
    reasons, ended = np.full(len(delivered), None), []
    if len(contested := np.flatnonzero(pa.array(outcomes, pa.string()).is_null())):
        rows = delivered.take(contested)
        held = held.filter(pc.is_in(held[records.key], as_array(rows[records.key])))
        new = _versions(rows, "stored_in")
        more = [rows["file"].to_pylist(), rows["delivered"].fill_null(run).to_pylist()]
        # These hold over an edit of the version that they repeat, as a retraction does that is implied again.
        is_implied = (
            mask(rows["deleted"]) & (rows["rows"].to_numpy() == 0) & (modes[contested] != Mode.BACKFILL)
        )
        is_changed = (mask(rows["awaits_arrival"]) | is_implied) & mask(pc.equal(rows["delivered"], run))
        edited = np.where(is_changed, edit_arrivals[contested], microseconds(rows["edited_time"]))
        more += [edited.tolist(), edit_arrivals[contested].tolist()]
        for row, own, mode in zip(new, zip(*more, strict=True), modes[contested], strict=True):
            row.file, row.file_run, row.edited_time, row.arrival = own
            row.is_backfill = mode == Mode.BACKFILL
        old = _settle_each(rows, new, held, delivery)
        outcomes[contested], reasons[contested] = [row.outcome for row in new], [row.reason for row in new]
        available = available.copy()
        available[contested] = [row.available_time for row in new]
        ended = [_endings(_as_stored(rows, records, run), new), _endings(held, old)]
    is_kept = np.isin(outcomes, KEPT)
    outcomes[is_kept & (delivered["rows"].to_numpy() == 0)] = Outcome.RETRACTION
    delivered = with_columns(
        delivered,
        available_time=pa.array(available, TIME),
        outcome=pa.array(outcomes, pa.string()),
        reason=pa.array(reasons, pa.string()),
    )
    is_quarantined = np.isin(outcomes, QUARANTINED)
    is_late = waits & (outcomes == Outcome.STORED) & (arrived - earliest > _LATE_AFTER)
    return [
        _as_stored(where(delivered, is_kept), records, run),
        delivered.select(["rows", "outcome", "reason"]).filter(~is_kept & ~is_quarantined),
        _for_quarantine(delivered.filter(is_quarantined), records),
        _remark_on_late(delivered, is_late),
        *ended,
    ]


def _plain_outcomes(delivered: pa.Table, held: pa.Table, key: str, is_backfill: np.ndarray) -> np.ndarray:
    """Settles at once the usual records, whose rows all agree with each other and with the one stored version.

    It gives None for the rows of every other record.
    """
    offsets = run_offsets(delivered[key])
    starts, sizes = offsets[:-1], np.diff(offsets)
    digests, stated = delivered["digest"].to_numpy(), microseconds(delivered["stated_time"])
    agrees = (digests == np.repeat(digests[starts], sizes)) & (stated == np.repeat(stated[starts], sizes))
    is_plain, is_stored = np.logical_and.reduceat(agrees, starts), np.zeros(len(starts), bool)
    if len(held):
        own = run_offsets(held[key])
        found = pc.index_in(delivered[key].take(starts), as_array(held[key].take(own[:-1])))
        is_stored, found = mask(found.is_valid()), found.fill_null(0).to_numpy()
        version = own[found]
        is_plain &= ~is_stored | (
            (np.diff(own)[found] == 1)
            & (held["digest"].to_numpy()[version] == digests[starts])
            & (microseconds(held["stated_time"])[version] == stated[starts])
            & mask(held["replaced_at"].is_null())[version]
            & ~is_backfill[starts]
        )
    outcomes = np.full(len(delivered), Outcome.DUPLICATE, object)
    outcomes[starts[is_stored]], outcomes[starts[~is_stored]] = Outcome.UNCHANGED, Outcome.STORED
    outcomes[np.repeat(~is_plain, sizes)] = None
    return outcomes


def _settle_each(rows: pa.Table, new: list[Version], held: pa.Table, delivery: Delivery) -> list[Version]:
    """Settles each record that these rows are of, and gives its stored versions as they now end."""
    old, key = _versions(held, "delivered"), delivery.records.key
    by_key: dict[str, tuple[list[Version], list[Version]]] = defaultdict(lambda: ([], []))
    for side, (table, versions) in enumerate([(rows, new), (held, old)]):
        for name, version in zip(table[key].to_pylist(), versions, strict=True):
            by_key[name][side].append(version)
    for delivered, stored in by_key.values():
        settle(delivered, stored, last_file_wins=delivery.last_file_wins, snapshot=delivery.snapshot)
    return old


def _versions(rows: pa.Table, run: str) -> list[Version]:
    times = [microseconds(rows[name]).tolist() for name in ("stated_time", "available_time", "replaced_at")]
    return list(
        map(Version, rows["digest"].to_pylist(), rows["deleted"].to_pylist(), *times, rows[run].to_pylist())
    )


def _as_stored(rows: pa.Table, records: Records, run: int) -> pa.Table:
    versions = records.hash(with_columns(rows, run=run), (records.key, "stated_time", "digest", "run"))
    return with_columns(rows, version=versions, delivered=rows["stored_in"])


def _endings(rows: pa.Table, versions: list[Version]) -> pa.Table:
    names = [name for name in ("note_id", "patient_id", "note_time", "version") if name in rows.column_names]
    ended = [version for version in versions if version.ended_in]
    return with_columns(
        rows.select(names).filter(pa.array([bool(version.ended_in) for version in versions], pa.bool_())),
        replaced_at=pa.array([version.replaced_at for version in ended], TIME),
        delivered=pa.array([version.ended_in for version in ended], pa.int64()),
        outcome=Outcome.REPLACED,
        rows=0,
    )


def _for_quarantine(rows: pa.Table, records: Records) -> pa.Table:
    as_given = with_columns(rows, available_time=rows["stated_time"])
    return with_columns(rows, row=as_json(as_given.select([records.id, "available_time", *records.content])))


def _remark_on_late(delivered: pa.Table, is_late: np.ndarray) -> pa.Table:
    if "kind" in delivered.column_names:  # these are old, or have no time, for every new patient
        is_late = (
            is_late & ~mask(pc.equal(delivered["kind"], "birth")) & mask(delivered["event_time"].is_valid())
        )
    return with_columns(delivered.select(["rows"]).filter(is_late), outcome=Outcome.REMARK, reason=LATE)
