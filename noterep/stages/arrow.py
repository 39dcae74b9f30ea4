"""Arrow tables into, through and out of Spark, in the same way on Spark 3.5 and 4."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.conversion import PandasConversionMixin
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from noterep.arrays import conform, in_utc, to_bytes
from noterep.errors import without_data

Item = TypeVar("Item")
Batches = Iterator[pa.RecordBatch]

_ROWS_PER_SLICE = 500_000


def map_tables(
    frame: DataFrame, kernel: Callable[[Batches], Iterable[pa.Table]], schema: pa.Schema
) -> DataFrame:
    """Runs a kernel over each partition. It gets times in UTC, and its tables are conformed to the schema."""

    def run(batches: Iterable[pa.RecordBatch]) -> Batches:
        if gpus := assigned_gpus():
            os.environ["CUDA_VISIBLE_DEVICES"] = gpus
        with without_data():
            for table in kernel(map(in_utc, batches)):
                yield from filter(len, conform(table, schema).to_batches())

    return frame.mapInArrow(run, from_arrow_schema(schema))


def assigned_gpus() -> str:
    """Those that Spark gave the running task, as CUDA lists them."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return ",".join(gpus.addresses) if gpus else ""


def map_items(
    spark: SparkSession,
    items: Sequence[Item],
    kernel: Callable[[Item], Iterable[pa.Table]],
    schema: pa.Schema,
    tasks: int,
) -> DataFrame:
    shipped = spark.sparkContext.broadcast(items)

    def run(batches: Batches) -> Iterator[pa.Table]:
        for batch in batches:
            for position in batch["id"].to_pylist():
                yield from kernel(shipped.value[position])

    return map_tables(spark.range(len(items), numPartitions=max(1, min(tasks, len(items)))), run, schema)


def to_spark(spark: SparkSession, table: pa.Table) -> DataFrame:
    starts = range(0, len(table), _ROWS_PER_SLICE)
    return map_items(
        spark,
        [to_bytes(table[start : start + _ROWS_PER_SLICE]) for start in starts],
        _from_bytes,
        table.schema,
        len(starts),
    )


def to_arrow(frame: DataFrame) -> pa.Table:
    schema = arrow_schema(frame)
    collected = PandasConversionMixin._collect_as_arrow(frame)  # type: ignore[arg-type]  # Spark 3.5 has no `toArrow`
    batches = [pa.table(batch).cast(schema) for batch in collected]
    return pa.concat_tables([schema.empty_table(), *batches])


def arrow_schema(frame: DataFrame) -> pa.Schema:
    return pa.schema(field.with_nullable(True) for field in to_arrow_schema(frame.schema))


def _from_bytes(data: bytes) -> list[pa.Table]:
    return [pa.ipc.open_stream(data).read_all()]
