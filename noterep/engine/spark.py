"""The engine for everything large. Spark schedules and shuffles, and the kernels run in `mapInArrow`.

It is the same on Spark 3.5 and 4. `connect.py` has the little that differs for a session of Spark Connect.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial, reduce
from itertools import count
from typing import Any, Generic

import pyarrow as pa
from pyspark import Broadcast, SparkContext, TaskContext
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.conversion import PandasConversionMixin
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from noterep.core.arrays import in_utc
from noterep.core.errors import InputError, reported_to_driver
from noterep.core.locations import for_hadoop, local_path, s3_environment
from noterep.core.permissions import current_umask, using_umask
from noterep.engine.dataset import PARTITION, Dataset, Engine, Kernel, Shared, Value
from noterep.engine.hadoop import is_local, reach
from noterep.engine.privacy import guard_scratch, quoting_no_values

_SPARKS_SEED = 42
_SETTINGS = {
    # Delta's default of 50 tasks to read a log makes every action on a small cluster several times slower.
    "spark.databricks.delta.snapshotPartitions": "4",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # A row may be a whole note, and the default of 10,000 at once overflows Spark's default heap of 1 GB.
    "spark.sql.inMemoryColumnarStorage.batchSize": "256",
}


class _Broadcast(Generic[Value]):
    def __init__(self, broadcast: Broadcast) -> None:
        self._broadcast, self._is_released = broadcast, False

    @property
    def value(self) -> Value:
        return self._broadcast.value

    def release(self) -> None:
        if not self._is_released:
            self._is_released = True
            self._broadcast.destroy()


class SparkEngine(Engine):
    """As a context manager it tunes the session, and on leaving frees what it kept and puts the settings back."""

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._cleanup = ExitStack()

    def __enter__(self) -> "SparkEngine":
        self._guard_scratch()
        self._cleanup.enter_context(quoting_no_values())
        conf = self.session.conf
        for key, value in _SETTINGS.items():
            with suppress(PySparkException):  # a managed cluster may refuse a setting, and these only tune
                before = conf.get(key, None)
                conf.set(key, value)
                self._cleanup.callback(
                    partial(conf.unset, key) if before is None else partial(conf.set, key, before)
                )
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def context(self) -> SparkContext:
        context = self.session.sparkContext
        # Executors' Python opens the files itself. Unlike spark.executorEnv, this goes only with tasks.
        context.environment.update(s3_environment())
        return context

    @property
    def cores(self) -> int:  # type: ignore[override]
        return self.context.defaultParallelism  # it grows as executors join

    @property
    def runs_here(self) -> bool:
        """Whether the tasks run on the driver's own machine."""
        return is_local(self.context)

    @property
    def tasks_get_gpus(self) -> bool:
        return float(self.context.getConf().get("spark.task.resource.gpu.amount") or 0) > 0

    def require_shared(self, location: str) -> None:
        """Stops the job if the executors do not see a folder. They would write to their own disks, and say nothing."""
        if not (folder := local_path(location)) or self.runs_here:
            return
        with tempfile.NamedTemporaryFile(dir=folder, prefix="_shared-") as marker:
            seen = self.run_each(
                lambda path, _: os.access(path, os.F_OK), marker.name, range(self.cores), self.cores
            )
        if not all(seen):
            raise InputError(
                f"The executors do not see the folder {folder}. On a cluster, keep the warehouse on S3, "
                "or in a folder that every machine mounts at the same path. If they run as another user, "
                "share it with a group that both are in (chmod 2770)."
            )

    def reach(self, location: str) -> str:
        """Lets Spark's own readers open a location, and gives it as they spell it."""
        reach(self.context, location)
        return for_hadoop(location)

    def from_frame(self, frame: DataFrame) -> Dataset:
        return self.dataset_of(
            frame, pa.schema(field.with_nullable(True) for field in to_arrow_schema(frame.schema))
        )

    def to_frame(self, rows: Dataset) -> DataFrame:
        schema = from_arrow_schema(rows.schema)
        frames = (
            source.mapInArrow(self._task(kernel), schema) if kernel else source
            for source, kernel in rows.branches
        )
        return reduce(lambda some, more: some.union(more), frames)

    def read_delta(self, location: str, columns: Mapping[str, str], most_rows: int | None = None) -> Dataset:
        return self.read_frame(self._delta_frame(location), columns, most_rows)

    def read_frame(
        self, frame: DataFrame, columns: Mapping[str, str], most_rows: int | None = None
    ) -> Dataset:
        """Reads some of a DataFrame's columns. `columns` maps our names to its own."""
        frame = frame.select(*(F.col(quoted(theirs)).alias(ours) for ours, theirs in columns.items()))
        return self.from_frame(frame.limit(most_rows) if most_rows else frame)

    def share(self, value: Value) -> Shared[Value]:
        shared: Shared[Value] = _Broadcast(self.context.broadcast(value))
        self._cleanup.callback(shared.release)
        return shared

    def progress(self) -> tuple[int, int] | None:
        tracker = self.context.statusTracker()
        stages = [info for stage in tracker.getActiveStageIds() if (info := tracker.getStageInfo(stage))]
        return (sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)) if stages else None

    def numbers(self, count: int, partitions: int) -> DataFrame:
        return self.session.range(0, count, 1, partitions)

    def shuffled(self, rows: Dataset, partitions: int, order: Sequence[str]) -> DataFrame:
        # `repartitionByRange` would compute the rows twice, to sample them.
        keys = F.expr(f"array({','.join(map(str, _partition_keys(partitions)))})[{PARTITION}]")
        moved = self.to_frame(rows).repartition(partitions, keys).drop(PARTITION)
        return moved.sortWithinPartitions(*order) if order else moved

    def selected(self, source: DataFrame, columns: Sequence[str]) -> DataFrame:
        return source.select(*columns)

    def kept(self, rows: Dataset) -> DataFrame:
        frame = self.to_frame(rows)
        with suppress(AnalysisException):  # a serverless cluster caches nothing, and computes the rows again
            frame.persist()
            self._cleanup.callback(self.release, frame)
        return frame

    def release(self, source: DataFrame) -> None:
        with suppress(AnalysisException):
            source.unpersist()

    def collected(self, rows: Dataset) -> Iterable[pa.Table]:
        return (pa.table(batch).cast(rows.schema) for batch in self._batches(self.to_frame(rows)))

    def _guard_scratch(self) -> None:
        guard_scratch(self.context)

    def _batches(self, frame: DataFrame) -> Iterable[pa.RecordBatch]:
        return PandasConversionMixin._collect_as_arrow(frame)  # type: ignore[arg-type]  # 3.5 has no `toArrow`

    def _delta_frame(self, location: str) -> DataFrame:
        if not str(self.session.conf.get("spark.sql.catalog.spark_catalog", None)).endswith("Catalog"):
            raise InputError(
                f"{location} is a Delta table, and the running Spark session lacks Delta. Start it with Delta's "
                "jars, extension and catalog."
            )
        return self.session.read.format("delta").load(self.reach(location))

    def _task(self, kernel: Kernel) -> Any:
        return partial(run_task, kernel, current_umask())


def run_task(kernel: Kernel, umask: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs a kernel on one partition, in an executor's Python, which makes files as the driver would."""
    if gpus := assigned_gpus():
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus
    with reported_to_driver(), using_umask(umask):
        for table in kernel(pa.table(in_utc(batch)) for batch in batches if len(batch)):
            yield from filter(len, table.to_batches())


def assigned_gpus() -> str:
    """Lists the GPUs that Spark gave the running task, as CUDA spells them."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return ",".join(gpus.addresses) if gpus else ""


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


@cache
def _partition_keys(partitions: int) -> list[int]:
    """Finds, for each partition, a number that Spark's hash partitioning sends there."""
    if partitions == 1:
        return [0]
    from sklearn.utils import murmurhash3_32

    keys: dict[int, int] = {}
    for key in count():
        keys.setdefault(murmurhash3_32(key, _SPARKS_SEED) % partitions, key)
        if len(keys) == partitions:
            break
    return [keys[partition] for partition in range(partitions)]
