"""Applies the rules of delivery to a batch of notes."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, conform, mask, microseconds, run_offsets, with_columns
from noterep.core.hashing import digest
from noterep.ingest.canonical import NOTE_ROWS, add_up
from noterep.ingest.checking import as_json
from noterep.ingest.edits import find_edits, overrule, put_in_order
from noterep.ingest.outcomes import KEPT, Outcome
from noterep.ingest.settings import NoteSource
from noterep.ingest.versions import Version, settle

_CONTENT = ("patient_id", "note_time", "note_type", "deleted", "text", "tokens")


@dataclass(frozen=True)
class Delivery:
    run: int
    arrival: int | None  # when undated rows become available, in microseconds; None when loading history
    last_file_wins: bool = False
    snapshot: bool = False
    lag: int = 0  # no note is available sooner after its `note_time`; in microseconds
    edits_in_place: bool = False  # whether a note may change while its `available_time` does not

    @classmethod
    def of(cls, source: NoteSource, run: int, arrival: datetime | None) -> Self:
        lag = (source.lag or timedelta()) // timedelta(microseconds=1)
        return cls(
            run,
            pa.scalar(arrival, TIME).value,
            source.order == "name",
            source.snapshot,
            lag,
            bool(source.format),
        )


def resolve(rows: pa.Table, delivery: Delivery) -> pa.Table:
    """Gives each delivered row with its outcome, and a row `replaced` for each version whose end is new.

    `rows` has all of some notes, sorted by note: delivered rows, and stored versions with the outcome `held`.
    """
    rows, retracts = overrule(rows)
    if delivery.edits_in_place:
        rows = put_in_order(rows, _CONTENT)
    sizes = np.diff(run_offsets(rows["note_id"]))
    alone = np.repeat(sizes == 1, sizes)
    is_open, is_held = mask(rows["outcome"].is_null()), mask(pc.equal(rows["outcome"], Outcome.HELD))
    contested, held = rows.filter(is_open & ~alone), rows.filter(is_held)
    if contested["tokens"].null_count < len(contested):
        contested = conform(add_up(contested), NOTE_ROWS)
    # A note is gone if a row says so, if a snapshot lacks it, or if it has moved to a patient who was erased.
    is_gone = retracts | mask(pc.equal(rows["outcome"], Outcome.ERASED))
    in_doubt = (
        held if delivery.snapshot else held.filter(pc.is_in(held["note_id"], rows["note_id"].filter(is_gone)))
    )
    if len(in_doubt):
        present = rows["note_id"].filter(~is_held & ~is_gone)
        present = present.filter(pc.invert(pc.is_in(present, rows["note_id"].filter(retracts))))
        contested = pa.concat_tables([contested, _retractions(in_doubt, present)])
    parts = [
        rows.filter(~is_open & ~is_held),
        with_columns(_identify(rows.filter(is_open & alone), delivery), outcome=Outcome.STORED),
    ]
    if len(contested):
        contested = _identify(contested, delivery)
        if delivery.edits_in_place:
            is_edit, earliest = find_edits(contested, held)
            edits = _undated(contested.filter(is_edit), earliest[is_edit], delivery)
            contested = pa.concat_tables([contested.filter(~is_edit), edits])
        if delivery.snapshot:
            contested = pa.concat_tables([contested, _returns(contested, held, delivery)])
        parts += _settle_each(contested, held, delivery)
    return pa.concat_tables(conform(part, NOTE_ROWS) for part in parts)


def _retractions(held: pa.Table, delivered_ids: pa.ChunkedArray) -> pa.Table:
    gone = held.filter(
        pc.field("replaced_at").is_null()
        & ~pc.field("deleted")
        & ~pc.field("note_id").isin(as_array(delivered_ids))
    )
    return conform(
        with_columns(gone.select(["note_id", "patient_id", "note_time"]), deleted=True, rows=0), NOTE_ROWS
    )


def _returns(delivered: pa.Table, held: pa.Table, delivery: Delivery) -> pa.Table:
    """Brings back the dated notes that an earlier snapshot lacked and this one has.

    Their rows are already stored, so the newest gets an undated copy.
    """
    retracted = held.filter(
        pc.field("replaced_at").is_null() & pc.field("deleted") & pc.field("stated_time").is_null()
    )
    back = delivered.filter(pc.field("note_id").isin(as_array(retracted["note_id"])))
    back = back.sort_by([("note_id", "ascending"), ("stated_time", "ascending")])  # an undated row comes last
    back = back.take(run_offsets(back["note_id"])[1:] - 1).filter(
        pc.field("stated_time").is_valid() & ~pc.field("deleted")
    )
    return _undated(with_columns(back, rows=0), microseconds(back["available_time"]), delivery)


def _undated(rows: pa.Table, earliest: np.ndarray, delivery: Delivery) -> pa.Table:
    rows = with_columns(rows, stated_time=pa.nulls(len(rows), TIME), earliest=pa.array(earliest, TIME))
    return _identify(rows, delivery)


def _identify(rows: pa.Table, delivery: Delivery) -> pa.Table:
    """Adds each row's `available_time`, the `digest` of its content, and its `version`."""
    stated = microseconds(rows["stated_time"])
    arrival = -NEVER if delivery.arrival is None else delivery.arrival
    available = np.maximum(
        microseconds(rows["note_time"]) + delivery.lag, np.where(stated == NEVER, arrival, stated)
    )
    available = np.maximum(available, microseconds(rows["earliest"].fill_null(-NEVER)))
    rows = with_columns(rows, available_time=pa.array(available, TIME), digest=digest(rows, _CONTENT))
    return with_columns(
        rows,
        version=digest(with_columns(rows, run=delivery.run), ("note_id", "stated_time", "digest", "run")),
    )


