"""The loop in one process."""

from dataclasses import replace

import numpy as np
import pytest

from noterep.core.errors import InputError
from noterep.nn import loop
from noterep.nn.backend import keras
from noterep.nn.folder import Folder
from noterep.nn.learner import Schedule
from noterep.nn.loop import train_in_process
from noterep.nn.plan import Plan
from noterep.nn.rmsprop import SparseRMSprop
from noterep.nn.shards import write_blocks
from noterep.nn.step import Steps
from tests.nn.toys import LEARNER, make_examples

SCHEDULE = Schedule(batch_size=8, epochs=40, patience=2, seed=3)
EAGER = replace(LEARNER, learning_rate=0.1)


@pytest.fixture(scope="module")
def trained():
    return train_in_process(EAGER, make_examples(60), SCHEDULE)


def test_it_stops_early_and_keeps_the_best_epoch(trained):
    losses = trained.curves["validation_loss"]
    assert trained.curves["loss"][-1] < trained.curves["loss"][0]
    assert len(losses) == np.argmin(losses) + 1 + SCHEDULE.patience < SCHEDULE.epochs
    examples = make_examples(60)
    model, _ = replace(EAGER, start=trained.weights).build(0)
    held_out = EAGER.collate(examples.filter(examples["validation"]))
    assert np.mean(model(held_out)) == pytest.approx(min(losses), rel=1e-5)


def test_a_training_that_is_cut_short_in_mid_epoch_resumes_to_the_same_weights(
    trained, tmp_path, monkeypatch
):
    folder = Folder(str(tmp_path))
    plan = Plan.of(EAGER, SCHEDULE, folder, write_blocks(folder, make_examples(60), 1), 1)
    step, taken = Steps.train, []

    def until_interrupted(*arguments):
        taken.append(None)
        if len(taken) == plan.training.steps + 3:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(Steps, "train", until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        loop.train(plan)
    loop.train(plan)
    assert len(taken) == plan.progress().steps + 1
    assert plan.result().curves == trained.curves
    np.testing.assert_equal(plan.result().weights, trained.weights)


class Lookup(keras.Layer):
    def __init__(self):
        super().__init__()
        self.table = self.add_weight((12, 3), keras.initializers.RandomNormal(seed=1))
        self.scale = self.add_weight((3,), "ones")
        self.built = True

    def call(self, batch, training=False):
        table = self.table.value if self.is_sparse else self.table * 1
        return keras.ops.sum((keras.ops.take(table, batch["ids"], axis=0) * self.scale - batch["to"]) ** 2, 1)


def test_sparse_updates_with_repeated_rows_equal_keras_dense_rmsprop():
    random = np.random.default_rng(0)
    batches = [
        {"ids": random.integers(12, size=4), "to": random.random((4, 3), np.float32)} for _ in range(30)
    ]
    models = Lookup(), Lookup()
    for model, optimizer in zip(models, (SparseRMSprop(0.01), keras.optimizers.RMSprop(0.01)), strict=True):
        model.is_sparse = model is models[0]
        steps = Steps(model, optimizer, batches[0], ranks=1)
        for batch in batches:
            steps.train(batch, 0.25)
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_loss_that_is_no_number_names_the_setting():
    broken = replace(LEARNER, start={"output_bias": np.full(4, np.nan, np.float32)})
    with pytest.raises(InputError, match="learning_rate"):
        train_in_process(broken, make_examples(5, validation_share=0), SCHEDULE)
