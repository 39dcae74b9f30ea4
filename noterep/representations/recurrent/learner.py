"""The network's examples, and how the training loop gets it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import whole
from noterep.representations.recurrent.batches import from_nested, to_batch
from noterep.representations.recurrent.shape import Shape
from noterep.training.learner import Batch, Weights

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class CodeLearner:
    """An example has `notes`, as lists of token ids, and `categories`, the positions of its CCS categories."""

    shape: Shape
    start: Weights
    dropout: float
    learning_rate: float

    def build(self, steps: int) -> tuple["keras.Layer", "keras.Optimizer"]:
        from noterep.representations.recurrent.network import Network
        from noterep.training.rmsprop import SparseRMSprop

        return Network(self.shape, self.start, self.dropout), SparseRMSprop(self.learning_rate)

    def collate(self, examples: pa.Table) -> Batch:
        categories = whole(examples["categories"])
        labels = np.zeros((len(examples), self.shape.categories), np.float32)
        labels[pc.list_parent_indices(categories), categories.flatten()] = 1
        return to_batch(from_nested(examples["notes"])) | {"labels": labels}
