"""Token and co-occurrence counts over notes. A pair of tokens never becomes a Spark row."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.arrays import offsets_of
from noterep.hashing import hash_strings
from noterep.representations.cooccurrence import ORDERINGS, Cells, add_cells, count_pairs
from noterep.stages.arrow import Batches, map_tables
from noterep.tokens import look_up, unjoin

_TOKEN_COUNTS = pa.schema([("token", pa.string()), ("n_notes", pa.int64())])
_STRIPES = pa.schema([("stripe", pa.int32()), ("cells", pa.binary())])
_PAIRS_AT_ONCE = 96 << 20  # of 4 bytes


def count_tokens(notes: DataFrame) -> DataFrame:
    """The number of notes with each token, and under a null token the number of notes."""

    def count(batches: Batches) -> Iterator[pa.Table]:
        totals = _TOKEN_COUNTS.empty_table()
        for batch in batches:
            counts = pa.table(
                pc.value_counts(unjoin(batch["tokens"]).flatten()).flatten(), schema=_TOKEN_COUNTS
            )
            parts = [totals, counts, pa.table([[None], [len(batch)]], schema=_TOKEN_COUNTS)]
            totals = (
                pa.concat_tables(parts).group_by("token", use_threads=False).aggregate([("n_notes", "sum")])
            )
            totals = totals.rename_columns(_TOKEN_COUNTS.names)
        yield totals

    return (
        map_tables(notes.select("tokens"), count, _TOKEN_COUNTS)
        .groupBy("token")
        .agg(F.sum("n_notes").alias("n_notes"))
    )


def count_cooccurrences(
    notes: DataFrame, tokens: pa.Array, window: int, seed: int, partitions: int
) -> DataFrame:
    """One row for each stripe. Each task counts its own notes, and the shuffle adds up their stripes."""
    vocabulary = notes.sparkSession.sparkContext.broadcast(tokens)

    def count(batches: Batches) -> Iterator[pa.Table]:
        for offsets, token_ids, seeds in _chunks(
            batches, vocabulary.value, seed, _PAIRS_AT_ONCE // (ORDERINGS * window)
        ):
            for stripe, cells in count_pairs(offsets, token_ids, seeds, len(vocabulary.value), window):
                yield _as_row(stripe, cells)

    def add(batches: Batches) -> Iterator[pa.Table]:
        parts = (
            part
            for batch in batches
            for part in zip(batch["stripe"].to_pylist(), batch["cells"], strict=True)
        )
        for stripe, own_parts in groupby(parts, lambda part: part[0]):
            yield _as_row(stripe, add_cells(Cells.unpack(cells.as_buffer()) for _, cells in own_parts))

    partial = (
        map_tables(notes, count, _STRIPES).repartition(partitions, "stripe").sortWithinPartitions("stripe")
    )
    return map_tables(partial, add, _STRIPES)


def _chunks(batches: Batches, tokens: pa.Array, seed: int, size: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Gathers batches up to about `size` tokens: the larger a chunk, the fewer cells are shuffled."""
    held: list[tuple[np.ndarray, ...]] = []

    def release() -> tuple[np.ndarray, ...]:
        lengths, token_ids, seeds = map(np.concatenate, zip(*held, strict=True))
        held.clear()
        return offsets_of(lengths), token_ids, seeds

    for batch in batches:
        offsets, token_ids = look_up(unjoin(batch["tokens"]), tokens)
        held.append((np.diff(offsets), token_ids, hash_strings(batch["note_id"], seed)))
        if sum(len(part[1]) for part in held) >= size:
            yield release()
    if held:
        yield release()


def _as_row(stripe: int, cells: Cells) -> pa.Table:
    return pa.table([[stripe], [cells.pack()]], schema=_STRIPES)
