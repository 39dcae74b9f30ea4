"""Token and co-occurrence counts over notes. A pair of tokens never becomes a row."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import offsets_of, sums_by, with_columns
from noterep.core.hashing import hash_strings
from noterep.core.tokens import unjoin
from noterep.engine.dataset import Dataset, Tables
from noterep.features.cooccurrence import ORDERINGS, Cells, add_cells, count_pairs
from noterep.timeline.histories import token_ids_of

_TOKEN_COUNTS = pa.schema([("token", pa.string()), ("n_notes", pa.int64())])
_STRIPES = pa.schema([("stripe", pa.int32()), ("cells", pa.binary())])
_PAIRS_AT_ONCE = 96 << 20  # of 4 bytes
_EVERY_NOTE = ""  # a token that no note has, under which all of them are counted


def count_tokens(notes: Dataset, least: int, size: float) -> tuple[pa.Table, int]:
    """Counts the notes with each concept or code that is in so many or more, and all notes. They take `size` bytes."""

    def count(tables: Tables) -> Tables:
        totals = _TOKEN_COUNTS.empty_table()
        for rows in tables:
            counts = pa.table(
                pc.value_counts(unjoin(rows["tokens"]).flatten()).flatten(), schema=_TOKEN_COUNTS
            )
            parts = [totals, counts, pa.table([[_EVERY_NOTE], [len(rows)]], schema=_TOKEN_COUNTS)]
            totals = sums_by(pa.concat_tables(parts), ["token"], "n_notes")
        yield totals

    is_total = pc.field("token") == _EVERY_NOTE
    partial = notes.select(["tokens"]).map_partitions(count, _TOKEN_COUNTS)
    totals = partial.map_by_key(
        "token", lambda rows: [sums_by(rows, ["token"], "n_notes")], _TOKEN_COUNTS, size / 20
    )
    counts = totals.filter(is_total | (pc.field("n_notes") >= least)).collect()
    return counts.filter(~is_total), pc.sum(counts.filter(is_total)["n_notes"]).as_py() or 0


def count_cooccurrences(notes: Dataset, tokens: pa.Array, window: int, seed: int, size: float) -> Dataset:
    """Gives one row for each stripe. Each task counts its own notes, and a shuffle of `size` bytes adds them up."""
    vocabulary, partitions = notes.engine.share(tokens), notes.engine.partitions_for(size)

    def count(tables: Tables) -> Tables:
        chunks = _chunks(tables, vocabulary.value, seed, _PAIRS_AT_ONCE // (ORDERINGS * window))
        for offsets, token_ids, seeds in chunks:
            for stripe, cells in count_pairs(offsets, token_ids, seeds, len(vocabulary.value), window):
                yield _as_row(stripe, cells)

    def add(tables: Tables) -> Tables:
        parts = (
            part for rows in tables for part in zip(rows["stripe"].to_pylist(), rows["cells"], strict=True)
        )
        for stripe, own_parts in groupby(parts, lambda part: part[0]):
            total = add_cells(Cells.unpack(cells.as_buffer()) for _, cells in own_parts)
            yield with_columns(_as_row(stripe, total), window=window)

    partial = notes.map_partitions(count, _STRIPES)
    together = partial.shuffle(lambda rows: rows["stripe"].to_numpy() % partitions, partitions, ["stripe"])
    return together.map_partitions(add, _STRIPES.append(pa.field("window", pa.int32())))


def _chunks(batches: Tables, tokens: pa.Array, seed: int, size: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Gathers batches up to about `size` tokens: the larger a chunk, the fewer cells are shuffled."""
    held: list[tuple[np.ndarray, ...]] = []

    def release() -> tuple[np.ndarray, ...]:
        lengths, token_ids, seeds = map(np.concatenate, zip(*held, strict=True))
        held.clear()
        return offsets_of(lengths), token_ids, seeds

    for batch in batches:
        offsets, token_ids = token_ids_of(batch, tokens)
        held.append((np.diff(offsets), token_ids, hash_strings(batch["note_id"], seed)))
        if sum(len(part[1]) for part in held) >= size:
            yield release()
    if held:
        yield release()


def _as_row(stripe: int, cells: Cells) -> pa.Table:
    return pa.table([[stripe], [cells.pack()]], schema=_STRIPES)
