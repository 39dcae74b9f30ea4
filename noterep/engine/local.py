"""The engine for what fits in memory: a thread for each core, in this process. It never spills and never plans."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Generic

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core import delta
from noterep.core.arrays import conform, offsets_of, slices
from noterep.core.threads import available_cores, map_in_threads
from noterep.engine.dataset import PARTITION, ROWS_AT_ONCE, Dataset, Engine, Kernel, Result, Tables, Value

Partition = Callable[[], Iterable[pa.Table]]
Source = list[Partition]


@dataclass(frozen=True)
class _Held(Generic[Value]):
    value: Value

    def release(self) -> None:
        """Does nothing, since threads use the caller's own value."""


class LocalEngine(Engine):
    def __init__(self) -> None:
        self.cores = available_cores()
        self._progress: tuple[int, int] | None = None

    def share(self, value: Value) -> _Held[Value]:
        return _Held(value)

    def read_delta(self, location: str, columns: Mapping[str, str], most_rows: int | None = None) -> Dataset:
        schema, _ = delta.scan(location, columns)
        return self.dataset_of([lambda: delta.scan(location, columns)[1]], schema)  # it stops with its reader

    def progress(self) -> tuple[int, int] | None:
        return self._progress

    def numbers(self, count: int, partitions: int) -> Source:
        return [[pa.table({"id": ids})].copy for ids in np.array_split(np.arange(count), partitions)]

    def shuffled(self, rows: Dataset, partitions: int, order: Sequence[str]) -> Source:
        pieces: list[list[pa.Table]] = [[] for _ in range(partitions)]
        for split in self._run(rows, lambda tables: [piece for table in tables for piece in _split(table)]):
            for number, piece in split:
                pieces[number].append(piece)
        return [partial(_in_order, own, order) for own in pieces]

    def selected(self, source: Source, columns: Sequence[str]) -> Source:
        return [
            partial(_through, lambda tables: (each.select(columns) for each in tables), own) for own in source
        ]

    def kept(self, rows: Dataset) -> Source:
        return [tables.copy for tables in self._run(rows, list)]

    def release(self, source: Source) -> None:
        source.clear()
        pa.default_memory_pool().release_unused()

    def collected(self, rows: Dataset) -> Iterable[pa.Table]:
        return chain.from_iterable(self._run(rows, list))

    def _run(self, rows: Dataset, consume: Callable[[Tables], Result]) -> list[Result]:
        tasks = [(kernel, partition) for source, kernel in rows.branches for partition in source]
        results: list[Result] = []
        pa.default_memory_pool().release_unused()  # what earlier steps freed, since NumPy cannot use Arrow's pool
        for result in map_in_threads(lambda task: consume(_through(*task)), tasks, ahead=len(tasks)):
            results.append(result)
            self._progress = len(results), len(tasks)
        self._progress = None
        return results


def _through(kernel: Kernel | None, partition: Partition) -> Tables:
    tables = iter(partition())
    return iter(kernel(tables)) if kernel else tables


def _split(rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Cuts a table into a piece for each partition that it has rows for."""
    numbers, rows = rows[PARTITION].to_numpy(), rows.drop_columns(PARTITION)
    # A slice is copied too, or a single row of it would keep all of its table in memory.
    if (np.diff(numbers) < 0).any() or rows.get_total_buffer_size() > 2 * rows.nbytes:
        rows = _taken(rows, np.argsort(numbers, kind="stable"))
    present, counts = np.unique(numbers, return_counts=True)
    for number, start, count in zip(present, offsets_of(counts), counts, strict=False):
        yield number, rows.slice(start, count)


def _in_order(pieces: list[pa.Table], order: Sequence[str]) -> Iterable[pa.Table]:
    if not pieces:
        return []
    rows = pa.concat_tables(pieces)
    if order:
        rows = _taken(rows, pc.sort_indices(rows, [(name, "ascending") for name in order]))
    return slices(rows, ROWS_AT_ONCE)


def _taken(rows: pa.Table, places: pa.Array | np.ndarray) -> pa.Table:
    """Puts rows in another order. Many of their columns are all null, and need not be moved."""
    filled = [name for name in rows.column_names if rows[name].null_count < len(rows)]
    return conform(rows.select(filled).take(places), rows.schema) if filled else rows
