"""BERT as its paper gives it: one pair at a time, every token through every layer, in float64."""

import numpy as np
from scipy.special import ndtr, softmax

ACTIVATIONS = {
    "gelu": lambda x: x * ndtr(x),
    "gelu_new": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "relu": lambda x: np.maximum(x, 0),
}


def naive_probabilities(architecture, weights, encoded):
    weights = {name: values.astype(np.float64) for name, values in weights.items()}
    pairs = encoded.select(["token_ids", "first_tokens"]).to_pylist()
    return np.array([_one_pair(architecture, weights, **pair) for pair in pairs])


def _one_pair(architecture, weights, token_ids, first_tokens):
    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + architecture.layer_norm_eps)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = [
        weights["embeddings.word_embeddings.weight"][token]
        + weights["embeddings.position_embeddings.weight"][position]
        + weights["embeddings.token_type_embeddings.weight"][int(position >= first_tokens)]
        for position, token in enumerate(token_ids)
    ]
    x = normalize("embeddings", np.array(x))
    for layer in (f"encoder.layer.{number}" for number in range(architecture.num_hidden_layers)):
        heads = (
            np.hsplit(dense(f"{layer}.attention.self.{part}", x), architecture.num_attention_heads)
            for part in ("query", "key", "value")
        )
        mixed = np.hstack(
            [softmax(q @ k.T / np.sqrt(q.shape[1]), 1) @ v for q, k, v in zip(*heads, strict=True)]
        )
        x = normalize(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", mixed))
        inner = ACTIVATIONS[architecture.hidden_act](dense(f"{layer}.intermediate.dense", x))
        x = normalize(f"{layer}.output", x + dense(f"{layer}.output.dense", inner))
    return softmax(dense("classifier", np.tanh(dense("pooler.dense", x[0]))))
