"""The warehouse's tables as Spark DataFrames."""

import re
from functools import cache
from itertools import count
from typing import Any

from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from noterep.errors import InputError
from noterep.hadoop import reach
from noterep.session import partitions_for, with_settings
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, BUCKETS, GIVEN, RUN, SCHEMAS, table_properties
from noterep.warehouse.writer import row_group_bytes

_TOKEN_COMPRESSION = 5
_SPARKS_SEED = 42
_WRITE_SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.compression.codec": "zstd",
    "spark.databricks.delta.writeChecksumFile.enabled": "false",  # it costs each commit a read of the log
    "parquet.dictionary.page.size": 8 << 20,
    "parquet.page.size.row.check.min": 2,
    "parquet.compression.codec.zstd.level": 1,
}


def bucket() -> Column:
    return (F.crc32(F.coalesce("patient_id", F.lit("")).cast("binary")) % BUCKETS).cast("int")


def read_frame(warehouse: Warehouse, spark: SparkSession, table: str, after_run: int = 0) -> DataFrame:
    """The published rows, from the files that Delta's log lists.

    The driver has read that log already, and Spark would spend several jobs on reading it again.
    """
    if warehouse.state.erasure:
        raise InputError(
            "An erasure is under way or was cut short. Wait for it, or run `noterep erase` again."
        )
    schema = from_arrow_schema(warehouse.schema(table))
    if not (files := warehouse.data_files(table, after_run)):
        return spark.range(0).select(
            *(F.lit(None).cast(field.dataType).alias(field.name) for field in schema)
        )
    root, runs = reach(spark, warehouse.location), warehouse.state.tables[table]
    return (
        spark.read.schema(schema)
        .parquet(*(_escape_glob(root + file.removeprefix(warehouse.location)) for file in files))
        .where(F.col(RUN).between(max(runs.since, after_run + 1), runs.until))
    )


def _escape_glob(path: str) -> str:
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)


def read_versions(warehouse: Warehouse, spark: SparkSession, table: str, run: int | None = None) -> DataFrame:
    """A table of note versions, each with the time at which it was replaced, if it was."""
    versions = read_frame(warehouse, spark, table)
    if not warehouse.has("replacements"):
        return versions.withColumn("replaced_at", F.lit(None).cast("timestamp"))
    ends = read_frame(warehouse, spark, "replacements")
    ends = ends if run is None else ends.where(F.col(RUN) <= run)
    return versions.join(
        ends.groupBy("version").agg(F.min("replaced_at").alias("replaced_at")), "version", "left"
    )


def read_tokens(
    warehouse: Warehouse, spark: SparkSession, annotator: str, run: int | None = None
) -> DataFrame:
    """One annotator's `note_tokens`, of the notes that were stored by `run`."""
    notes = read_versions(warehouse, spark, "note_tokens", run).where(
        F.col("annotator").isin(annotator, GIVEN)
    )
    return notes if run is None else notes.where(F.col("ingested") <= run)


def token_partitions(warehouse: Warehouse, spark: SparkSession) -> int:
    return partitions_for(spark, _TOKEN_COMPRESSION * sum(warehouse.data_files("note_tokens").values()))


def read_foreign(spark: SparkSession, location: str, columns: dict[str, str]) -> DataFrame:
    """A Delta table that is a source, under our column names."""
    return (
        spark.read.format("delta")
        .load(reach(spark, location))
        .select(*(F.col(quoted(theirs)).alias(ours) for ours, theirs in columns.items()))
    )


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def shaped(frame: DataFrame, table: str) -> DataFrame:
    return frame.select(*SCHEMAS[table].names)


def by_patient(frame: DataFrame, partitions: int, *then_by: str) -> DataFrame:
    """Gives each partition, and so each file, a range of buckets in order: a patient is then in one row group.

    `repartitionByRange` would compute the frame twice, to sample it.
    """
    partitions = min(partitions, BUCKETS)
    keys = F.expr(f"array({','.join(map(str, _partition_keys(partitions)))})")
    return frame.repartition(
        partitions, keys[(bucket() * partitions / BUCKETS).cast("int")]
    ).sortWithinPartitions(bucket(), "patient_id", *then_by)


@cache
def _partition_keys(partitions: int) -> list[int]:
    """For each partition, a number that Spark's hash partitioning sends there."""
    java: Any = SparkContext._jvm
    hash_int = java.org.apache.spark.unsafe.hash.Murmur3_x86_32(_SPARKS_SEED).hashInt
    keys: dict[int, int] = {}
    for key in count():
        keys.setdefault(hash_int(key) % partitions, key)
        if len(keys) == partitions:
            break
    return [keys[partition] for partition in range(partitions)]


def write_frame(frame: DataFrame, location: str, table: str, run: int, *, create: bool) -> None:
    spark = frame.sparkSession
    frame = frame.withColumn(RUN, F.lit(run).cast("long"))
    if "patient_id" in frame.columns:
        frame = frame.withColumn(BUCKET, bucket())
    writer = frame.write.format("delta")
    if create:
        for key, value in table_properties(frame.columns).items():
            writer = writer.option(key, value)
        writer = writer.mode("overwrite").option("overwriteSchema", "true")
    else:
        writer = writer.mode("append").option("mergeSchema", "true")
    with with_settings(spark, _WRITE_SETTINGS | {"parquet.block.size": row_group_bytes(frame.columns)}):
        writer.save(f"{reach(spark, location)}/{table}")
