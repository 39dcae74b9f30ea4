"""Any rows' vectors, computed on the executors."""

import pyarrow as pa
from pyspark.sql import DataFrame

from noterep.pipeline.job import Job
from noterep.representations.base import Representation
from noterep.stages import windows
from noterep.stages.arrow import to_spark
from noterep.warehouse.frames import read_tokens, token_partitions
from noterep.warehouse.state import Version


def vectors_in_spark(job: Job, version: Version, model: Representation, rows: pa.Table) -> DataFrame:
    spark, warehouse = job.spark, job.warehouse
    frame = to_spark(spark, rows)
    notes = windows.of_patients_in(read_tokens(warehouse, spark, version.annotator), frame)
    return windows.featurize(frame, notes, model, version.lookback, token_partitions(warehouse, spark))
