"""What rows see, in the form that a feature set turns into vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, offsets_of, spans
from noterep.core.tokens import look_up, unjoin
from noterep.core.words import is_word, keys_of, unpack


@dataclass(frozen=True)
class NoteVectors:
    """The notes of a batch of rows that one encoding has a vector for."""

    vectors: np.ndarray
    row_offsets: (
        np.ndarray
    )  # row `r` sees vectors[row_notes[row_offsets[r] : row_offsets[r + 1]]], oldest first
    row_notes: np.ndarray

    @property
    def n_notes(self) -> np.ndarray:
        return np.diff(self.row_offsets)


@dataclass(frozen=True)
class Histories:
    """A batch of rows, each with the notes that it sees. Rows of one patient share notes.

    It holds no times: a refresh leaves a vector alone while the notes that its row sees stay the same.
    """

    token_offsets: np.ndarray  # note `n` has token_ids[token_offsets[n] : token_offsets[n + 1]], never none
    token_ids: np.ndarray  # positions in the representation's `tokens`
    row_offsets: np.ndarray  # row `r` sees row_notes[row_offsets[r] : row_offsets[r + 1]], oldest first
    row_notes: np.ndarray
    encoded: Mapping[str, NoteVectors] = field(
        default_factory=dict
    )  # by encoding, if any row sees one of its notes

    @property
    def n_notes(self) -> np.ndarray:
        return np.diff(self.row_offsets)

    def renumbered(self, new_ids: np.ndarray) -> "Histories":
        """Gives the same histories with each token under its new id.

        A token whose new id is -1 goes, and so does a note that is left with none.
        """
        token_ids = new_ids[self.token_ids]
        token_offsets = offsets_of(token_ids >= 0)[self.token_offsets]
        return replace(
            self, token_offsets=token_offsets, token_ids=token_ids[token_ids >= 0]
        ).without_empty_notes()

    def take(self, rows: np.ndarray, max_notes: int) -> "Histories":
        """Picks some rows, each with only its newest notes."""
        ends = self.row_offsets[rows + 1]
        row_offsets, sightings = spans(np.maximum(self.row_offsets[rows], ends - max_notes), ends)
        notes, row_notes = np.unique(self.row_notes[sightings], return_inverse=True)
        token_offsets, mentions = spans(self.token_offsets[notes], self.token_offsets[notes + 1])
        return Histories(token_offsets, self.token_ids[mentions], row_offsets, row_notes.astype(np.int32))

    def without_empty_notes(self) -> "Histories":
        speaks = np.diff(self.token_offsets) > 0
        kept = speaks[self.row_notes]
        return replace(
            self,
            token_offsets=self.token_offsets[np.append(speaks, True)],
            row_offsets=offsets_of(kept)[self.row_offsets],
            row_notes=(np.cumsum(speaks, dtype=np.int32) - 1)[self.row_notes[kept]],
        )


def token_ids_of(notes: pa.Table, tokens: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Turns notes' `tokens`, and their `words` if they have that column, into offsets and positions in `tokens`."""
    offsets, token_ids = look_up(unjoin(notes["tokens"]), tokens)
    if "words" not in notes.column_names:
        return offsets, token_ids
    places = np.flatnonzero(is_word(tokens)).astype(np.int32)
    word_offsets, keys = unpack(notes["words"])
    found = pc.index_in(keys, pa.array(keys_of(tokens.take(places)))).fill_null(-1).to_numpy()
    word_offsets = word_offsets - np.searchsorted(np.flatnonzero(found < 0), word_offsets)
    word_ids = places[found[found >= 0]]
    return offsets + word_offsets, np.insert(
        word_ids, np.repeat(word_offsets[:-1], np.diff(offsets)), token_ids
    )


def to_nested(histories: Histories) -> pa.Array:
    """Turns histories into an Arrow column: for each row, a list of its notes, each a list of token ids."""
    notes = pa.ListArray.from_arrays(histories.token_offsets.astype(np.int32), histories.token_ids)
    return pa.ListArray.from_arrays(histories.row_offsets.astype(np.int32), notes.take(histories.row_notes))


def from_nested(rows: pa.Array | pa.ChunkedArray) -> Histories:
    notes = as_array(rows).flatten()
    return Histories(
        token_offsets=offsets_of(notes.value_lengths().to_numpy()),
        token_ids=notes.flatten().to_numpy(),
        row_offsets=offsets_of(as_array(rows).value_lengths().to_numpy()),
        row_notes=np.arange(len(notes), dtype=np.int32),
    )
