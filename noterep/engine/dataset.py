"""The seam between the steps and whatever runs them.

A step builds a `Dataset` with kernels, which are plain functions on Arrow tables, and never asks which engine it has.
On Spark a kernel is pickled. So it must not hold the job, the warehouse or a dataset, and gets large values by `share`.
"""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import complete_groups, conform, sums_by, with_columns
from noterep.core.hashing import hash_strings
from noterep.core.threads import stop_if_abandoned

Item = TypeVar("Item")
Value = TypeVar("Value")
Result = TypeVar("Result")
Value_co = TypeVar("Value_co", covariant=True)
Tables = Iterator[pa.Table]
Kernel = Callable[[Tables], Iterable[pa.Table]]

PARTITION = "_partition"  # the column that tells a shuffle where each row goes
ROWS_AT_ONCE = 10_000  # of a shuffled partition, as in Spark's Arrow batches
LEAST_TASK_BYTES, MOST_TASK_BYTES = 2 << 20, 128 << 20


class Shared(Protocol, Generic[Value_co]):
    """A value that is sent to each worker once, however many tasks use it."""

    @property
    def value(self) -> Value_co: ...

    def release(self) -> None: ...


class Branch(NamedTuple):
    """Some partitions in the engine's own form, and the kernel that has yet to run on each."""

    source: Any
    kernel: Kernel | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows in partitions. Kernels that follow each other run in one task, and only when their rows are asked for."""

    engine: "Engine"
    schema: pa.Schema
    branches: tuple[Branch, ...]

    def map_partitions(self, kernel: Kernel, schema: pa.Schema) -> "Dataset":
        """Gives the kernel each partition's tables in order. A column that it leaves out of its results is null."""
        branches = (Branch(source, partial(_then, first, kernel, schema)) for source, first in self.branches)
        return Dataset(self.engine, schema, tuple(branches))

    def map(self, function: Callable[[pa.Table], pa.Table], schema: pa.Schema | None = None) -> "Dataset":
        """Replaces each table by the function's result, which by default has the same columns."""
        return self.map_partitions(partial(map, function), schema or self.schema)

    def map_by_key(
        self, key: str, kernel: Callable[[pa.Table], Iterable[pa.Table]], schema: pa.Schema, size: float
    ) -> "Dataset":
        """Gives the kernel all the rows of some keys at a time, sorted by key, which is text and never null.

        `size` is about how many bytes the rows take, and sets the number of partitions.
        """
        partitions = self.engine.partitions_for(size)
        shuffled = self.shuffle(lambda rows: hash_strings(rows[key]) % partitions, partitions, [key])
        return shuffled.map_groups(key, kernel, schema)

    def map_groups(
        self, key: str, kernel: Callable[[pa.Table], Iterable[pa.Table]], schema: pa.Schema
    ) -> "Dataset":
        """Does what `map_by_key` does, for rows that a shuffle has already brought together."""
        return self.map_partitions(
            lambda tables: (result for groups in complete_groups(tables, key) for result in kernel(groups)),
            schema,
        )

    def shuffle(
        self, partition_of: Callable[[pa.Table], np.ndarray], partitions: int, order: Sequence[str]
    ) -> "Dataset":
        """Moves each row to the partition that the function numbers, and sorts each partition by some columns."""
        numbered = self.map(
            lambda rows: with_columns(rows, **{PARTITION: partition_of(rows)}),
            self.schema.append(pa.field(PARTITION, pa.int32())),
        )
        return self.engine.dataset_of(self.engine.shuffled(numbered, partitions, order), self.schema)

    def filter(self, condition: pc.Expression) -> "Dataset":
        return self.map(lambda rows: rows.filter(condition))

    def select(self, columns: Sequence[str]) -> "Dataset":
        """Keeps some columns. Of rows that are kept in Spark, the others then never travel to Python."""
        schema = pa.schema(map(self.schema.field, columns))
        if any(branch.kernel for branch in self.branches):
            return self.map_partitions(iter, schema)
        selected = (Branch(self.engine.selected(source, columns)) for source, _ in self.branches)
        return Dataset(self.engine, schema, tuple(selected))

    def union(self, *others: "Dataset") -> "Dataset":
        """Puts datasets together. The result has every column that any of them has."""
        schema = pa.unify_schemas([each.schema for each in (self, *others)])
        alike = (
            each if each.schema == schema else each.map_partitions(iter, schema) for each in (self, *others)
        )
        return replace(
            self, schema=schema, branches=tuple(branch for each in alike for branch in each.branches)
        )

    def keep(self) -> "Dataset":
        """Holds the rows once they are computed, until `release` or the end of the job."""
        return self.engine.dataset_of(self.engine.kept(self), self.schema)

    def release(self) -> None:
        """Lets go of the rows of a dataset that `keep` gave."""
        self.engine.release(self.branches[0].source)

    def collect(self) -> pa.Table:
        """Brings all the rows to the driver."""
        return pa.concat_tables([self.schema.empty_table(), *self.engine.collected(self)])

    def count_by(self, *keys: str) -> list[dict[str, Any]]:
        """Counts the rows that have each combination of the keys' values, of which there must be few."""
        schema = pa.schema([*map(self.schema.field, keys), ("count", pa.int64())])
        counts = self.select(keys).map(
            lambda rows: sums_by(with_columns(rows, count=1), keys, "count"), schema
        )
        return sums_by(counts.collect(), keys, "count").to_pylist()

    def count(self) -> int:
        lengths = self.select(self.schema.names[:1]).map(
            lambda rows: pa.table({"count": [len(rows)]}), pa.schema({"count": pa.int64()})
        )
        return pc.sum(lengths.collect()["count"]).as_py() or 0


