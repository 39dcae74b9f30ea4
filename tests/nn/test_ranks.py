"""Two real Horovod ranks, started from Spark."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyspark
import pytest

from noterep.config import Config
from noterep.core.errors import InputError
from noterep.job import Job
from noterep.nn.backend import keras
from noterep.nn.folder import Folder
from noterep.nn.learner import Schedule
from noterep.nn.plan import Plan
from noterep.nn.shards import write_blocks
from noterep.nn.step import Steps
from noterep.nn.train import expect_training, train_network
from tests.nn.toys import LEARNER, WITHOUT_DROPOUT, Watched, make_examples

SCALA = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
SCHEDULE = Schedule(batch_size=8, epochs=3, patience=3, seed=0)


def train_on_ranks(folder, learner, examples, workers=2, spark=None):
    config = Config(warehouse=str(folder / "warehouse"), training={"workers": workers}, spark=spark or {})
    with ExitStack() as cleanup:
        job = Job(config, cleanup)
        expect_training(job)
        return train_network(job, "toy", Watched(learner, folder), job.engine.from_table(examples), SCHEDULE)


def uneven_examples():
    """The second rank has fewer training examples than there are steps, and no validation example."""
    examples = make_examples(70)
    odd = examples["example"].to_numpy() % 2 == 1
    few = np.flatnonzero(odd & ~examples["validation"].to_numpy())[:2]
    return pa.concat_tables([examples.filter(~odd), examples.take(few)])


@pytest.mark.slow
@pytest.mark.spark35
def test_uneven_ranks_keep_identical_weights_and_match_one_process(spark, tmp_path):
    examples = uneven_examples()
    trained = train_on_ranks(tmp_path, WITHOUT_DROPOUT, examples)
    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in (0, 1))
    assert {*first.pop("listening"), *second.pop("listening")} == {"127.0.0.1"}
    np.testing.assert_equal(first, second)

    folder = Folder(str(tmp_path / "alone"))
    shards = Plan.of(LEARNER, SCHEDULE, folder, write_blocks(folder, examples, 2), 2).training
    assert 0 in shards.sizes()[1]
    keras.utils.set_random_seed(SCHEDULE.seed)
    model, optimizer = WITHOUT_DROPOUT.build(0)
    steps = Steps(model, optimizer, LEARNER.collate(examples), ranks=1)
    for epoch in range(SCHEDULE.epochs):
        for parts in zip(*(shards.batches(rank, (SCHEDULE.seed, epoch)) for rank in (0, 1)), strict=True):
            steps.train(LEARNER.collate(together := pa.concat_tables(parts)), 1 / len(together))
    for weight in model.weights:
        np.testing.assert_allclose(first[weight.name], weight.numpy(), atol=1e-5)
    held_out = LEARNER.collate(examples.filter(examples["validation"]))
    assert trained.curves["validation_loss"][-1] == pytest.approx(np.mean(model(held_out)), rel=1e-5)


@pytest.mark.exhaustive
def test_a_failed_rank_gives_its_cause_and_the_next_job_resumes_to_the_same_weights(spark, tmp_path, capfd):
    examples = make_examples(70)
    (tmp_path / "whole").mkdir()
    (cut := tmp_path / "cut").mkdir()
    whole = train_on_ranks(tmp_path / "whole", LEARNER, examples)
    for orders, cause in (("kill", "signal 9"), ("raise", "OSError; its message is withheld")):
        (cut / "orders").write_text(orders)
        with pytest.raises(RuntimeError, match=f"(?s)Rank 1 of 2 failed.*{cause}"):
            train_on_ranks(cut, LEARNER, examples)
    (cut / "orders").unlink()
    resumed = train_on_ranks(cut, LEARNER, examples)
    assert "resuming after epoch" in capfd.readouterr().err
    assert resumed.curves == whole.curves
    np.testing.assert_equal(resumed.weights, whole.weights)


@pytest.mark.slow
def test_each_rank_gets_the_gpu_that_spark_assigned(tmp_path):
    script = tmp_path / "discover.sh"
    script.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["3", "5"]}'\n""")
    script.chmod(0o755)
    settings = {
        "spark.master": "local-cluster[1,2,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.task.resource.gpu.amount": 1,
        "spark.executor.resource.gpu.amount": 2,
        "spark.worker.resource.gpu.amount": 2,
        "spark.worker.resource.gpu.discoveryScript": str(script),
    }
    program = f"""
import os, pathlib
os.environ |= {{"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "SPARK_SCALA_VERSION": {SCALA!r}}}
os.environ["PYTHONPATH"] = os.getcwd()
from tests.nn.test_ranks import LEARNER, make_examples, train_on_ranks
train_on_ranks(pathlib.Path({str(tmp_path)!r}), LEARNER, make_examples(20), spark={settings!r})
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert {str(np.load(tmp_path / f"{rank}.npz")["gpu"]) for rank in (0, 1)} == {"3", "5"}


@pytest.mark.slow
def test_more_workers_than_slots_are_refused_at_once(spark, tmp_path):
    with pytest.raises(InputError, match=r"training\.workers is 200"):
        train_on_ranks(tmp_path, LEARNER, make_examples(5), workers=200)
