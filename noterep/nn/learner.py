"""What a network gives the loop, and what it gets back. Nothing here imports Keras."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    import keras

Batch = dict[str, np.ndarray]
Weights = dict[str, np.ndarray]


class Learner(Protocol):
    """What the loop needs in order to train a network: its model, its optimizer and its batches.

    It is pickled for each rank, and a checkpoint is resumed only by one with equal contents.
    """

    def build(self, steps: int) -> tuple["keras.Layer", "keras.Optimizer"]:
        """Builds the model, where `model(batch, training=...)` is each example's loss, and its optimizer.

        `steps` is how many updates all the epochs make. Each weight needs a name of its own.
        """

    def collate(self, examples: pa.Table) -> Batch:
        """Turns examples into the arrays of one batch. Any of an array's lengths may differ between batches."""


@dataclass(frozen=True)
class Schedule:
    batch_size: int  # over all ranks
    epochs: int
    patience: int  # epochs without a better validation loss
    seed: int


@dataclass(frozen=True)
class Trained:
    weights: Weights  # by name, from the epoch with the least validation loss, or else the last
    curves: dict[str, list[float]]
