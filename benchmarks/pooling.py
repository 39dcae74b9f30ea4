"""The point-in-time join and pooling on each engine, beside the two ways to write them in plain, warm Spark."""

import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.stat import Summarizer
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import noterep
from benchmarks.commands import ALL_NOTES
from benchmarks.harness import Comparison, Measurement, Options, hospital, measure
from noterep.commands.run import run as run_job
from noterep.core.arrays import to_matrix
from noterep.engine.dataset import Engine
from noterep.engine.local import LocalEngine
from noterep.engine.session import spark_session
from noterep.engine.spark import SparkEngine
from noterep.features.base import Representation
from noterep.features.vectors import vectors_of
from noterep.features.versions import load_model
from noterep.job import start_job
from noterep.timeline.join import Join
from noterep.warehouse.reader import Warehouse

NOTES = {"small": 10_000, "large": 100_000}


def run(options: Options) -> Iterator[Comparison]:
    spark = spark_session()
    for size in options.sizes:
        config = hospital(
            options,
            NOTES[size],
            settings=[*ALL_NOTES, "feature_sets.glove.iterations=1", "warehouse=pooling"],
        )
        shutil.rmtree(config.warehouse, ignore_errors=True)
        with start_job(config, "run") as job:
            run_job(job)
        warehouse = Warehouse(config.warehouse)
        model, lookback = load_model(warehouse, "glove", 1), config.cohort.lookback
        cohort, join = (
            warehouse.read("cohort", ["patient_id", "index_time"]),
            Join(warehouse, "given", lookback),
        )
        noterep.open(config.warehouse).register_views(spark)
        rows, notes = spark.table("cohort").select("patient_id", "index_time"), spark.table("note_tokens")
        described = f"{notes.count():,} notes, {rows.count():,} rows"

        engines = {"local": LocalEngine(), "Spark": SparkEngine(spark)}
        ours = {
            label: _time(partial(_pooled, each, join, cohort, model), 3) for label, each in engines.items()
        }
        seen = _seen_notes(rows, notes, lookback)
        for name, peer, repeats in (
            ("applyInPandas", _in_pandas, 3),
            ("explode, join, Summarizer", _with_summarizer, 1),
        ):
            theirs = _time(partial(_collected, peer(seen, model)), repeats)
            for label, timed in ours.items():
                remark = f"vectors agree to {np.abs(timed.result - theirs.result).max():.0e}"
                yield Comparison(f"pooling, {label}", described, timed, name, theirs, remark)
    spark.stop()


def _time(vectors: Callable[[], pa.Table], repeats: int) -> Measurement:
    return measure(lambda: to_matrix(vectors().sort_by("patient_id")["vector"].drop_null()), repeats=repeats)


def _pooled(engine: Engine, join: Join, cohort: pa.Table, model: Representation) -> pa.Table:
    return vectors_of(join, *join.sides(engine, cohort), model).collect()


def _collected(vectors: DataFrame) -> pa.Table:
    # A fresh plan each time, or Spark would use the last one's shuffle again.
    return SparkEngine(vectors.sparkSession).from_frame(vectors.select("patient_id", "vector")).collect()


def _seen_notes(rows: DataFrame, notes: DataFrame, lookback: timedelta) -> DataFrame:
    now = F.col("index_time")
    in_window = (F.col("available_time") <= now) & (F.col("note_time") > now - F.lit(lookback))
    return (
        notes.join(rows, "patient_id")
        .where(in_window)
        .select("patient_id", "index_time", "note_id", "tokens")
    )


def _in_pandas(seen: DataFrame, model: Representation) -> DataFrame:
    positions = {token: position for position, token in enumerate(model.tokens.to_pylist())}
    shipped = seen.sparkSession.sparkContext.broadcast((positions, model.concept_vectors()))

    def pool(key: tuple, notes: pd.DataFrame) -> pd.DataFrame:
        positions, vectors = shipped.value
        known = ([positions[token] for token in tokens if token in positions] for tokens in notes["tokens"])
        pooled = np.array(
            [(note.min(0), note.mean(0), note.max(0)) for note in (vectors[ids] for ids in known if ids)]
        )
        vector = (
            np.r_[pooled[:, 0].min(0), pooled[:, 1].mean(0), pooled[:, 2].max(0)] if len(pooled) else None
        )
        return pd.DataFrame({"patient_id": [key[0]], "vector": [vector]})

    return seen.groupBy("patient_id", "index_time").applyInPandas(
        pool, "patient_id string, vector array<float>"
    )


def _with_summarizer(seen: DataFrame, model: Representation) -> DataFrame:
    table = pd.DataFrame({"token": model.tokens.to_pylist(), "vector": model.concept_vectors().tolist()})
    vectors = seen.sparkSession.createDataFrame(table).withColumn("vector", array_to_vector(F.col("vector")))
    words = seen.withColumn("token", F.explode("tokens")).join(F.broadcast(vectors), "token")
    summary = Summarizer.metrics("min", "mean", "max").summary(F.col("vector"))
    notes = words.groupBy("patient_id", "index_time", "note_id").agg(summary.alias("note"))
    pooled = [
        vector_to_array(getattr(Summarizer, name)(F.col(f"note.{name}")), "float32")
        for name in ("min", "mean", "max")
    ]
    return notes.groupBy("patient_id", "index_time").agg(F.concat(*pooled).alias("vector"))
