"""Tables and views of Spark's catalog that are sources."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from noterep.core.errors import InputError


def in_catalog(spark: SparkSession, name: str) -> bool:
    with _naming(name):
        return spark.catalog.tableExists(name)


def catalog_table(spark: SparkSession, name: str) -> DataFrame:
    with suppress(AnalysisException):  # a serverless cluster has nothing to refresh
        spark.catalog.refreshTable(name)  # a session remembers which files a table had
    with _naming(name):
        table = spark.table(name)
        _ = table.schema  # through Spark Connect, this is when the name is looked up
        return table


def contents_of(table: DataFrame) -> str:
    """Names a table's rows, in whatever order they come. A view has no version to ask for."""
    hashes = F.xxhash64(F.to_json(F.struct("*"), {"timeZone": "UTC"})).cast("decimal(38)")
    return "/".join(map(str, table.select(F.count("*"), F.sum(hashes)).collect()[0]))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException:
        raise InputError(
            f"{name}: Spark's catalog has no such table or view. Submit the job where it has, "
            "or name the catalog under `spark`."
        ) from None
