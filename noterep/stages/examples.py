"""The GRU's examples, made on the executors."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.cohort import ccs
from noterep.representations.recurrent.examples import EXAMPLES, coded_examples
from noterep.stages.windows import map_windows


def with_diagnoses(rows: DataFrame, events: DataFrame) -> DataFrame:
    coded = F.struct("event_time", "date_only", "kind", "code_system", "code")
    diagnoses = events.where(F.col("kind") == "diagnosis").groupBy("patient_id")
    return rows.join(diagnoses.agg(F.collect_list(coded).alias("diagnoses")), "patient_id", "left")


def make_examples(
    rows: DataFrame, notes: DataFrame, tokens: pa.Array, max_notes: int, lookback: timedelta, partitions: int
) -> DataFrame:
    shipped = rows.sparkSession.sparkContext.broadcast(tokens)
    return map_windows(
        rows,
        notes,
        lookback,
        partitions,
        lambda windows: coded_examples(windows, shipped.value, max_notes),
        EXAMPLES,
    )


def count_categories(examples: DataFrame) -> tuple[int, np.ndarray]:
    """The training examples, and those with each category."""
    positions = F.explode(F.array_append("categories", -1)).alias("position")
    counts = np.zeros(len(ccs.names()) + 1, np.int64)
    for position, count in (
        examples.where(~F.col("validation")).select(positions).groupBy("position").count().collect()
    ):
        counts[position] = count
    return int(counts[-1]), counts[:-1]
