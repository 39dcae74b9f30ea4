"""Which engine a job gets. It chooses once, when the first step asks, and loads Spark only if it chooses that."""

import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from noterep.core.errors import InputError
from noterep.core.progress import Reporter
from noterep.core.settings import JobSettings
from noterep.core.threads import available_memory
from noterep.engine.dataset import Engine
from noterep.engine.local import LocalEngine

if TYPE_CHECKING:
    from noterep.engine.spark import SparkEngine

_SHARE_OF_MEMORY = 0.5  # the rest is for the models, the tasks' own work, and errors in the estimate


class EngineChoice:
    def __init__(self, settings: JobSettings, progress: Reporter, cleanup: ExitStack) -> None:
        self._settings, self._progress, self._cleanup = settings, progress, cleanup
        self._expected_bytes, self._needs_spark = 0.0, False
        self._engine: Engine | None = None
        self.started_spark: SparkEngine | None = None

    @property
    def is_given_spark(self) -> bool:
        """Whether the config, `spark-submit` or a notebook has already settled on Spark."""
        settings = self._settings
        if settings.engine != "auto":
            return settings.engine == "spark"
        return (
            is_submitted() or "spark.master" in settings.spark or self._is_remote or bool(running_session())
        )

    def expect(self, size: float) -> None:
        """Announces that a step to come would hold about so many bytes in memory, if it ran in this process."""
        self._expected_bytes += size

    def require_spark(self, needed_by: str, *, classic: bool = False) -> None:
        """Announces a step that only Spark can run. One that is `classic` needs a SparkContext or the JVM."""
        if self._settings.engine == "local":
            raise InputError(f"{needed_by} needs Spark. Remove `engine: local` from the config.")
        if classic and self._is_remote:
            raise InputError(
                f"{needed_by} cannot run through Spark Connect. Submit this job with spark-submit."
            )
        self._needs_spark = True

    def engine(self) -> Engine:
        """Gives the job's engine."""
        if self._engine is None:
            is_large = self._expected_bytes > _SHARE_OF_MEMORY * available_memory()
            on_spark = (
                self.is_given_spark or self._needs_spark or (is_large and self._settings.engine == "auto")
            )
            self._engine = self._spark() if on_spark else LocalEngine()
            self._progress.watch = self._engine.progress
        return self._engine

    def spark(self, needed_by: str, *, classic: bool = False) -> "SparkEngine":
        """Gives Spark to a step that is Spark's by nature. It is then the job's engine too, unless that is chosen."""
        self.require_spark(needed_by, classic=classic)
        return self._spark()

    @property
    def _is_remote(self) -> bool:
        if session := running_session():
            return _is_connect(session)
        return "spark.remote" in self._settings.spark or "SPARK_REMOTE" in os.environ

    def _spark(self) -> "SparkEngine":
        if self.started_spark is None:
            with self._progress.step("Starting Spark"):
                from noterep.engine.session import spark_session

                engine = engine_on(spark_session(self._settings.spark))
                self.started_spark = self._cleanup.enter_context(engine)
        return self.started_spark


def engine_on(session: Any) -> "SparkEngine":
    """Gives the engine that runs on a Spark session of either kind."""
    from noterep.engine.connect import ConnectEngine
    from noterep.engine.spark import SparkEngine

    return ConnectEngine(session) if _is_connect(session) else SparkEngine(session)


def is_submitted() -> bool:
    """Tells whether `spark-submit` started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def running_session() -> Any:
    """Finds the Spark session that this process already has, if any, without importing Spark to ask."""
    for name, default in (("connect.session", "_default_session"), ("session", "_instantiatedSession")):
        module = sys.modules.get(f"pyspark.sql.{name}")
        if module and (
            session := module.SparkSession.getActiveSession() or getattr(module.SparkSession, default)
        ):
            return session
    return None


def _is_connect(session: Any) -> bool:
    return hasattr(type(session), "client") and not hasattr(session, "_jsparkSession")
