"""The calls that give Spark DataFrames: the SQL views, and `at` for rows that are in Spark.

A view is made of Spark's own operators, so that a query's filters and columns reach the files, and so that
the executors need no noterep to read it.
"""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.tokens import FLAGS
from noterep.engine.choice import engine_on
from noterep.engine.spark import SparkEngine, quoted
from noterep.features.base import Representation, width_of
from noterep.features.latest import current_vectors, refreshed_as_of
from noterep.features.vectors import vectors_of
from noterep.features.versions import features_table, version_table
from noterep.ingest.merges import Merges
from noterep.public_tables import public_tables
from noterep.timeline.join import Join
from noterep.timeline.rows import COHORT, KEYS, read_keys
from noterep.warehouse.migration import is_outdated
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.tables import BUCKET, RUN

_AS_GIVEN = [f"_given_{name}" for name in KEYS]


def vectors_at(cohort: DataFrame, join: Join, model: Representation) -> DataFrame:
    """Adds `n_notes` and `vector`. It is all one query, so that `current_timestamp()` is one time throughout."""
    engine, timezone = engine_on(cohort.sparkSession), join.warehouse.state.timezone
    cohort = cohort.drop("n_notes", "vector").withColumns(
        {given: F.col(name) for given, name in zip(_AS_GIVEN, KEYS, strict=True)}
    )

    merges = Merges.stored(join.warehouse)

    def with_keys(asked: pa.Table) -> pa.Table:
        keys = read_keys(asked.columns, timezone)
        return with_columns(
            asked, patient_id=merges.follow(keys["patient_id"]), index_time=keys["index_time"]
        )

    asked = engine.from_frame(cohort.select(*_AS_GIVEN).distinct())
    rows = asked.map(with_keys, pa.schema([*asked.schema, *map(COHORT.schema.field, KEYS)]))
    patients = F.broadcast(engine.to_frame(rows).select("patient_id"))
    notes = engine.from_frame(engine.to_frame(join.notes(engine)).join(patients, "patient_id", "left_semi"))
    vectors = engine.to_frame(vectors_of(join, rows, notes, model))
    return cohort.join(vectors.drop(*KEYS), _AS_GIVEN, "left").drop(*_AS_GIVEN)


def with_ml_features(rows: DataFrame, model: Representation) -> DataFrame:
    """Adds `features`: `vector` in Spark ML's own type, which has no nulls, so that a row without notes gets zeros."""
    from pyspark.ml.functions import array_to_vector
    from pyspark.ml.linalg import SparseVector, VectorUDT

    width = width_of(model)
    if not model.sparse:
        zeros = F.array_repeat(F.lit(0.0).cast("float"), width)
        return rows.withColumn("features", array_to_vector(F.coalesce("vector", zeros)))
    to_sparse = F.udf(
        lambda indices, values: SparseVector(width, indices or [], values or []), VectorUDT(), useArrow=False
    )
    return rows.withColumn("features", to_sparse("vector.indices", "vector.values"))


def current_frames(warehouse: Warehouse, engine: SparkEngine) -> Iterator[tuple[str, DataFrame]]:
    """Gives each view's name and rows."""
    state = warehouse.state
    if state.erasure:
        raise InputError(
            "An erasure is under way or was cut short. Wait for it, or run `noterep erase` again."
        )
    for name, public in public_tables(state).items():
        if public.made_by and len(made := public.made_by(warehouse)):
            rows = engine.session.createDataFrame(
                list(zip(*made.to_pydict().values(), strict=True)),
                from_arrow_schema(made.schema),
                verifySchema=False,
            )
        else:
            rows = _selected(warehouse, engine, public.current)
        if public.given_tokens:
            tokens = _selected(warehouse, engine, public.given_tokens).withColumn(
                "token", F.explode("tokens")
            )
            parts = {flag: F.col("token").contains(f":{flag}") for flag in FLAGS}
            given = tokens.withColumns(
                parts | {"concept_id": F.regexp_replace("token", f":({'|'.join(FLAGS)})", "")}
            )
            rows = rows.unionByName(given, allowMissingColumns=True)
        yield name, rows.select(*map(quoted, public.columns))
    for name, stored in state.feature_sets.items():
        for cohort in state.cohorts:
            if warehouse.has(features := features_table(name, stored.promoted, cohort)):
                yield (
                    f"{name}_{features.rpartition('/')[2]}",
                    _published(warehouse, engine, features).drop(RUN, BUCKET),
                )
        if as_of := refreshed_as_of(state, name, stored.promoted):
            rows = _selected(
                warehouse, engine, current_vectors(version_table(name, stored.promoted, "latest"))
            )
            yield (
                f"{name}_latest",
                rows.select("patient_id", F.lit(as_of).alias("index_time"), "n_notes", "vector"),
            )


def _selected(warehouse: Warehouse, engine: SparkEngine, selection: Selection) -> DataFrame:
    rows = _published(warehouse, engine, selection.table)
    for name, values in selection.allowed.items():
        rows = rows.where(F.col(name).isin(*values))
    if selection.unless_in and warehouse.has(selection.unless_in):
        rows = rows.join(
            _published(warehouse, engine, selection.unless_in).select("version"), "version", "left_anti"
        )
    if selection.last_run_by:
        last = F.max(RUN).over(Window.partitionBy(*selection.last_run_by))
        rows = rows.withColumn("last", last).where(F.col(RUN) == F.col("last"))
    return rows.dropna(subset=selection.required) if selection.required else rows


def _published(warehouse: Warehouse, engine: SparkEngine, table: str) -> DataFrame:
    """Reads the files that Delta's log lists, which the driver has read already, so the session needs no Delta."""
    spark, schema = engine.session, from_arrow_schema(warehouse.schema(table))
    if is_outdated(warehouse.state, table):
        return engine.to_frame(warehouse.scan(engine, table, schema.names))
    if not (files := warehouse.data_files(table)):
        return spark.range(0).select(
            *(F.lit(None).cast(field.dataType).alias(field.name) for field in schema)
        )
    root, runs = engine.reach(warehouse.location), warehouse.state.tables[table]
    paths = (
        re.sub(r"([\[\]{}*?\\])", r"\\\1", root + file.removeprefix(warehouse.location)) for file in files
    )
    return spark.read.schema(schema).parquet(*paths).where(F.col(RUN).between(runs.since, runs.until))
