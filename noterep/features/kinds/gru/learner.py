"""The network's examples, and how the training loop gets it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array
from noterep.features.kinds.gru.batches import to_batch
from noterep.nn.learner import Batch, Weights
from noterep.timeline.histories import from_nested

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Shape:
    """A network's sizes and options, apart from Keras."""

    words: int
    dim: int
    units: int
    categories: int
    cell: str = "gru"
    pooling: str = "max"


@dataclass(frozen=True)
class CodeLearner:
    """Builds the network and its batches for the training loop.

    An example has `notes`, as lists of token ids, and `categories`, the positions of its CCS categories.
    """

    shape: Shape
    start: Weights
    dropout: float
    learning_rate: float

    def build(self, steps: int) -> tuple["keras.Layer", "keras.Optimizer"]:
        from noterep.features.kinds.gru.network import Network
        from noterep.nn.rmsprop import SparseRMSprop

        return Network(self.shape, self.start, self.dropout), SparseRMSprop(self.learning_rate)

    def collate(self, examples: pa.Table) -> Batch:
        categories = as_array(examples["categories"])
        labels = np.zeros((len(examples), self.shape.categories), np.float32)
        labels[pc.list_parent_indices(categories), categories.flatten()] = 1
        return to_batch(from_nested(examples["notes"])) | {"labels": labels}
