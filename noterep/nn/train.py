"""Trains a network for a job: in this process, or on as many Horovod ranks as `training.workers` says."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

import pyarrow as pa

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.engine.dataset import Dataset
from noterep.job import Job
from noterep.nn.extra import require_networks
from noterep.nn.folder import Folder
from noterep.nn.learner import Learner, Schedule, Trained
from noterep.nn.plan import Plan
from noterep.nn.settings import TrainingSettings
from noterep.nn.shards import BLOCKS, Block, count_blocks, write_blocks

_HOROVOD = "Training on Horovod ranks (training.workers above 1, or GPUs for Spark's tasks)"
_SECONDS_BETWEEN_LINES = 30


def expect_training(job: Job[TrainingSettings]) -> None:
    """Stops a job that could not train, before it does any work, and tells it if its ranks will need Spark."""
    require_networks()
    if job.config.training.workers > 1 or "spark.task.resource.gpu.amount" in job.config.spark:
        job.engines.require_spark(_HOROVOD, classic=True)


def train_network(
    job: Job[TrainingSettings], name: str, learner: Learner, examples: Dataset, schedule: Schedule
) -> Trained:
    """Trains on examples that have `example` (a stable hash), `validation`, and the columns that the learner collates.

    Their files stay in the warehouse until the job is published, so that a job which is run again resumes.
    """
    expect_training(job)
    folder, ranks = Folder(job.warehouse.path("_training")), job.config.training.workers
    job.after_publishing.append(folder.remove)
    with job.progress.step(f"Preparing the examples of {name}"):
        blocks = _write_examples(examples, folder, count_blocks(examples.count(), ranks))
    plan = Plan.of(learner, schedule, folder, blocks, ranks)
    if not plan.training.size:
        raise InputError(f"{name} has no training examples.")
    if epochs := len(plan.progress().losses):
        job.progress.say(f"{name}: resuming after epoch {epochs}")
    with _showing_progress(job, name, plan):
        if ranks > 1 or ((spark := job.engines.started_spark) and spark.tasks_get_gpus):
            from noterep.nn.barrier import train_on_executors

            train_on_executors(job.engines.spark(_HOROVOD, classic=True), plan, job.progress.say)
        else:
            from noterep.nn.loop import train

            train(plan)
    progress = plan.progress()
    epochs = len(progress.losses)
    job.progress.say(
        f"{name}: {plan.training.size:,} examples, {epochs} epochs"
        + (
            f"; epoch {epochs - progress.epochs_since_best} is kept, "
            f"with a validation loss of {min(progress.validation_losses):.4f}"
            if progress.validation_losses
            else "; there are no validation patients to stop early on"
        )
    )
    return plan.result()


def _write_examples(examples: Dataset, folder: Folder, blocks: int) -> list[Block]:
    def write(rows: pa.Table) -> list[pa.Table]:
        written = write_blocks(folder, rows.drop_columns("_block"), blocks)
        return [pa.Table.from_pylist([asdict(block) for block in written], BLOCKS)]

    numbered = examples.map(
        lambda rows: with_columns(rows, _block=rows["example"].to_numpy() % blocks),
        examples.schema.append(pa.field("_block", pa.int64())),
    )
    together = numbered.shuffle(lambda rows: rows["_block"].to_numpy(), blocks, ["_block"])
    return [Block(**row) for row in together.map_groups("_block", write, BLOCKS).collect().to_pylist()]


@contextmanager
def _showing_progress(job: Job[TrainingSettings], name: str, plan: Plan) -> Iterator[None]:
    finished = threading.Event()

    def follow() -> None:
        shown, said = 0, time.monotonic()
        while not finished.wait(1):
            with suppress(OSError, ValueError):  # an object store may be replacing the file
                progress = plan.progress()
                advance(progress.steps - shown)
                shown = progress.steps
                if shown and time.monotonic() - said > _SECONDS_BETWEEN_LINES:
                    said = time.monotonic()
                    loss = f", loss {progress.losses[-1]:.4f}" if progress.losses else ""
                    job.progress.say(f"{name}: step {shown:,} of at most {plan.steps:,}{loss}")

    with job.progress.step(f"Training {name}", plan.steps) as advance:
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
