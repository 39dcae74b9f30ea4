"""What every step works with: its settings, its warehouse, its engine and its progress."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

from noterep.core import helper
from noterep.core.errors import InputError
from noterep.core.permissions import using_umask, warehouse_umask
from noterep.core.progress import Reporter
from noterep.core.scratch import scratch_folder, sweep_scratch
from noterep.core.settings import JobSettings
from noterep.core.tracking import log_run
from noterep.engine.choice import EngineChoice
from noterep.engine.dataset import Engine
from noterep.warehouse.discard import finish_discard
from noterep.warehouse.migrating import migrate
from noterep.warehouse.purge import purge
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.upkeep import compact, sweep, sweeping_on_failure
from noterep.warehouse.writer import Writer, open_writer

Settings = TypeVar("Settings", bound=JobSettings, covariant=True)
Given = TypeVar("Given", bound=JobSettings)
Result = TypeVar("Result")


class Job(Generic[Settings]):
    """One command's work. A step's type names the part of the config that it reads, as in `Job[IngestSettings]`."""

    def __init__(self, config: Settings, cleanup: ExitStack) -> None:
        self._config, self._cleanup = config, cleanup
        self.progress = Reporter()
        self.engines = EngineChoice(config, self.progress, cleanup)
        self.counts: dict[str, Any] = {}
        self.after_publishing: list[Callable[[], None]] = []
        self._failures: list[str] = []
        self._made: dict[Hashable, Any] = {}

    @property
    def config(self) -> Settings:
        return self._config

    @property
    def engine(self) -> Engine:
        """The engine that runs the job's kernels. The first use chooses it, by what `engines` has been told."""
        engine = self.engines.engine()
        if (spark := self.engines.started_spark) and "warehouse" in vars(self):
            self.once("shared", lambda: spark.require_shared(self.warehouse.location))
        return engine

    @cached_property
    def warehouse(self) -> Writer:
        """Locks the warehouse until the job ends, and first clears up after any job that was cut short."""
        warehouse = self._cleanup.enter_context(open_writer(self.config.warehouse))
        self._cleanup.enter_context(sweeping_on_failure(warehouse))
        self._first_run = warehouse.run
        sweep(warehouse)
        migrate(warehouse)
        finish_discard(warehouse)  # first, since a purge cannot read a table that is half deleted
        self.finish_erasure(warehouse)
        return warehouse

    @contextmanager
    def engine_step(self, name: str) -> Iterator[Engine]:
        """Shows the progress of a step that runs on the engine, and gives that. Starting it is a step of its own."""
        engine = self.engine
        with self.progress.step(name):
            yield engine

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """Lets the rest of the job be published if a block finds bad input, and stops with that error afterwards."""
        try:
            yield
        except InputError as error:
            self._failures.append(str(error))

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """Makes something the first time that this job asks for it, and gives that again afterwards."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def scratch(self) -> str:
        """Makes a new, private folder on the driver, which goes when the job ends."""
        return str(self._cleanup.enter_context(scratch_folder()))

    def track(self, name: str, tables: dict[str, int] | None = None, **results: Any) -> None:
        """Records a run in MLflow once this job is published. `tables` default to the versions of that time."""
        config = self.config

        def log() -> None:
            helper.call(
                log_run,
                config.tracking,
                config.warehouse,
                name,
                config=config.model_dump(mode="json"),
                tables=tables or Warehouse(config.warehouse).delta_versions(),
                **results,
            )

        if config.tracking.enabled:
            self.after_publishing.append(log)

    def finish_erasure(self, warehouse: Writer) -> None:
        """Removes from the disk the patients whom an erasure has hidden, and prints its receipt."""
        if erasure := warehouse.state.erasure:
            with self.progress.step("Erasing"):
                purge(warehouse, warehouse.erased(), erasure.buckets)
            warehouse.state.erasure = None
            warehouse.publish(
                "erase", {"erasure": erasure.model_dump(exclude={"buckets"})}, self.progress.seconds
            )
            print(erasure.receipt())

    def publish(self, command: str) -> None:
        """Makes what the job has written so far visible, and does the upkeep. The job may then go on."""
        warehouse = self.warehouse
        if warehouse.publish(command, self.counts, self.progress.seconds):
            sweep(warehouse)
            compact(warehouse)
        self.counts = {}

    def finish(self, command: str) -> None:
        if "warehouse" in vars(self):
            self.publish(command)
            warehouse = self.warehouse
            self.progress.say(
                f"Published run {warehouse.state.run} in {warehouse.location}"
                if warehouse.run > self._first_run
                else "Everything is up to date."
            )
        for action in self.after_publishing:
            action()
        if self._failures:
            raise InputError(" ".join(self._failures))


@contextmanager
def start_job(config: Given, command: str) -> Iterator[Job[Given]]:
    """Runs a block as one job, and publishes what it wrote unless it raises."""
    sweep_scratch()
    with using_umask(warehouse_umask(config.warehouse)), ExitStack() as cleanup:
        job = Job(config, cleanup)
        yield job
        job.finish(command)
