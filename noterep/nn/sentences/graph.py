"""Writes a transformer of BERT's family as an ONNX graph, so that a model with only safetensors needs no PyTorch.

The graph takes `input_ids`, in rows of one length and without padding, and gives each token's last hidden state.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from noterep.core.errors import InputError

_FIRST_POSITION_IS_ZERO = ("bert", "distilbert")  # the others count on from the id of the padding
_MODEL_TYPES = (*_FIRST_POSITION_IS_ZERO, "roberta", "xlm-roberta", "camembert", "mpnet")
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_FUSED = "com.microsoft"  # ONNX Runtime's own operators
# Other families' settings and weights, as BERT names them.
_SETTING_NAMES = {
    "activation": "hidden_act",
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
}
_WEIGHT_NAMES = {
    r"^(distilbert|roberta|mpnet)\.": "",
    r"^transformer\.": "encoder.",
    r"attn\.q|q_lin": "self.query",
    r"attn\.k|k_lin": "self.key",
    r"attn\.v|v_lin": "self.value",
    r"attn\.o|out_lin": "output.dense",
    r"attention\.LayerNorm|sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    r"output_layer_norm": "output.LayerNorm",
}
_BUCKETS_EACH_WAY, _FURTHEST = 16, 128  # of MPNet's relative positions


def can_build(config: dict[str, Any]) -> bool:
    """Tells whether `build_graph` knows the architecture in a model's config.json."""
    return (
        config.get("model_type") in _MODEL_TYPES
        and _as_berts(config)["hidden_act"] in _ACTIVATIONS
        and config.get("position_embedding_type") in (None, "absolute")
        and not config.get("is_decoder")
        and "auto_map" not in config  # which brings its own code
    )


def first_position(config: dict[str, Any]) -> int:
    """Tells which of the position embeddings a text's first token gets."""
    counts_on = config.get("model_type") in set(_MODEL_TYPES) - set(_FIRST_POSITION_IS_ZERO)
    return config.get("pad_token_id", 1) + 1 if counts_on else 0


def build_graph(config: dict[str, Any], weights: Iterable[tuple[str, np.ndarray]]) -> Any:
    """Makes the graph from a model's config.json and its named weights."""
    config = _as_berts(config)
    graph = _Graph({_berts_name(name): values for name, values in weights}, config["layer_norm_eps"])
    places = graph.weight("embeddings.position_embeddings.weight")[first_position(config) :]
    if config["model_type"] not in ("distilbert", "mpnet"):
        places = places + graph.weight("embeddings.token_type_embeddings.weight")[0]
    length = graph.add("Squeeze", graph.add("Shape", "input_ids", start=1))
    positions = graph.add("Range", np.array(0), length, np.array(1))
    words = graph.add("Gather", graph.weight("embeddings.word_embeddings.weight"), "input_ids")
    hidden = graph.add_and_normalize(words, graph.add("Gather", places, positions), "embeddings")
    # The empty names are the operator's bias and padding mask.
    by_distance = (
        ["", "", _distance_bias(graph, positions, len(places))] if config["model_type"] == "mpnet" else []
    )
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        projected = [
            graph.dense(hidden, f"{layer}.attention.self.{each}") for each in ("query", "key", "value")
        ]
        attended = graph.add(
            "MultiHeadAttention",
            *projected,
            *by_distance,
            domain=_FUSED,
            num_heads=config["num_attention_heads"],
        )
        attended = graph.dense(attended, f"{layer}.attention.output.dense")
        hidden = graph.add_and_normalize(attended, hidden, f"{layer}.attention.output")
        wide = graph.dense(hidden, f"{layer}.intermediate.dense")
        wide = graph.add(_ACTIVATIONS[config["hidden_act"]], wide, domain=_FUSED)
        hidden = graph.add_and_normalize(
            graph.dense(wide, f"{layer}.output.dense"), hidden, f"{layer}.output"
        )
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])
    states = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, ["texts", "tokens", places.shape[1]])
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [ids], [states], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def weight(self, name: str) -> np.ndarray:
        if name not in self._weights:
            raise InputError(f"The model lacks the weight {name}.")
        return self._weights[name].astype(np.float32, copy=False)

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Adds an operation on constants and on earlier results, and names its result."""
        result = f"result{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [result], f"make_{result}", **attributes))
        return result

    def dense(self, values: str, name: str) -> str:
        product = self.add("MatMul", values, self.weight(f"{name}.weight").T)
        return self.add("Add", product, self.weight(f"{name}.bias"))

    def add_and_normalize(self, values: str, added: str, name: str) -> str:
        scale, shift = (self.weight(f"{name}.LayerNorm.{each}") for each in ("weight", "bias"))
        return self.add(
            "LayerNormalization", self.add("Add", values, added), scale, shift, epsilon=self._epsilon
        )

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _distance_bias(graph: _Graph, positions: str, longest: int) -> str:
    """Adds what MPNet gives each head's attention for the distance between two tokens, and names it."""
    ahead, exact = np.arange(-longest, longest), _BUCKETS_EACH_WAY // 2
    far = np.log2(np.maximum(abs(ahead), exact) / exact) / np.log2(_FURTHEST / exact) * exact
    buckets = np.where(abs(ahead) < exact, abs(ahead), np.minimum(exact + far.astype(int), 2 * exact - 1))
    biases = graph.weight("encoder.relative_attention_bias.weight")[buckets + _BUCKETS_EACH_WAY * (ahead > 0)]
    distances = graph.add("Sub", positions, graph.add("Unsqueeze", positions, np.array([1])))
    return graph.add("Gather", biases.T[None], graph.add("Add", distances, np.array(longest)), axis=2)


def _as_berts(config: dict[str, Any]) -> dict[str, Any]:
    renamed = {_SETTING_NAMES.get(name, name): value for name, value in config.items()}
    return {"hidden_act": "gelu", "layer_norm_eps": 1e-12} | renamed


def _berts_name(name: str) -> str:
    for pattern, berts in _WEIGHT_NAMES.items():
        name = re.sub(pattern, berts, name)
    return name
