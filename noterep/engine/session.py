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

from noterep.core.errors import InputError, InternalError, storage_failure
from noterep.core.permissions import PRIVATE, using_umask
from noterep.core.threads import available_cores
from noterep.engine.choice import is_submitted, running_session
from noterep.engine.hadoop import add_jars
from noterep.engine.jars import delta_jars, find_java
from noterep.engine.privacy import guard_scratch

_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_DELTA = {
    "spark.sql.extensions": _EXTENSION,
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Java's messages may quote a row's values, as when a view's cast fails, and a failure reaches the job anyway.
_QUIET = {"spark.log.level": "FATAL", "spark.executor.syncLogLevel.enabled": "true"}


def spark_session(settings: Mapping[str, Any] | None = None) -> SparkSession:
    """Gives the session that this process has, or else starts one. `settings` apply only to one that is started."""
    if running := running_session():
        return running
    given = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (settings or {}).items()
    }
    if "spark.remote" in given or "SPARK_REMOTE" in os.environ:
        return _remote_session(given)
    if is_submitted():
        return _submitted_session(given)
    find_java()
    os.environ["PYSPARK_PYTHON"] = sys.executable
    conf = _DELTA | _local_settings(given.get("spark.master", "local").startswith("local")) | given
    spark = _start(conf)
    # Python's workers start while Java is busy loading classes for the first query.
    threading.Thread(target=spark.sparkContext.parallelize([], 1).count, daemon=True).start()
    return spark


def _remote_session(given: dict[str, str]) -> SparkSession:
    try:
        import pyspark.sql.connect.session  # noqa: F401
    except ImportError:
        raise InputError(
            "Spark Connect needs noterep's extra `connect`. In a checkout of noterep, run `pip install '.[connect]'`."
        ) from None
    with _starting():
        return SparkSession.builder.config(map=dict(given)).getOrCreate()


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
        return settings | _QUIET | {"spark.jars": ",".join(jars)}
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return settings | {
        "spark.master": f"local[{cores}]",
        "spark.python.daemon.module": "noterep.engine.daemon",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": str(2 * cores),
    }


def _submitted_session(given: dict[str, str]) -> SparkSession:
    """Starts the session under spark-submit. It keeps all that it was told, and adds Delta if that left it out."""
    SparkContext._ensure_initialized()
    submitted = dict(SparkConf().getAll())
    conf = _DELTA | _QUIET | given | submitted
    if _EXTENSION not in conf["spark.sql.extensions"]:
        conf["spark.sql.extensions"] += f",{_EXTENSION}"
    if jars := add_jars(_EXTENSION, delta_jars):
        conf["spark.jars"] = ",".join(filter(None, [conf.get("spark.jars"), *jars]))
    if conf.get("spark.master", "local").startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        conf = {"spark.sql.shuffle.partitions": str(2 * available_cores())} | conf
    return _start(conf)


def _start(conf: Mapping[str, Any]) -> SparkSession:
    with _starting():
        spark = SparkSession.builder.appName("noterep").config(map=dict(conf)).getOrCreate()
    guard_scratch(spark.sparkContext)
    return spark


@contextmanager
def _starting() -> Iterator[None]:
    """Gives a new Java a private umask, since it writes only scratch files, and tells why it failed to start."""
    try:
        with using_umask(PRIVATE):
            yield
    except Exception as error:  # it has seen no data yet
        raise storage_failure(error) or InternalError(f"Spark did not start: {error}") from None