def _settle_each(delivered: pa.Table, held: pa.Table, delivery: Delivery) -> list[pa.Table]:
    new, old = _versions(delivered), _versions(held)
    by_note: dict[str, tuple[list[Version], list[Version]]] = defaultdict(lambda: ([], []))
    for side, (table, versions) in enumerate([(delivered, new), (held, old)]):
        for note_id, version in zip(table["note_id"].to_pylist(), versions, strict=True):
            by_note[note_id][side].append(version)
    for rows, stored in by_note.values():
        if rows:
            settle(
                rows,
                stored,
                history=delivery.arrival is None,
                last_file_wins=delivery.last_file_wins,
                edits=delivery.edits_in_place,
            )

    both = pa.concat_tables([delivered, held])
    ends = np.array([version.replaced_at for version in new + old], np.int64)
    moved = ends < microseconds(both["replaced_at"])
    replaced = both.select(["note_id", "patient_id", "note_time", "version"]).filter(moved)
    delivered = with_columns(
        delivered,
        outcome=pa.array([row.outcome for row in new], pa.string()),
        reason=pa.array([row.reason for row in new], pa.string()),
    )
    quarantined = delivered.filter(pc.field("reason").is_valid())
    as_given = with_columns(quarantined, available_time=quarantined["stated_time"])
    kept = pc.field("outcome").isin(KEPT)
    return [
        delivered.filter(kept),
        delivered.filter(~kept & pc.field("reason").is_null()).select(["rows", "outcome"]),
        with_columns(quarantined, row=as_json(as_given.select(["note_id", "available_time", *_CONTENT]))),
        with_columns(replaced, replaced_at=pa.array(ends[moved], TIME), outcome=Outcome.REPLACED, rows=0),
    ]


def _versions(rows: pa.Table) -> list[Version]:
    times = [microseconds(rows[name]).tolist() for name in ("stated_time", "available_time", "replaced_at")]
    return list(map(Version, rows["digest"].to_pylist(), *times, rows["file"].to_pylist()))
