"""The little in which notes and events differ: what makes two rows one record, and what a record's content is."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, as_array, joined, mask, microseconds, run_offsets, with_columns
from noterep.core.hashing import digest, quick_digest
from noterep.ingest.outcomes import Outcome
from noterep.ingest.records import EVENTS, NOTES, replacements_of
from noterep.warehouse.tables import Table

_EVENT = ("patient_id", "event_time", "kind", "code_system", "code")
_RESULT = ("value", "value_text", "flag")


@dataclass(frozen=True)
class Records:
    table: Table
    id: str  # the column of the source's own id, which an event need not have
    key: str  # the column that names a record while it is judged
    time: str
    content: tuple[str, ...]
    hash: Callable[[pa.Table, tuple[str, ...]], np.ndarray]

    def __reduce__(self) -> tuple[Callable[[str], "Records"], tuple[str]]:
        """Gives a task on Spark the same one of the two objects, which are told apart by identity."""
        return records_of, (str(self.table),)

    @property
    def replacements(self) -> Table:
        return replacements_of(self.table)

    def keyed(self, rows: pa.Table) -> pa.Table:
        """Gives rows the key that brings a record's rows together."""
        return rows if self.key == self.id else with_columns(rows, **{self.key: _event_keys(rows)})

    def digests(self, rows: pa.Table) -> np.ndarray:
        return self.hash(rows, self.content)


NOTE_RECORDS = Records(
    NOTES,
    "note_id",
    "note_id",
    "note_time",
    ("patient_id", "note_time", "note_type", "deleted", "text", "tokens"),
    digest,
)
EVENT_RECORDS = Records(
    EVENTS, "event_id", "event_key", "event_time", (*_EVENT, *_RESULT, "deleted"), quick_digest
)


def records_of(source: str) -> Records:
    return EVENT_RECORDS if source == "events" else NOTE_RECORDS


def _event_keys(rows: pa.Table) -> pa.Array:
    """Names an event by its kind and id, or without an id by its patient, time, kind and code."""
    keys = as_array(joined(rows, _EVENT))
    if rows["event_id"].null_count < len(rows):
        keys = pc.if_else(rows["event_id"].is_valid(), joined(rows, ["kind", "event_id"]), keys)
    return as_array(pc.if_else(rows["kind"].is_valid(), keys, None) if rows["kind"].null_count else keys)


def in_slots(rows: pa.Table) -> pa.Table:
    """Tells apart events that have no id and differ only in their value, such as two results of one test.

    A value keeps the slot that it is stored in, and another takes the first that its delivery leaves free. So a
    value that comes alone corrects the stored one, and several that come together are several events.
    `rows` are sorted by key, and so is the result, whose keys include the slots.
    """
    offsets = run_offsets(rows["event_key"])
    if len(offsets) > len(rows):
        return rows
    is_held, is_open = mask(pc.equal(rows["outcome"], Outcome.HELD)), mask(rows["outcome"].is_null())
    slots, results = rows["slot"].fill_null(0).to_numpy().copy(), quick_digest(rows, _RESULT)
    is_mixed = np.minimum.reduceat(results, offsets[:-1]) != np.maximum.reduceat(results, offsets[:-1])
    is_mixed |= np.maximum.reduceat(slots, offsets[:-1]) > 0
    is_mixed &= mask(rows["event_id"].is_null())[offsets[:-1]]
    stated, values = microseconds(rows["stated_time"]), rows["value"].to_numpy()
    is_current = is_held & (microseconds(rows["replaced_at"]) == NEVER)
    for start, end in zip(offsets[:-1][is_mixed], offsets[1:][is_mixed], strict=True):
        own = np.arange(start, end)
        held = sorted(own[is_held[own]], key=lambda row: is_current[row])
        stored = {results[row]: slots[row] for row in held}
        delivered = defaultdict(list)
        for row in own[np.lexsort((results[own], values[own]))]:
            if is_open[row]:
                delivered[stated[row]].append(row)
        for together in delivered.values():
            slot_of = _slots_for(
                [results[row] for row in together], stored, {results[row] for row in held if is_current[row]}
            )
            slots[together] = [slot_of[results[row]] for row in together]
    if not slots.any():
        return rows
    rows = with_columns(rows, slot=pa.array(slots, mask=slots == 0))
    return with_slots_in_keys(rows).sort_by("event_key")


def in_free_slots(versions: pa.Table, came_from: pa.ChunkedArray, moves: np.ndarray) -> pa.Table:
    """Gives each event without an id that moves to another patient a slot of its own, unless they have its value."""
    keys, slots = _event_keys(versions), versions["slot"].fill_null(0).to_numpy().copy()
    moves = moves & mask(versions["event_id"].is_null())
    met = np.flatnonzero(mask(pc.is_in(keys, keys.filter(moves))))
    met = met[np.lexsort((microseconds(versions["available_time"])[met], moves[met]))]
    events = defaultdict(list)  # those that stay come first, and each one's versions in order
    for row, key, patient in zip(
        met, keys.take(met).to_pylist(), came_from.take(met).to_pylist(), strict=True
    ):
        events[key, patient, moves[row], slots[row]].append(row)
    results, taken = quick_digest(versions, (*_RESULT, "deleted")), defaultdict[str, dict[int, int]](dict)
    for (key, _, is_moved, slot), rows in events.items():
        if is_moved:
            alike = [each for each, result in taken[key].items() if result == results[rows[-1]]]
            slot = slots[rows] = min(alike or set(range(len(taken[key]) + 1)) - set(taken[key]))
        taken[key][slot] = results[rows[-1]]
    return with_columns(versions, slot=pa.array(slots, mask=slots == 0))


def with_slots_in_keys(rows: pa.Table) -> pa.Table:
    slotted = joined(rows, ["event_key", "slot"])
    return with_columns(rows, event_key=pc.if_else(rows["slot"].is_valid(), slotted, rows["event_key"]))


def _slots_for(results: list[int], stored: dict[int, int], current: set[int]) -> dict[int, int]:
    slots: dict[int, int] = {}
    for result in sorted(
        dict.fromkeys(results), key=lambda result: (result not in current, result not in stored)
    ):
        taken = set(slots.values())
        is_own = result in stored and stored[result] not in taken
        slots[result] = stored[result] if is_own else min(set(range(len(taken) + 1)) - taken)
    return slots
