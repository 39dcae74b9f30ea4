import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from noterep.nn import shards as shards_module
from noterep.nn.folder import Folder
from noterep.nn.learner import Schedule
from noterep.nn.plan import Plan
from noterep.nn.shards import count_blocks, write_blocks
from tests.nn.toys import LEARNER, make_examples


def plan_of(examples, folder, ranks=1, batch_size=4, learner=LEARNER):
    folder = Folder(str(folder))
    blocks = write_blocks(folder, examples, count_blocks(len(examples), ranks))
    return Plan.of(learner, Schedule(batch_size, 1, 1, 0), folder, blocks, ranks)


@pytest.mark.parametrize("seed", range(12))
def test_the_ranks_take_equally_many_steps_and_each_example_once(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(shards_module, "_EXAMPLES_PER_BLOCK", 7)
    random = np.random.default_rng(seed)
    examples, ranks = make_examples(random.choice([1, 3, 90]), seed), random.integers(1, 6)
    plan = plan_of(examples, tmp_path, ranks, batch_size=random.integers(1, 12))
    for shards, held_out in ((plan.training, False), (plan.validation, True)):
        batches = [list(shards.batches(rank, (0, 0))) for rank in range(ranks)]
        assert [[len(batch) for batch in own] for own in batches] == shards.sizes().tolist()
        taken = [key for own in batches for batch in own for key in batch["example"].to_pylist()]
        wanted = [row["example"] for row in examples.to_pylist() if row["validation"] == held_out]
        assert sorted(taken) == sorted(wanted)
        assert shards.sizes().sum(axis=0).max(initial=0) <= shards.batch_size + ranks - 1


def test_the_order_follows_from_the_seed_and_the_epoch_alone(tmp_path):
    examples = make_examples(50)

    def order(rows, seed):
        return pa.concat_tables(plan_of(rows, tmp_path).training.batches(0, seed))["example"].to_pylist()

    shuffled = pa.concat_tables([examples[30:], examples[:30]])
    assert order(examples, (0, 0)) == order(shuffled, (0, 0))
    assert order(examples, (0, 1)) != order(examples, (0, 0)) != order(examples, (1, 0))


def test_a_checkpoint_belongs_to_one_set_of_examples_and_settings(tmp_path):
    examples = make_examples(20)
    relabelled = examples.set_column(3, "categories", pa.array([[0]] * 20))
    plans = [
        plan_of(examples, tmp_path),
        plan_of(relabelled, tmp_path),
        plan_of(examples, tmp_path, ranks=2),
        plan_of(examples, tmp_path, batch_size=5),
        plan_of(examples, tmp_path, learner=None),
    ]
    assert len({plan.folder for plan in plans}) == len(plans)
    assert plan_of(examples.take(np.arange(20)[::-1]), tmp_path).folder == plans[0].folder


def test_another_process_finds_the_same_checkpoint(tmp_path):
    program = f"""
from tests.nn.test_shards import LEARNER, make_examples, plan_of
print(plan_of(make_examples(5), {str(tmp_path)!r}, learner=(LEARNER, set("abcdefg"))).folder)
"""
    found = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(found) == 1
