"""Any rows' vectors, computed where that is sooner done."""

from typing import TYPE_CHECKING

import pyarrow as pa

from noterep.pipeline.job import Job
from noterep.warehouse.patients import vectors_on_driver

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Up to so many, the driver alone is done before Spark has shuffled their notes.
MOST_ROWS_ON_DRIVER = 50_000


def vectors_of(job: Job, name: str, number: int, rows: pa.Table) -> "pa.Table | DataFrame":
    """The rows, with the `n_notes` and `vector` that this version of a feature set gives them."""
    warehouse, model = job.warehouse, job.model(name, number)
    version = warehouse.state.version_of(name, number)
    if len(rows) <= MOST_ROWS_ON_DRIVER:
        return vectors_on_driver(warehouse, rows, version, model)
    from noterep.stages import windows
    from noterep.stages.arrow import to_spark
    from noterep.warehouse.frames import read_tokens, token_partitions

    spark = job.spark
    frame = to_spark(spark, rows)
    notes = windows.of_patients_in(read_tokens(warehouse, spark, version.annotator), frame)
    return windows.featurize(frame, notes, model, version.lookback, token_partitions(warehouse, spark))
