"""Scores pairs in batches, in bfloat16 where that is faster and cannot change the answer."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from llvmlite.binding import get_host_cpu_features
from scipy.special import softmax

from noterep.bert.architecture import Architecture
from noterep.bert.batches import lengths_of, of_like_length, pack
from noterep.bert.network import Network, in_precision
from noterep.training.backend import ops
from noterep.training.learner import Batch, Weights

import tensorflow as tf  # isort: skip  (after the back end has set it up)

# A class with over half of the probability settles every answer. The rest is room for bfloat16's error.
SURE = 0.55


def resolved(precision: str) -> str:
    """`auto` is bfloat16 where the hardware multiplies in it."""
    if precision != "auto":
        return precision
    if gpus := tf.config.get_visible_devices("GPU"):
        native = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", ()) >= (8, 0)
    else:
        native = get_host_cpu_features().get("avx512bf16", False)
    return "bfloat16" if native else "float32"


class Scorer:
    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture = architecture
        self._weights = {name: ops.convert_to_tensor(values) for name, values in weights.items()}
        self._compiled: dict[str, Callable[[Batch], tf.Tensor]] = {}

    def probabilities(self, encoded: pa.Table, precision: str) -> np.ndarray:
        probabilities = softmax(self.logits(encoded, precision), axis=1)
        if precision != "float32":
            unsure = probabilities.max(axis=1) < SURE
            probabilities[unsure] = softmax(self.logits(encoded.filter(unsure), "float32"), axis=1)
        return probabilities

    def logits(self, encoded: pa.Table, precision: str) -> np.ndarray:
        logits = np.empty((len(encoded), *self._weights["classifier.bias"].shape), np.float32)
        for rows in of_like_length(lengths_of(encoded), 1024):
            batch = pack(encoded.take(rows))
            logits[rows] = self._function(precision, batch)(batch)
        return logits

    def _function(self, precision: str, like: Batch) -> Callable[[Batch], tf.Tensor]:
        if precision not in self._compiled:
            network = Network(self._architecture, in_precision(self._weights, precision))
            signature = {
                name: tf.TensorSpec([None] * values.ndim, values.dtype) for name, values in like.items()
            }
            self._compiled[precision] = tf.function(network.logits, autograph=False).get_concrete_function(
                signature
            )
        return self._compiled[precision]
