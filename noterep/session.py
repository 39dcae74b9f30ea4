"""The Spark session: the one that noterep is given, or else a local one."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from noterep.errors import InputError
from noterep.hadoop import add_jars
from noterep.jars import delta_jars, find_java
from noterep.locations import s3_environment
from noterep.threads import available_cores

_PARTITION_BYTES = 128 << 20
_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_DELTA = {
    "spark.sql.extensions": _EXTENSION,
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


def spark_session(settings: Mapping[str, Any] | None = None) -> SparkSession:
    """`settings` apply only to a session that is made here."""
    spark = _session(settings)
    # Executors' Python reads extracts and checkpoints itself. Unlike spark.executorEnv, this goes only with tasks.
    spark.sparkContext.environment.update(s3_environment())
    return spark


def _session(settings: Mapping[str, Any] | None) -> SparkSession:
    if running := SparkSession.getActiveSession() or SparkSession._instantiatedSession:
        if not str(running.conf.get("spark.sql.catalog.spark_catalog", None)).endswith("Catalog"):
            wanted = " and ".join(f"{key}={value}" for key, value in _DELTA.items())
            raise InputError(
                f"The running Spark session lacks Delta. Start it with Delta's jars and {wanted}."
            )
        return running
    given = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (settings or {}).items()
    }
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return _submitted_session(given)
    find_java()
    os.environ["PYSPARK_PYTHON"] = sys.executable
    conf = _DELTA | _local_settings(given.get("spark.master", "local").startswith("local")) | given
    spark = _start(conf)
    # Python's workers start while Java is busy loading classes for the first query.
    threading.Thread(target=spark.sparkContext.parallelize([], 1).count, daemon=True).start()
    return spark


@contextmanager
def with_settings(spark: SparkSession, settings: Mapping[str, Any]) -> Iterator[None]:
    """Leaves the session, which may be a notebook's, as it was found."""
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, str(value))
    try:
        yield
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def partitions_for(spark: SparkSession, size_in_bytes: float) -> int:
    """Whole waves of tasks, each of a size that fits in memory."""
    cores = spark.sparkContext.defaultParallelism
    return cores * max(1, -(-int(size_in_bytes) // (cores * _PARTITION_BYTES)))


def _local_settings(on_this_machine: bool) -> dict[str, str]:
    cores = available_cores()
    # The work is done in Python, so Java gets the smaller part of the memory.
    megabytes = min(max(psutil.virtual_memory().total // 6 >> 20, 1024), 2048 * cores)
    jars = [str(jar) for jar in delta_jars()]
    settings = {
        "spark.driver.memory": f"{megabytes}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC "
        f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if not on_this_machine:
        return settings | {"spark.jars": ",".join(jars)}
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return settings | {
        "spark.master": f"local[{cores}]",
        "spark.python.daemon.module": "noterep.worker_daemon",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": str(2 * cores),
    }


def _submitted_session(given: dict[str, str]) -> SparkSession:
    """Under spark-submit: keeps everything that it was told, and adds Delta where that left it out."""
    SparkContext._ensure_initialized()
    submitted = dict(SparkConf().getAll())
    conf = _DELTA | given | submitted
    if _EXTENSION not in conf["spark.sql.extensions"]:
        conf["spark.sql.extensions"] += f",{_EXTENSION}"
    if jars := add_jars(_EXTENSION, delta_jars):
        conf["spark.jars"] = ",".join(filter(None, [conf.get("spark.jars"), *jars]))
    if conf.get("spark.master", "local").startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        conf = {"spark.sql.shuffle.partitions": str(2 * available_cores())} | conf
    return _start(conf)


def _start(conf: Mapping[str, Any]) -> SparkSession:
    return SparkSession.builder.appName("noterep").config(map=dict(conf)).getOrCreate()
