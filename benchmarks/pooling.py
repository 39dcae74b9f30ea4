"""The point-in-time join and pooling, beside the two ways to write them in plain Spark, on a warm session."""

import shutil
from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from noterep.stages import windows
from noterep.warehouse.frames import read_frame, read_tokens, token_partitions
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.stat import Summarizer
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.commands import ALL_NOTES
from benchmarks.harness import Comparison, Measurement, Options, hospital, measure
from noterep.commands.run import run as run_job
from noterep.core.arrays import to_matrix
from noterep.engine.session import spark_session
from noterep.engine.spark import to_arrow
from noterep.features.base import Representation
from noterep.features.versions import load_model
from noterep.job import start_job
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
        rows = read_frame(warehouse, spark, "cohort").select("patient_id", "index_time")
        notes = read_tokens(warehouse, spark, "given")
        described = f"{notes.count():,} notes, {rows.count():,} rows"

        ours = _time(
            windows.featurize(rows, notes, model, lookback, token_partitions(warehouse, spark)), repeats=3
        )
        seen = _seen_notes(rows, notes, lookback)
        for name, peer, repeats in (
            ("applyInPandas", _in_pandas, 3),
            ("explode, join, Summarizer", _with_summarizer, 1),
        ):
            theirs = _time(peer(seen, model), repeats)
            gap = np.abs(ours.result - theirs.result).max()
            yield Comparison("pooling", described, ours, name, theirs, f"vectors agree to {gap:.0e}")
    spark.stop()


def _time(vectors: DataFrame, repeats: int) -> Measurement:
    def collect() -> np.ndarray:
        # A fresh plan each time, or Spark would use the last one's shuffle again.
        return to_matrix(
            to_arrow(vectors.select("patient_id", "vector")).sort_by("patient_id")["vector"].drop_null()
        )

    return measure(collect, repeats=repeats)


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
    vectors = seen.sparkSession.createDataFrame(table).withColumn("vector", array_to_vector("vector"))
    words = seen.withColumn("token", F.explode("tokens")).join(F.broadcast(vectors), "token")
    summary = Summarizer.metrics("min", "mean", "max").summary(F.col("vector"))
    notes = words.groupBy("patient_id", "index_time", "note_id").agg(summary.alias("note"))
    pooled = [
        vector_to_array(getattr(Summarizer, name)(F.col(f"note.{name}")), "float32")
        for name in ("min", "mean", "max")
    ]
    return notes.groupBy("patient_id", "index_time").agg(F.concat(*pooled).alias("vector"))
