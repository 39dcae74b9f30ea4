"""Trains a network for a job: in this process, or on as many Horovod ranks as `training.workers` says."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import pyarrow as pa

from noterep.errors import InputError
from noterep.pipeline.job import Job
from noterep.training.extra import require_networks
from noterep.training.failures import take_failure
from noterep.training.folder import Folder
from noterep.training.learner import Learner, Schedule, Trained
from noterep.training.plan import Plan
from noterep.training.shards import count_blocks, write_blocks

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_ATTEMPTS = 3
_GPUS_PER_TASK = "spark.task.resource.gpu.amount"
_SECONDS_BETWEEN_LINES = 30


def train_network(
    job: Job, name: str, learner: Learner, examples: "pa.Table | DataFrame", schedule: Schedule
) -> Trained:
    """`examples` has `example` (a stable hash), `validation`, and the columns that the learner collates.

    Its files stay in the warehouse until the job is published, so that a job which is run again resumes.
    """
    require_networks()
    folder, ranks = Folder(job.warehouse.path("_training")), job.config.training.workers
    job.after_publishing.append(folder.remove)
    if isinstance(examples, pa.Table):
        blocks = list(write_blocks(folder, examples, count_blocks(len(examples), ranks)))
    else:
        from noterep.stages.training import write_examples

        with job.progress.step(f"Preparing the examples of {name}"):
            blocks = write_examples(examples, folder, count_blocks(job.keep(examples).count(), ranks))
    plan = Plan.of(learner, schedule, folder, blocks, ranks)
    if not plan.training.size:
        raise InputError(f"{name} has no training examples.")
    if epochs := len(plan.progress().losses):
        job.progress.say(f"{name}: resuming after epoch {epochs}")
    with _showing_progress(job, name, plan):
        if uses_executors(job):
            _train_on_executors(job, plan)
        else:
            from noterep.training.loop import train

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


def uses_executors(job: Job) -> bool:
    return job.config.training.workers > 1 or _tasks_get_gpus(job)


def _tasks_get_gpus(job: Job) -> bool:
    """It starts no Spark to find out."""
    if _GPUS_PER_TASK in job.config.spark or "spark" in vars(job) or "PYSPARK_GATEWAY_PORT" in os.environ:
        return float(job.spark.sparkContext.getConf().get(_GPUS_PER_TASK) or 0) > 0
    return False


def _train_on_executors(job: Job, plan: Plan) -> None:
    from py4j.protocol import Py4JJavaError

    from noterep.stages.training import check_slots, run_ranks

    check_slots(job.spark, plan.ranks)
    take_failure(plan)  # that of an earlier job
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            return run_ranks(job.spark, plan)
        except Py4JJavaError as error:
            if failure := take_failure(plan):
                raise failure from None
            if "slots" in (cause := error.java_exception.getMessage()) and "SPARK-24819" in cause:
                raise InputError(
                    f"training.workers is {plan.ranks}, and the cluster runs fewer tasks at once."
                ) from None
            if attempt == _ATTEMPTS:
                raise
            job.progress.say("A rank was lost. Going on from the last checkpoint.")
    return None


@contextmanager
def _showing_progress(job: Job, name: str, plan: Plan) -> Iterator[None]:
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
