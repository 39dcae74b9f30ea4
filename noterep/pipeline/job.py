"""What every command works with: its config, its warehouse, its progress, and Spark if it turns out to need it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from noterep.config import Config
from noterep.evaluation.tracking import log_run
from noterep.progress import Reporter
from noterep.sources.files import content_digest
from noterep.warehouse.models import load_model
from noterep.warehouse.purge import purge
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.upkeep import compact, sweep
from noterep.warehouse.writer import Writer, open_writer

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Spark's Delta takes seconds to load and one more for each commit. The driver writes up to so much sooner.
MOST_BYTES_THROUGH_DRIVER = 32 << 20


class Job:
    def __init__(self, config: Config, cleanup: ExitStack) -> None:
        self.config = config
        self.progress = Reporter(self._spark_tasks)
        self.counts: dict[str, Any] = {}
        self.after_publishing: list[Callable[[], None]] = []
        self.digest_of = cache(content_digest)
        self.model = lru_cache(maxsize=1)(lambda name, number: load_model(self.warehouse, name, number))
        self._cleanup = cleanup

    @cached_property
    def warehouse(self) -> Writer:
        """Locks the warehouse until the job ends, and first clears up after any job that was cut short."""
        warehouse = self._cleanup.enter_context(open_writer(self.config.warehouse))
        self._first_run = warehouse.run
        sweep(warehouse)
        self.finish_erasure(warehouse)
        return warehouse

    @cached_property
    def spark(self) -> "SparkSession":
        with self.progress.step("Starting Spark"):
            from noterep.hadoop import require_shared
            from noterep.session import spark_session, with_settings

            spark = spark_session(self.config.spark)
            if "warehouse" in vars(self):
                require_shared(spark, self.warehouse.location)
        settings = {
            # Delta's default of 50 tasks to read a log makes every action on a small cluster several times slower.
            "spark.databricks.delta.snapshotPartitions": 1 + spark.sparkContext.defaultParallelism // 16,
            "spark.sql.sources.parallelPartitionDiscovery.threshold": 1000,
            "spark.sql.inMemoryColumnarStorage.compressed": "false",
            # A row may be a whole note, and the default of 10,000 at once overflows Spark's default heap of 1 GB.
            "spark.sql.inMemoryColumnarStorage.batchSize": 256,
        }
        self._cleanup.enter_context(with_settings(spark, settings))
        return spark

    @cached_property
    def annotator(self) -> Any:
        """The one that the config describes."""
        from noterep.stages.annotate import build_annotator

        return build_annotator(self.config)

    def keep(self, frame: "DataFrame") -> "DataFrame":
        """Computes a frame only once during this job."""
        self._cleanup.callback(frame.unpersist)
        return frame.persist()

    def write(self, table: str, frame: "DataFrame", size_in_bytes: float, **options: bool) -> None:
        """The size need only be rough. The options are those of `Writer.write`."""
        from noterep.stages.arrow import to_arrow

        is_small = size_in_bytes <= MOST_BYTES_THROUGH_DRIVER
        self.warehouse.write(table, to_arrow(frame) if is_small else frame, **options)

    def scratch(self) -> str:
        """A new folder on the driver, which goes when the job ends."""
        return self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="noterep-"))

    def track(self, name: str, tables: dict[str, int] | None = None, **results: Any) -> None:
        """Records a run in MLflow once this job is published. `tables` default to the versions of that time."""
        config = self.config

        def log() -> None:
            log_run(
                config.tracking,
                config.warehouse,
                name,
                config=config.model_dump(mode="json"),
                tables=tables or Warehouse(config.warehouse).delta_versions(),
                **results,
            )

        self.after_publishing.append(log)

    def finish_erasure(self, warehouse: Writer) -> None:
        if erasure := warehouse.state.erasure:
            with self.progress.step("Erasing"):
                purge(warehouse, warehouse.erased(), erasure.buckets)
            warehouse.state.erasure = None
            warehouse.publish(
                "erase", {"erasure": erasure.model_dump(exclude={"buckets"})}, self.progress.seconds
            )
            print(erasure.receipt())

    def finish(self, command: str) -> None:
        if "warehouse" in vars(self):
            warehouse = self.warehouse
            if warehouse.publish(command, self.counts, self.progress.seconds):
                sweep(warehouse)
                compact(warehouse)
            changed = warehouse.run > self._first_run
            self.progress.say(
                f"Published run {warehouse.state.run} in {warehouse.location}"
                if changed
                else "Everything is up to date."
            )
        for action in self.after_publishing:
            action()

    def _spark_tasks(self) -> tuple[int, int] | None:
        if "spark" not in vars(self):
            return None
        tracker = self.spark.sparkContext.statusTracker()
        stages = [info for stage in tracker.getActiveStageIds() if (info := tracker.getStageInfo(stage))]
        return (sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)) if stages else None


@contextmanager
def start_job(config: Config, command: str) -> Iterator[Job]:
    """Publishes what the block wrote, unless it raises."""
    with ExitStack() as cleanup:
        job = Job(config, cleanup)
        yield job
        job.finish(command)
