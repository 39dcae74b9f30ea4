"""A small network's examples and learners. Ranks import this file, so it is not a test."""

import atexit
import os
import signal
import socket
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from noterep.features.kinds.gru.learner import CodeLearner, Shape

SHAPE = Shape(words=40, dim=6, units=5, categories=4)
LEARNER = CodeLearner(SHAPE, {}, dropout=0.2, learning_rate=0.01)
WITHOUT_DROPOUT = replace(LEARNER, dropout=0)


def make_examples(count, seed=0, validation_share=0.2):
    """Category `c` is that of the patients whose notes have token `c`."""
    random = np.random.default_rng(seed)
    patients = [
        [
            random.choice(SHAPE.words, random.integers(1, 6), False).tolist()
            for _ in range(random.integers(1, 8))
        ]
        for _ in range(count)
    ]
    return pa.table(
        {
            "example": random.integers(-(2**63), 2**63, count),
            "validation": random.random(count) < validation_share,
            "notes": pa.array(patients, pa.list_(pa.list_(pa.int32()))),
            "categories": [sorted({t for note in notes for t in note if t < 4}) for notes in patients],
        }
    )


@dataclass(frozen=True)
class Watched:
    """Each rank leaves its last weights, its GPU and its sockets in `folder`, and obeys the file `orders` there."""

    learner: CodeLearner
    folder: Path

    def build(self, steps):
        model, optimizer = self.learner.build(steps)
        rank = os.environ["HOROVOD_RANK"]
        own = psutil.Process()
        sockets = [each for process in (own, own.parent()) for each in process.net_connections()]
        seen = {
            "gpu": os.environ["CUDA_VISIBLE_DEVICES"],
            "listening": [
                each.laddr.ip
                for each in sockets
                if each.status == "LISTEN" and each.type == socket.SOCK_STREAM
            ],
        }
        atexit.register(
            lambda: np.savez(
                self.folder / f"{rank}.npz", **seen, **{w.name: w.numpy() for w in model.weights}
            )
        )
        return model, optimizer

    def collate(self, examples):
        orders = self.folder / "orders"
        has_checkpoint = any(self.folder.rglob("checkpoint.safetensors"))
        if os.environ["HOROVOD_RANK"] == "1" and has_checkpoint and orders.exists():
            if orders.read_text() == "raise":
                raise OSError("the disk is on fire")
            os.kill(os.getpid(), signal.SIGKILL)
        return self.learner.collate(examples)
