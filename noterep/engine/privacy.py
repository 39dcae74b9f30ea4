"""Keeps patient data in Spark's scratch files and logs from other users, whoever started the session."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from py4j.protocol import Py4JError
from pyspark import SparkContext

from noterep.core.scratch import adopt_folders


def guard_scratch(context: SparkContext) -> None:
    """Makes the driver's scratch folders private, and has the next job sweep them if Java is killed.

    It asks Spark where they are, since many settings bear on that, and a running Java no longer takes some of them.
    """
    # A managed platform may hide its Java, or run it as another user. The folders are then its own to guard.
    with suppress(Py4JError, psutil.Error, PermissionError, FileNotFoundError):
        java: Any = context._jvm
        utils = getattr(
            getattr(java.org.apache.spark.util, "Utils$"), "MODULE$"
        )  # as Scala compiles an object
        spark = context._jsc.sc()
        blocks = spark.env().blockManager().diskBlockManager().localDirs()
        folders = [Path(folder.getAbsolutePath()) for folder in blocks]
        # Broadcasts pass through these. Under YARN they are the node manager's, and have other names.
        roots = map(Path, utils.getOrCreateLocalRootDirs(spark.conf()))
        folders += [root for root in roots if re.fullmatch(r"spark-[0-9a-f-]{36}", root.name)]
        process = psutil.Process(int(utils.getProcessName().partition("@")[0]))
        if process.name() == "java":
            adopt_folders(folders, process.pid)


@contextmanager
def quoting_no_values() -> Iterator[None]:
    """Keeps PySpark from logging a failed query's message, which quotes the value that it failed on."""
    loggers = []
    with suppress(ImportError):  # Spark 3.5 logs none
        from pyspark.logger import PySparkLogger

        loggers = [PySparkLogger.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")]
    before = [logger.disabled for logger in loggers]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger, was_disabled in zip(loggers, before, strict=True):
            logger.disabled = was_disabled