class Engine(ABC):
    """What a back end must do. Steps call the first few methods, and `Dataset` calls the rest."""

    cores: int  # how many tasks run at once

    def partitions_for(self, size: float) -> int:
        """Tells how many tasks to divide so many bytes among: whole waves of them, unless each would have little."""
        waves = math.ceil(size / (self.cores * MOST_TASK_BYTES))
        return max(1, min(self.cores * waves, math.ceil(size / LEAST_TASK_BYTES)))

    def map_items(
        self,
        items: Sequence[Item],
        kernel: Callable[[Item], Iterable[pa.Table]],
        schema: pa.Schema,
        tasks: int,
    ) -> Dataset:
        """Makes a dataset of what the kernel gives for each item, such as the rows of each file."""
        shared = self.share(items)
        return self._map_numbers(len(items), lambda number: kernel(shared.value[number]), schema, tasks)

    def from_table(self, table: pa.Table) -> Dataset:
        """Makes a dataset of rows that the driver has."""
        return self.map_items([table], lambda rows: [rows], table.schema, tasks=1)

    def run_each(
        self, function: Callable[[Value, Item], Result], common: Value, items: Sequence[Item], tasks: int
    ) -> list[Result]:
        """Gives `function(common, item)` for each item, in order."""
        shared = self.share((common, items))

        def run(number: int) -> list[pa.Table]:
            common, items = shared.value
            return [pa.table({"number": [number], "result": [pickle.dumps(function(common, items[number]))]})]

        try:
            schema = pa.schema({"number": pa.int64(), "result": pa.binary()})
            results = self._map_numbers(len(items), run, schema, tasks).collect().sort_by("number")
        finally:
            shared.release()
        return [pickle.loads(result) for result in results["result"].to_pylist()]

    def dataset_of(self, source: Any, schema: pa.Schema) -> Dataset:
        return Dataset(self, schema, (Branch(source),))

    def _map_numbers(
        self, count: int, kernel: Callable[[int], Iterable[pa.Table]], schema: pa.Schema, tasks: int
    ) -> Dataset:
        def run(tables: Tables) -> Tables:
            for table in tables:
                for number in table["id"].to_pylist():
                    yield from kernel(number)

        numbers = self.numbers(count, max(1, min(tasks, count)))
        return self.dataset_of(numbers, pa.schema({"id": pa.int64()})).map_partitions(run, schema)

    @abstractmethod
    def share(self, value: Value) -> Shared[Value]:
        """Makes a value that `pickle` can hold available to kernels, as the result's `value`."""

    @abstractmethod
    def read_delta(self, location: str, columns: Mapping[str, str], most_rows: int | None = None) -> Dataset:
        """Reads a Delta table that another program wrote. `columns` maps our names to its own."""

    @abstractmethod
    def progress(self) -> tuple[int, int] | None:
        """Tells how many of the current tasks have finished, and how many there are."""

    @abstractmethod
    def numbers(self, count: int, partitions: int) -> Any:
        """Gives a source whose column `id` counts from 0, in partitions of about equal size."""

    @abstractmethod
    def shuffled(self, rows: Dataset, partitions: int, order: Sequence[str]) -> Any:
        """Gives a source with each row in the partition that its `PARTITION` names, less that column."""

    @abstractmethod
    def selected(self, source: Any, columns: Sequence[str]) -> Any:
        """Gives the source with only these columns."""

    @abstractmethod
    def kept(self, rows: Dataset) -> Any:
        """Gives a source with the same partitions, which computes them only once."""

    @abstractmethod
    def release(self, source: Any) -> None:
        """Frees a source that `kept` gave."""

    @abstractmethod
    def collected(self, rows: Dataset) -> Iterable[pa.Table]:
        """Computes every partition, and gives its tables to the driver."""


def _then(first: Kernel | None, second: Kernel, schema: pa.Schema, tables: Tables) -> Tables:
    for table in second(iter(first(tables)) if first else tables):
        stop_if_abandoned()
        if len(table):
            yield conform(table, schema)
