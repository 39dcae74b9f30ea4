"""BERT's forward pass, for training and for scoring.

On a CPU, TensorFlow fuses a product with its bias and activation, and attention's product with its scale and mask. It
does so only for the operations as they are written here, and scoring takes half as long again without that.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from noterep.nn.backend import keras, ops
from noterep.nn.bert.architecture import Architecture

Tensor = Any


def in_precision(weights: Mapping[str, Tensor], dtype: str) -> dict[str, Tensor]:
    """Casts the encoder's dense layers and attention, which are nearly all of the work. The rest stay in float32."""
    return {
        name: ops.cast(
            values, dtype if name.startswith("encoder.") and "LayerNorm" not in name else "float32"
        )
        for name, values in weights.items()
    }


@dataclass(frozen=True)
class Network:
    architecture: Architecture
    weights: Mapping[str, Tensor]
    dropout: keras.layers.Dropout | None = None  # while training

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        hidden = self._embed(batch)
        layers = self.architecture.num_hidden_layers
        for number in range(layers):
            # The classifier reads only [CLS], so the last layer computes no other token.
            hidden = self._layer(f"encoder.layer.{number}", hidden, batch, only_cls=number == layers - 1)
        return self._dense("classifier", self._drop(ops.tanh(self._dense("pooler.dense", hidden))))

    def _embed(self, batch: Mapping[str, Tensor]) -> Tensor:
        words, positions, types = (
            ops.take(self.weights[f"embeddings.{kind}_embeddings.weight"], batch[key], axis=0)
            for kind, key in (("word", "token_ids"), ("position", "positions"), ("token_type", "token_types"))
        )
        return self._drop(self._normalize("embeddings.LayerNorm", words + positions + types))

    def _layer(self, name: str, hidden: Tensor, batch: Mapping[str, Tensor], only_cls: bool) -> Tensor:
        grid = batch["grid"]
        keys, values = (
            ops.take(self._dense(f"{name}.attention.self.{part}", hidden), grid, axis=0)
            for part in ("key", "value")
        )
        if only_cls:
            hidden = ops.take(hidden, grid[:, 0], axis=0)
        queries = self._dense(f"{name}.attention.self.query", hidden)
        if only_cls:
            mixed = self._attend(queries[:, None], keys, values, batch["present"])
        else:
            padded = self._attend(ops.take(queries, grid, axis=0), keys, values, batch["present"])
            mixed = ops.take(padded, batch["cells"], axis=0)
        hidden = self._add(f"{name}.attention.output", hidden, mixed)
        inner = self._activate(self._dense(f"{name}.intermediate.dense", hidden))
        return self._add(f"{name}.output", hidden, inner)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, present: Tensor) -> Tensor:
        """Computes attention over arrays of (pairs, tokens, width), and gives a row for each query."""
        width, heads = self.architecture.hidden_size, self.architecture.num_attention_heads
        queries, keys, values = (
            ops.transpose(ops.reshape(each, (ops.shape(present)[0], -1, heads, width // heads)), (0, 2, 1, 3))
            for each in (queries, keys, values)
        )
        mask = ops.cast(ops.where(present, 0.0, -1e9), keys.dtype)[:, None, None]
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))) * (width // heads) ** -0.5 + mask
        return ops.reshape(ops.transpose(ops.matmul(ops.softmax(scores), values), (0, 2, 1, 3)), (-1, width))

    def _activate(self, values: Tensor) -> Tensor:
        kind = self.architecture.hidden_act
        if kind == "gelu" and self.dropout:
            return _gelu_for_training(values)
        return ops.relu(values) if kind == "relu" else ops.gelu(values, approximate=kind != "gelu")

    def _add(self, name: str, hidden: Tensor, values: Tensor) -> Tensor:
        change = ops.cast(self._dense(f"{name}.dense", values), "float32")
        return self._normalize(f"{name}.LayerNorm", hidden + self._drop(change))

    def _dense(self, name: str, values: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return ops.add(ops.matmul(ops.cast(values, weight.dtype), ops.transpose(weight)), bias)

    def _normalize(self, name: str, values: Tensor) -> Tensor:
        centred = values - ops.mean(values, axis=-1, keepdims=True)
        variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
        scaled = centred * ops.rsqrt(variance + self.architecture.layer_norm_eps)
        return ops.add(scaled * self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _drop(self, values: Tensor) -> Tensor:
        return self.dropout(values, training=True) if self.dropout else values


@ops.custom_gradient
def _gelu_for_training(values: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
    """Computes GELU with its gradient written out. With the library's, a step in bfloat16 takes a sixth longer."""
    below = ops.cast(0.5 + 0.5 * ops.erf(ops.cast(values, "float32") * math.sqrt(0.5)), values.dtype)

    def gradient(upstream: Tensor) -> Tensor:
        return upstream * (below + ops.exp(ops.square(values) * -0.5) * values * (2 * math.pi) ** -0.5)

    return values * below, gradient
