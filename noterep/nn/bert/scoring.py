"""Scores pairs in batches, in bfloat16 where that is faster and does not change the answer."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from llvmlite.binding import get_host_cpu_features

from noterep.nn.backend import ops, traced
from noterep.nn.bert.architecture import Architecture
from noterep.nn.bert.batches import lengths_of, of_like_length, pack
from noterep.nn.bert.network import Network, in_precision
from noterep.nn.learner import Batch, Weights

import tensorflow as tf  # isort: skip

# A class with over half of the probability settles the answer. The rest is room for bfloat16's error.
SURE = 0.6
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16384  # a CPU's should stay in its cache


def resolved(precision: str) -> str:
    """Gives the precision to compute in: `auto` is bfloat16 where the hardware multiplies in it, or else float32."""
    if precision != "auto":
        return precision
    if gpus := tf.config.get_visible_devices("GPU"):
        native = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", ()) >= (8, 0)
    else:
        native = get_host_cpu_features().get("avx512bf16", False)
    return "bfloat16" if native else "float32"


class Scorer:
    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture, self._weights = architecture, weights
        self._batch_tokens = _GPU_BATCH_TOKENS if tf.config.get_visible_devices("GPU") else _CPU_BATCH_TOKENS
        self._graphs: dict[str, Callable[[Batch], tf.Tensor]] = {}

    def probabilities(self, encoded: pa.Table, precision: str) -> np.ndarray:
        probabilities = self.computed_in(precision, encoded)
        if precision != "float32":
            unsure = probabilities.max(axis=1) < SURE
            probabilities[unsure] = self.computed_in("float32", encoded.filter(unsure))
        return probabilities

    def computed_in(self, precision: str, encoded: pa.Table) -> np.ndarray:
        probabilities = np.empty((len(encoded), len(self._weights["classifier.bias"])), np.float32)
        encoded = encoded.combine_chunks()  # or each `take` would
        for rows in of_like_length(lengths_of(encoded), self._batch_tokens):
            batch = pack(encoded.take(rows))
            if precision not in self._graphs:
                self._graphs[precision] = self._trace(precision, batch)
            probabilities[rows] = self._graphs[precision](batch)
        return probabilities

    def _trace(self, precision: str, example: Batch) -> Callable[[Batch], tf.Tensor]:
        network = Network(self._architecture, in_precision(self._weights, precision))
        return traced(lambda batch: ops.softmax(network.logits(batch)), example)
