"""Finding pairs and reading them, on the executors."""

import pickle
from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from noterep.adr.cases import Case, PairFinder
from noterep.adr.relevance import CASES_AT_ONCE, Reader, Reading
from noterep.adr.schemas import READINGS
from noterep.adr.worklist import Assessor, with_pairs
from noterep.stages.arrow import Batches, map_items, map_tables, to_arrow

_PAIRS = READINGS.append(pa.field("text", pa.string()))
_PAIRS_PER_TASK = 2000


def find_pairs(notes: DataFrame, finder: PairFinder) -> DataFrame:
    """Readings without answers, each with its note's `text`."""
    return map_tables(
        notes, lambda batches: (with_pairs(pa.table(batch), finder) for batch in batches), _PAIRS
    )


def assess(pairs: DataFrame, count: int, assessor: Assessor) -> DataFrame:
    """Few notes have a pair and each takes long, so they are first dealt out evenly."""
    context = pairs.sparkSession.sparkContext
    shipped, cores = context.broadcast(assessor), context.defaultParallelism

    def read(batches: Batches) -> Iterator[pa.Table]:
        for batch in batches:
            for start in range(0, len(batch), CASES_AT_ONCE):
                yield shipped.value.with_readings(pa.table(batch[start : start + CASES_AT_ONCE]))

    tasks = min(count, cores * -(-count // (cores * _PAIRS_PER_TASK)))
    return map_tables(pairs.repartition(tasks), read, READINGS)


def read_on_executors(
    spark: SparkSession, reader: Reader, batches: Sequence[Sequence[Case]]
) -> list[Reading]:
    shipped = spark.sparkContext.broadcast(reader)

    def read(cases: Sequence[Case]) -> list[pa.Table]:
        return [pa.table({"readings": [pickle.dumps(shipped.value.read(cases))]})]

    try:
        schema, tasks = pa.schema({"readings": pa.binary()}), spark.sparkContext.defaultParallelism
        results = to_arrow(map_items(spark, batches, read, schema, tasks))["readings"]
    finally:
        shipped.destroy()
    return [reading for result in results.to_pylist() for reading in pickle.loads(result)]
