"""Spark through Spark Connect, where the client has DataFrames and nothing else: no context, broadcast or JVM."""

import os
import pickle
import uuid
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Generic

import pyarrow as pa
from pyspark import SparkContext, SparkFiles, cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from noterep.core.errors import InternalError
from noterep.core.locations import for_hadoop, s3_environment
from noterep.core.permissions import current_umask
from noterep.core.scratch import scratch_folder
from noterep.engine.dataset import Kernel, Shared, Value
from noterep.engine.spark import SparkEngine, run_task


class _Artifact(Generic[Value]):
    """A pickled value in a file of the session, which each executor fetches once."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def value(self) -> Value:
        return _load(self._name)

    def release(self) -> None:
        """Does nothing, since Spark removes a session's files only when it ends."""


class ConnectEngine(SparkEngine):
    runs_here = tasks_get_gpus = False

    @property
    def context(self) -> SparkContext:
        raise InternalError(
            "Spark Connect has no SparkContext. Ask for one by `require_spark(classic=True)`."
        )

    @cached_property
    def cores(self) -> int:  # type: ignore[override]
        # A range that is told no number of partitions gets the cluster's default parallelism.
        return self.session.range(1 << 16).select(F.spark_partition_id()).distinct().count()

    def reach(self, location: str) -> str:
        return for_hadoop(location)  # the server's own settings say how it reaches a store

    def share(self, value: Value) -> Shared[Value]:
        name = f"noterep-{uuid.uuid4().hex}"
        with scratch_folder() as folder:
            with Path(folder, name).open("wb") as file:
                cloudpickle.dump(value, file)
            self.session.addArtifacts(str(Path(folder, name)), file=True)
        return _Artifact(name)

    def progress(self) -> None:
        return None

    def _guard_scratch(self) -> None:
        """Does nothing, since the scratch files are the server's."""

    def _batches(self, frame: DataFrame) -> Iterable[pa.RecordBatch]:
        return frame.toArrow().to_batches()

    def _delta_frame(self, location: str) -> DataFrame:
        return self.session.read.format("delta").load(self.reach(location))

    def _task(self, kernel: Kernel) -> Any:
        # A plan is limited in size and shown in the server's UI, so ids and keys stay out of it.
        return partial(_run_shared, self.share((kernel, current_umask(), s3_environment())))


def _run_shared(task: Shared[Any], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    kernel, umask, environment = task.value
    os.environ.update(environment)
    return run_task(kernel, umask, batches)


@lru_cache(maxsize=4)  # a task has a kernel, its items, and a model or two
def _load(name: str) -> Any:
    with Path(SparkFiles.get(name)).open("rb") as file:
        return pickle.load(file)
