"""Training without Spark or a warehouse, for experiments and tests."""

import tempfile

import pyarrow as pa

from noterep.training.folder import Folder
from noterep.training.learner import Learner, Schedule, Trained
from noterep.training.loop import train
from noterep.training.plan import Plan
from noterep.training.shards import count_blocks, write_blocks


def train_in_process(learner: Learner, examples: pa.Table, schedule: Schedule) -> Trained:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(scratch)
        plan = Plan.of(
            learner, schedule, folder, write_blocks(folder, examples, count_blocks(len(examples), 1)), 1
        )
        train(plan)
        return plan.result()
