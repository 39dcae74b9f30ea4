"""The point-in-time join: one shuffle brings each patient's rows and notes together, and a kernel does the rest."""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.arrays import whole_groups
from noterep.cohort.windows import NOTE_COLUMNS, Windows
from noterep.representations import vectors
from noterep.representations.base import Representation
from noterep.stages.arrow import Batches, arrow_schema, map_tables
from noterep.tokens import SEPARATOR
from noterep.warehouse.frames import by_patient

SEEN_NOTES = pa.schema([("note_id", pa.string()), ("tokens", pa.string())])


def featurize(
    rows: DataFrame, notes: DataFrame, model: Representation, lookback: timedelta, partitions: int
) -> DataFrame:
    """Adds `n_notes` and `vector` to each row."""
    shipped = rows.sparkSession.sparkContext.broadcast(model)
    schema = pa.schema([*arrow_schema(rows), *vectors.vector_fields(model)])
    return map_windows(
        rows, notes, lookback, partitions, lambda windows: vectors.featurize(windows, shipped.value), schema
    )


def seen_notes(rows: DataFrame, notes: DataFrame, lookback: timedelta, partitions: int) -> DataFrame:
    return map_windows(rows, notes, lookback, partitions, lambda windows: [windows.seen_notes()], SEEN_NOTES)


def of_patients_in(notes: DataFrame, rows: DataFrame) -> DataFrame:
    """Drops other patients' notes before they are shuffled."""
    return notes.join(F.broadcast(rows.select("patient_id")), "patient_id", "left_semi")


def map_windows(
    rows: DataFrame,
    notes: DataFrame,
    lookback: timedelta,
    partitions: int,
    kernel: Callable[[Windows], Iterable[pa.Table]],
    schema: pa.Schema,
) -> DataFrame:
    row_columns = rows.columns

    def run(batches: Batches) -> Iterator[pa.Table]:
        for mixed in whole_groups(batches, "patient_id"):
            is_note = pc.field("note_id").is_valid()
            yield from kernel(
                Windows(
                    mixed.filter(~is_note).select(row_columns),
                    mixed.filter(is_note).select(NOTE_COLUMNS),
                    lookback,
                )
            )

    notes = notes.select(*NOTE_COLUMNS).withColumn("tokens", F.array_join("tokens", SEPARATOR))
    mixed = notes.unionByName(rows, allowMissingColumns=True)
    return map_tables(by_patient(mixed, partitions, "index_time"), run, schema)
