"""Epochs, early stopping and checkpoints. Every rank runs this, and the first one does the writing."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import islice

import numpy as np
import pyarrow as pa

from noterep.core.errors import InputError
from noterep.core.scratch import scratch_folder
from noterep.nn.backend import keras
from noterep.nn.folder import Folder
from noterep.nn.learner import Batch, Learner, Schedule, Trained
from noterep.nn.plan import BEST, CHECKPOINT, PROGRESS, Plan, Progress
from noterep.nn.shards import Shards, count_blocks, write_blocks
from noterep.nn.step import Steps

SECONDS_BETWEEN_CHECKPOINTS = 300  # and one after each epoch
_SECONDS_BETWEEN_REPORTS = 1


def train(plan: Plan, rank: int = 0) -> None:
    """Trains the plan's network as one rank, going on from the plan's checkpoint if it has one."""
    _Loop(plan, rank).run()


def train_in_process(learner: Learner, examples: pa.Table, schedule: Schedule) -> Trained:
    """Trains without a job or a warehouse, for experiments and benchmarks."""
    with scratch_folder() as scratch:
        folder = Folder(str(scratch))
        plan = Plan.of(
            learner, schedule, folder, write_blocks(folder, examples, count_blocks(len(examples), 1)), 1
        )
        train(plan)
        return plan.result()


class _Loop:
    def __init__(self, plan: Plan, rank: int) -> None:
        self.plan, self.rank = plan, rank
        keras.utils.set_random_seed(plan.schedule.seed % 2**32)  # so every rank starts with the same weights
        self.model, optimizer = plan.learner.build(plan.steps)
        self.filler = plan.learner.collate(plan.training.any_example())
        self.steps = Steps(self.model, optimizer, self.filler, plan.ranks)
        self.state = [*self.model.variables, *optimizer.variables]  # dropout's seeds are among them
        self.progress = self._restore()
        self.saved = self.reported = time.monotonic()

    def run(self) -> None:
        schedule, progress = self.plan.schedule, self.progress
        while len(progress.losses) < schedule.epochs and progress.epochs_since_best < schedule.patience:
            self._train_epoch()
            if self.plan.validation.size:
                progress.validation_losses.append(self._validation_loss())
            if self.rank == 0 and progress.epochs_since_best == 0:
                self.plan.folder.write_arrays(BEST, {each.name: each.numpy() for each in self.model.weights})
            self._save()
        self._report()

    def _train_epoch(self) -> None:
        shards, progress = self.plan.training, self.progress
        epoch = len(progress.losses)
        done = progress.steps - epoch * shards.steps
        sizes = shards.sizes().sum(axis=0).tolist()
        for size, batch in zip(sizes[done:], self._batches(shards, epoch, done), strict=True):
            # A rank without examples still takes the step, with a weight of zero, or the others would wait for ever.
            loss = self.steps.train(batch, 1 / size) if batch else self.steps.train(self.filler, 0)
            if not math.isfinite(loss):
                raise InputError(
                    f"The loss stopped being a number in epoch {epoch + 1}. Lower `learning_rate`."
                )
            progress.loss_so_far += loss * size
            progress.steps += 1
            if time.monotonic() - self.saved > SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
            elif time.monotonic() - self.reported > _SECONDS_BETWEEN_REPORTS:
                with suppress(OSError):  # a busy store may refuse one, and it only moves a progress bar
                    self._report()
        progress.losses.append(progress.loss_so_far / shards.size)
        progress.loss_so_far = 0

    def _validation_loss(self) -> float:
        shards = self.plan.validation
        own = sum(self.steps.validate(batch) for batch in self._batches(shards, 0) if batch)
        return self.steps.total(own) / shards.size

    def _batches(self, shards: Shards, epoch: int, skipped: int = 0) -> Iterator[Batch | None]:
        for examples in islice(shards.batches(self.rank, (self.plan.schedule.seed, epoch)), skipped, None):
            yield self.plan.learner.collate(examples) if len(examples) else None

    def _restore(self) -> Progress:
        if not (saved := self.plan.folder.read_arrays(CHECKPOINT)):
            return Progress()
        for number, variable in enumerate(self.state):
            variable.assign(saved[str(number)])
        return Progress(**json.loads(saved["progress"].tobytes()))

    def _save(self) -> None:
        if self.rank == 0:
            arrays = {str(number): variable.numpy() for number, variable in enumerate(self.state)}
            progress = np.frombuffer(json.dumps(asdict(self.progress)).encode(), np.uint8)
            self.plan.folder.write_arrays(CHECKPOINT, arrays | {"progress": progress})
        self.saved = time.monotonic()
        self._report()

    def _report(self) -> None:
        self.reported = time.monotonic()
        if self.rank == 0:
            self.plan.folder.write_json(PROGRESS, asdict(self.progress))
