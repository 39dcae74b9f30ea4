"""BERT's forward pass, for training and for scoring."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from noterep.bert.architecture import Architecture
from noterep.training.backend import ops

Tensor = Any


def in_precision(weights: Mapping[str, Tensor], dtype: str) -> dict[str, Tensor]:
    """Only the encoder's dense layers, which are nearly all of the work, leave float32."""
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
    dropout: Callable[[Tensor], Tensor] = lambda values: values

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        hidden = self._embed(batch)
        layers = self.architecture.num_hidden_layers
        for number in range(layers):
            hidden = self._layer(f"encoder.layer.{number}", hidden, batch, last=number == layers - 1)
        return self._dense("classifier", self.dropout(ops.tanh(self._dense("pooler.dense", hidden))))

    def _embed(self, batch: Mapping[str, Tensor]) -> Tensor:
        words, positions, types = (
            ops.take(self.weights[f"embeddings.{kind}_embeddings.weight"], batch[key], axis=0)
            for kind, key in (("word", "token_ids"), ("position", "positions"), ("token_type", "token_types"))
        )
        return self.dropout(self._normalize("embeddings.LayerNorm", words + positions + types))

    def _layer(self, name: str, hidden: Tensor, batch: Mapping[str, Tensor], last: bool) -> Tensor:
        width, heads = self.architecture.hidden_size, self.architecture.num_attention_heads
        pairs = ops.shape(batch["grid"])[0]

        def by_head(values: Tensor) -> Tensor:
            return ops.transpose(ops.reshape(values, (pairs, -1, heads, width // heads)), (0, 2, 1, 3))

        key, value = (
            by_head(ops.take(self._dense(f"{name}.attention.self.{part}", hidden), batch["grid"], axis=0))
            for part in ("key", "value")
        )
        if last:
            hidden = ops.take(hidden, batch["grid"][:, 0], axis=0)
        query = self._dense(f"{name}.attention.self.query", hidden) * (width // heads) ** -0.5
        query = by_head(query if last else ops.take(query, batch["grid"], axis=0))
        scores = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        scores += ops.cast(ops.where(batch["present"], 0.0, -1e9), scores.dtype)[:, None, None]
        mixed = ops.reshape(ops.transpose(ops.matmul(ops.softmax(scores), value), (0, 2, 1, 3)), (-1, width))
        mixed = mixed if last else ops.take(mixed, batch["cells"], axis=0)
        hidden = self._add(f"{name}.attention.output", hidden, mixed)
        inner = self._dense(f"{name}.intermediate.dense", hidden)
        act = self.architecture.hidden_act
        inner = ops.relu(inner) if act == "relu" else ops.gelu(inner, approximate=act != "gelu")
        return self._add(f"{name}.output", hidden, inner)

    def _add(self, name: str, hidden: Tensor, values: Tensor) -> Tensor:
        change = ops.cast(self._dense(f"{name}.dense", values), "float32")
        return self._normalize(f"{name}.LayerNorm", hidden + self.dropout(change))

    def _dense(self, name: str, values: Tensor) -> Tensor:
        weight = self.weights[f"{name}.weight"]
        return (
            ops.matmul(ops.cast(values, weight.dtype), ops.transpose(weight)) + self.weights[f"{name}.bias"]
        )

    def _normalize(self, name: str, values: Tensor) -> Tensor:
        centred = values - ops.mean(values, axis=-1, keepdims=True)
        scale = ops.rsqrt(
            ops.mean(ops.square(centred), axis=-1, keepdims=True) + self.architecture.layer_norm_eps
        )
        return centred * scale * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
