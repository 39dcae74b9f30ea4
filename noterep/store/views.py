"""`Store.register_views`: what the pandas calls give, as Spark DataFrames."""

from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from noterep.sources.answers import KEY
from noterep.tokens import FLAGS
from noterep.warehouse.frames import quoted, read_frame, read_versions
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, GIVEN, PUBLIC_COLUMNS, RUN, SCHEMAS, version_table


def current_frames(warehouse: Warehouse, spark: SparkSession) -> Iterator[tuple[str, DataFrame]]:
    for table in PUBLIC_COLUMNS:
        labels = warehouse.state.cohort.labels if table == "cohort" and warehouse.state.cohort else []
        yield table, _current(warehouse, spark, table).select(*map(quoted, PUBLIC_COLUMNS[table] + labels))
    for name, stored in warehouse.state.feature_sets.items():
        features, latest = (version_table(name, stored.promoted, table) for table in ("features", "latest"))
        if warehouse.has(features):
            yield f"{name}_features", read_frame(warehouse, spark, features).drop(RUN, BUCKET)
        if refreshed := stored.versions[stored.promoted].refreshed:
            rows = _of_last_run(read_frame(warehouse, spark, latest), "patient_id").dropna(subset="n_notes")
            as_of = F.lit(refreshed.as_of).alias("index_time")
            yield f"{name}_latest", rows.select("patient_id", as_of, "n_notes", "vector")


def _current(warehouse: Warehouse, spark: SparkSession, table: str) -> DataFrame:
    if table == "answers":
        return _of_last_run(read_frame(warehouse, spark, table), *KEY)
    if "version" not in SCHEMAS[table].names:
        return read_frame(warehouse, spark, table)
    rows = read_versions(warehouse, spark, table).where(F.col("replaced_at").isNull())
    if table == "notes":
        return rows.where(~F.col("deleted"))
    if "annotator" in rows.columns:
        rows = rows.where(F.col("annotator").isin(warehouse.state.annotator or GIVEN, GIVEN))
    if table == "mentions" and "mentions" in warehouse.state.sources:
        return rows.unionByName(_given_mentions(warehouse, spark), allowMissingColumns=True)
    return rows


def _of_last_run(rows: DataFrame, *key: str) -> DataFrame:
    return rows.withColumn("last", F.max(RUN).over(Window.partitionBy(*key))).where(
        F.col(RUN) == F.col("last")
    )


def _given_mentions(warehouse: Warehouse, spark: SparkSession) -> DataFrame:
    """In SQL, unlike `split_tokens`, so that a query's filters reach the files."""
    notes = _current(warehouse, spark, "note_tokens").where(F.col("annotator") == GIVEN)
    return notes.withColumn("token", F.explode("tokens")).withColumns(
        {"concept_id": F.regexp_replace("token", f"(:({'|'.join(FLAGS)}))+$", "")}
        | {flag: F.col("token").contains(f":{flag}") for flag in FLAGS}
    )
