"""The rule of time: which note versions each `(patient_id, index_time)` sees. It is written here and nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from noterep.core.arrays import as_array, microseconds
from noterep.core.tokens import look_up, unjoin
from noterep.timeline.encoded import seen_vectors
from noterep.timeline.histories import Histories

NOTE_COLUMNS = ["patient_id", "note_id", "note_time", "available_time", "replaced_at", "tokens"]
_ROWS_AT_ONCE = 2048
_SIGHTINGS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Windows:
    """Some patients' rows and note versions. Notes' `tokens` are joined in one string."""

    rows: pa.Table
    notes: pa.Table
    lookback: timedelta
    events: pa.Table | None = None  # these patients' own, at any time, where a step has asked for them

    def seen_notes(self) -> pa.Table:
        """Gives each note that some row sees, once, in the newest version that any of them sees."""
        seen = np.zeros(len(self.notes), bool)
        for _, _, row_notes in self._sightings():
            seen[row_notes] = True
        notes = self.notes.filter(seen)
        if notes["replaced_at"].null_count == len(notes):
            return notes
        notes = notes.sort_by(
            [("patient_id", "ascending"), ("note_id", "ascending"), ("available_time", "descending")]
        )
        repeats = [pc.equal(notes[name][1:], notes[name][:-1]) for name in ("patient_id", "note_id")]
        return notes.filter(pa.concat_arrays([pa.array([True]), as_array(pc.invert(pc.and_(*repeats)))]))

    def histories(self, tokens: pa.Array) -> Iterator[tuple[pa.Table, Histories, pa.Array]]:
        """Gives the rows in their order, a slice at a time, with their histories and those notes' ids."""
        for rows, row_offsets, row_notes in self._sightings():
            seen = np.zeros(len(self.notes), bool)
            seen[row_notes] = True
            notes = self.notes.select(["note_id", "tokens"]).filter(seen)
            token_offsets, token_ids = look_up(unjoin(notes["tokens"]), tokens)
            histories = Histories(
                token_offsets=token_offsets,
                token_ids=token_ids,
                row_offsets=row_offsets,
                row_notes=(np.cumsum(seen, dtype=np.int32) - 1)[row_notes],
                encoded=seen_vectors(self.notes, row_offsets, row_notes),
            )
            yield (
                rows,
                histories.without_empty_notes(),
                as_array(notes["note_id"]).filter(np.diff(token_offsets) > 0),
            )

    def _sightings(self) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
        """Gives the rows a slice at a time, with the notes that each sees, as offsets and positions in `notes`."""
        patients = as_array(self.rows["patient_id"]).dictionary_encode()
        owners = pc.index_in(self.notes["patient_id"], patients.dictionary).fill_null(-1)
        keys = self.notes.select(["note_time", "note_id"]).add_column(0, "owner", owners)
        order = (
            pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
            .to_numpy()
            .astype(np.int32)
        )
        starts = np.searchsorted(owners.to_numpy()[order], np.arange(len(patients.dictionary) + 1))
        times = [
            microseconds(self.notes[name])[order] for name in ("note_time", "available_time", "replaced_at")
        ]
        row_patients, index_times = patients.indices.to_numpy(), microseconds(self.rows["index_time"])
        lookback = self.lookback // timedelta(microseconds=1)
        done = 0
        while done < len(self.rows):
            batch = slice(done, done + _ROWS_AT_ONCE)
            offsets, seen = _visible(row_patients[batch], index_times[batch], lookback, starts, *times)
            yield self.rows.slice(done, len(offsets) - 1), offsets, order[seen]
            done += len(offsets) - 1


@njit(cache=True, nogil=True)
def _visible(
    patients: np.ndarray,
    index_times: np.ndarray,
    lookback: int,
    starts: np.ndarray,
    note_times: np.ndarray,
    available: np.ndarray,
    replaced: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Finds the notes that the first rows see, for as many rows as fit in memory, and at least one."""
    offsets = np.zeros(len(patients) + 1, np.int64)
    seen = np.empty(min(_SIGHTINGS_AT_ONCE, len(patients) * len(note_times)) + len(note_times), np.int32)
    row = size = 0
    while row < len(patients) and size <= _SIGHTINGS_AT_ONCE:
        start, now = starts[patients[row]], index_times[row]
        own_times = note_times[start : starts[patients[row] + 1]]
        first = start + np.searchsorted(own_times, now - lookback, side="right")
        for note in range(first, start + np.searchsorted(own_times, now, side="right")):
            if available[note] <= now < replaced[note]:
                seen[size] = note
                size += 1
        row += 1
        offsets[row] = size
    return offsets[: row + 1], seen[:size]
