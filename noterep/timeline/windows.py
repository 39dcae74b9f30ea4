"""The rule of time: which versions of notes and codes each `(patient_id, index_time)` sees, and nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from noterep.core.arrays import as_array, conform, mask, microseconds, offsets_of
from noterep.timeline.codes import as_notes, days_of
from noterep.timeline.encoded import seen_vectors
from noterep.timeline.histories import Histories, token_ids_of

NOTE_COLUMNS = ["patient_id", "note_id", "note_time", "available_time", "replaced_at", "tokens"]
_ROWS_AT_ONCE = 2048
_SIGHTINGS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Windows:
    """Some patients' rows and note versions. Notes' `tokens` are joined in one string.

    Where words are read, notes have the column `words`. Where codes are read, they are among the notes, with a value
    in `lasting`.
    """

    rows: pa.Table
    notes: pa.Table
    lookback: timedelta
    events: pa.Table | None = None  # these patients' own, at any time, where a step has asked for them

    def seen_notes(self) -> pa.Table:
        """Gives each note that some row sees, once, in the newest version that any of them sees."""
        seen, days = np.zeros(len(self.notes), bool), []
        for _, _, row_notes, coded in self._with_days():
            seen[row_notes[row_notes < len(seen)]] = True
            days.append(coded)
        notes = pa.concat_tables([_chosen(self.notes, seen), *days])
        if notes["replaced_at"].null_count == len(notes) and not any(map(len, days)):
            return notes
        notes = notes.sort_by(
            [("patient_id", "ascending"), ("note_id", "ascending"), ("available_time", "descending")]
        )
        repeats = [pc.equal(notes[name][1:], notes[name][:-1]) for name in ("patient_id", "note_id")]
        return notes.filter(pa.concat_arrays([pa.array([True]), as_array(pc.invert(pc.and_(*repeats)))]))

    def histories(self, tokens: pa.Array) -> Iterator[tuple[pa.Table, Histories, pa.Array]]:
        """Gives the rows in their order, a slice at a time, with their histories and those notes' ids.

        A day's codes have a null for an id.
        """
        for rows, row_offsets, row_notes, coded in self._with_days():
            seen = np.zeros(len(self.notes) + len(coded), bool)
            seen[row_notes] = True
            notes = _chosen(every_note := pa.concat_tables([self.notes, coded]), seen)
            token_offsets, token_ids = token_ids_of(notes, tokens)
            note_ids = pa.concat_arrays(
                [as_array(notes["note_id"])[: len(notes) - len(coded)], pa.nulls(len(coded), pa.string())]
            )
            histories = Histories(
                token_offsets=token_offsets,
                token_ids=token_ids,
                row_offsets=row_offsets,
                row_notes=(np.cumsum(seen, dtype=np.int32) - 1)[row_notes],
                encoded=seen_vectors(every_note, row_offsets, row_notes),
            )
            yield rows, histories.without_empty_notes(), note_ids.filter(np.diff(token_offsets) > 0)

    def _with_days(self) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray, pa.Table]]:
        """Gives the sightings with each day's codes as one note, after that day's others, and a table of such notes.

        Their positions follow those of `notes`. Days are made for each row, so no later code can alter them.
        """
        for rows, offsets, seen in self._sightings():
            if "lasting" not in self.notes.column_names:
                yield rows, offsets, seen, self.notes[:0]
                continue
            seers = np.repeat(np.arange(len(rows)), np.diff(offsets))
            is_code = mask(self.notes["lasting"].is_valid())[seen]
            day_keys, coded = as_notes(rows, self.notes, seers[is_code], seen[is_code])
            keys = np.append(seers[~is_code] << 24 | days_of(self.notes)[seen[~is_code]], day_keys)
            positions = np.append(seen[~is_code], len(self.notes) + np.arange(len(coded)))
            offsets = offsets_of(np.bincount(keys >> 24, minlength=len(rows)))
            yield rows, offsets, positions[np.argsort(keys, kind="stable")], conform(coded, self.notes.schema)

    def _sightings(self) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
        """Gives the rows a slice at a time, with the notes that each sees, as offsets and positions in `notes`."""
        patients = as_array(self.rows["patient_id"]).dictionary_encode()
        shelves = 2 * pc.index_in(self.notes["patient_id"], patients.dictionary).fill_null(-1).to_numpy()
        if "lasting" in self.notes.column_names:
            shelves += mask(self.notes["lasting"])
        keys = self.notes.select(["note_time", "note_id"]).add_column(0, "shelf", pa.array(shelves))
        order = (
            pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
            .to_numpy()
            .astype(np.int32)
        )
        starts = np.searchsorted(shelves[order], np.arange(2 * len(patients.dictionary) + 1))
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
    """Finds the notes that the first rows see, for as many rows as fit in memory, and at least one.

    `starts` gives each patient two shelves: the notes that the lookback limits, and those that last.
    """
    offsets = np.zeros(len(patients) + 1, np.int64)
    seen = np.empty(min(_SIGHTINGS_AT_ONCE, len(patients) * len(note_times)) + len(note_times), np.int32)
    row = size = 0
    while row < len(patients) and size <= _SIGHTINGS_AT_ONCE:
        now = index_times[row]
        for shelf in range(2 * patients[row], 2 * patients[row] + 2):
            start = starts[shelf]
            own_times = note_times[start : starts[shelf + 1]]
            too_old = 0 if shelf % 2 else np.searchsorted(own_times, now - lookback, side="right")
            for note in range(start + too_old, start + np.searchsorted(own_times, now, side="right")):
                if available[note] <= now < replaced[note]:
                    seen[size] = note
                    size += 1
        row += 1
        offsets[row] = size
    return offsets[: row + 1], seen[:size]


def _chosen(notes: pa.Table, is_chosen: np.ndarray) -> pa.Table:
    return (
        notes if is_chosen.all() else notes.filter(is_chosen)
    )  # a filter copies even if it keeps everything
