"""What every command works with: its config, its warehouse, its progress, and Spark if it turns out to need it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from noterep.config import Config
from noterep.evaluation.tracking import check_tracking, log_run
from noterep.progress import Reporter
from noterep.sources.files import content_digest
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import Writer, open_writer

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Job:
    def __init__(self, config: Config, cleanup: ExitStack) -> None:
        self.config = config
        self.progress = Reporter(self._spark_tasks)
        self.counts: dict[str, Any] = {}
        self.after_publishing: list[Callable[[], None]] = []
        self.digest_of = cache(content_digest)
        self._cleanup = cleanup

    @cached_property
    def warehouse(self) -> Writer:
        """Locks the warehouse until the job ends."""
        return self._cleanup.enter_context(open_writer(self.config.warehouse))

    @cached_property
    def spark(self) -> "SparkSession":
        with self.progress.step("Starting Spark"):
            from noterep.session import spark_session, with_settings

            spark = spark_session(self.config.spark)
        settings = {
            # Delta's default of 50 tasks to read a log makes every action on a small cluster several times slower.
            "spark.databricks.delta.snapshotPartitions": 1 + spark.sparkContext.defaultParallelism // 16,
            "spark.sql.sources.parallelPartitionDiscovery.threshold": 1000,
            "spark.sql.inMemoryColumnarStorage.compressed": "false",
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

    def track(self, name: str, **results: Any) -> None:
        """Records a run in MLflow once this job is published."""
        config = self.config
        check_tracking(config.tracking, config.warehouse)

        def log() -> None:
            tables = Warehouse(config.warehouse).delta_versions()
            log_run(
                config.tracking,
                config.warehouse,
                name,
                config=config.model_dump(mode="json"),
                tables=tables,
                **results,
            )

        self.after_publishing.append(log)

    def finish(self, command: str) -> None:
        if "warehouse" in vars(self):
            if self.warehouse.publish(command, self.counts, self.progress.seconds):
                self.warehouse.sweep()
                self.progress.say(f"Published run {self.warehouse.run} in {self.config.warehouse}")
            else:
                self.progress.say("Everything is up to date.")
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
