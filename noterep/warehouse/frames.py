"""The warehouse's tables as Spark DataFrames."""

import re

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from noterep.session import partitions_for, with_settings
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, BUCKETS, GIVEN, RUN, SCHEMAS, table_properties

_TOKEN_COMPRESSION = 5
_WRITE_SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.compression.codec": "zstd",
    "spark.databricks.delta.writeChecksumFile.enabled": "false",  # it costs each commit a read of the log
    # Small row groups, so that reading one patient reads little else.
    "parquet.block.size": 16 << 20,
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
    schema = from_arrow_schema(warehouse.dataset(table).schema)
    if not (files := warehouse.data_files(table, after_run)):
        return spark.range(0).select(
            *(F.lit(None).cast(field.dataType).alias(field.name) for field in schema)
        )
    runs = warehouse.state.tables[table]
    return (
        spark.read.schema(schema)
        .parquet(*map(_escape_glob, files))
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
    quoted = {ours: theirs.replace("`", "``") for ours, theirs in columns.items()}
    return (
        spark.read.format("delta")
        .load(location)
        .select(*(F.col(f"`{quoted[ours]}`").alias(ours) for ours in quoted))
    )


def shaped(frame: DataFrame, table: str) -> DataFrame:
    return frame.select(*SCHEMAS[table].names)


def by_patient(frame: DataFrame, files: int) -> DataFrame:
    """Gives each file a range of buckets. It reads the frame twice."""
    return frame.repartitionByRange(files, bucket()).sortWithinPartitions(bucket(), "patient_id")


def write_frame(frame: DataFrame, path: str, run: int, *, create: bool) -> None:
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
    with with_settings(frame.sparkSession, _WRITE_SETTINGS):
        writer.save(path)
