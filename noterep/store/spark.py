"""`FeatureSet.at` for a Spark DataFrame."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.arrays import TIME, with_columns
from noterep.cohort.requests import KEYS, read_keys
from noterep.representations.base import Representation
from noterep.stages import windows
from noterep.stages.arrow import Batches, arrow_schema, map_tables
from noterep.warehouse.frames import read_tokens, token_partitions
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import Version

_AS_GIVEN = [f"_given_{name}" for name in KEYS]


def vectors_at(
    cohort: DataFrame, warehouse: Warehouse, version: Version, model: Representation, run: int | None
) -> DataFrame:
    spark, timezone = cohort.sparkSession, warehouse.state.timezone
    cohort = cohort.drop("n_notes", "vector").withColumns(
        {given: F.col(name) for given, name in zip(_AS_GIVEN, KEYS, strict=True)}
    )
    asked = cohort.select(*_AS_GIVEN).distinct()

    def read(batches: Batches) -> Iterator[pa.Table]:
        for batch in batches:
            keys = read_keys(batch.columns, timezone)
            yield with_columns(pa.table(batch), **{name: keys[name] for name in KEYS})

    rows = map_tables(
        asked, read, pa.schema([*arrow_schema(asked), ("patient_id", pa.string()), ("index_time", TIME)])
    )
    notes = windows.of_patients_in(read_tokens(warehouse, spark, version.annotator, run), rows)
    vectors = windows.featurize(rows, notes, model, version.lookback, token_partitions(warehouse, spark))
    return cohort.join(vectors.drop(*KEYS), _AS_GIVEN, "left").drop(*_AS_GIVEN)
