"""Runs a transformer's ONNX graph: on a GPU as it is, and on a CPU in 8-bit integers unless told otherwise."""

import os
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ.setdefault(
    "ORT_DISABLE_TELEMETRY", "1"
)  # it is read at the import, and reporting is on by default

import onnxruntime

_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_GPU_BATCH_TOKENS = 16384
_LARGEST_WEIGHT = 63  # with all 8 bits, processors without VNNI overflow, and so give other vectors


class Session:
    """A graph that is ready to run. Each call takes one core, and several threads may call at once."""

    def __init__(self, graph: bytes, *, in_int8: bool, may_use_gpu: bool = True) -> None:
        session: Any = None
        if may_use_gpu and _GPU in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()  # CUDA's libraries, where pip installed them
            session = _start(graph, [_GPU, _CPU])
        # A GPU build of the runtime also lists the provider on a machine that has no card.
        self.on_gpu = session is not None and _GPU in session.get_providers()
        self._session = session if self.on_gpu else _start(quantized(graph) if in_int8 else graph, [_CPU])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def batch_size(self, length: int) -> int:
        """Tells how many texts of a length to run together.

        On a CPU it is one, since the rounding to integers would otherwise depend on a text's neighbours.
        """
        return max(1, _GPU_BATCH_TOKENS // length) if self.on_gpu else 1

    def hidden_states(self, token_ids: np.ndarray) -> np.ndarray:
        """Gives each token's last hidden state, for texts of one length."""
        given = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
            "position_ids": np.indices(token_ids.shape)[1],
        }
        return self._session.run([self._output], {name: given[name] for name in self._inputs})[0]


def _start(graph: bytes, providers: list[str]) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the engine runs a task on each core
    options.log_severity_level = 4  # errors are raised, and its log could quote a note's tokens
    slower_when_fused = [] if _GPU in providers else ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(graph, options, providers, disabled_optimizers=slower_when_fused)


def quantized(graph: bytes) -> bytes:
    """Makes a graph multiply by its weight matrices in integers, with a scale for each token and each output.

    The runtime's own `quantize_dynamic` has one scale for all of a text's tokens. A few of them have values that are
    far larger than the others', and all-mpnet-base-v2 then keeps a cosine of only 0.86 with its true vectors.
    """
    model = onnx.load_from_string(graph)
    constants = {each.name: each for each in model.graph.initializer}
    opsets = {each.domain: each.version for each in model.opset_import}
    nodes, replaced = [], set()

    def add_constant(name: str, values: np.ndarray) -> str:
        constants[name] = numpy_helper.from_array(values, name)
        return name

    tiny = add_constant("int8/tiny", np.array(1e-20, np.float32))
    axes: dict[str, Any]
    # Since operator set 18, the axes are an input.
    axes_input, axes = (
        ([add_constant("int8/axes", np.array([-1]))], {}) if opsets[""] >= 18 else ([], {"axes": [-1]})
    )
    for node in model.graph.node:
        weight = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is None or len(weight.dims) != 2 or weight.data_type != onnx.TensorProto.FLOAT:
            nodes.append(node)
            continue
        (values, name), (result,), matrix = node.input, node.output, numpy_helper.to_array(weight)
        steps = np.maximum(abs(matrix).max(axis=0), 1e-20) / _LARGEST_WEIGHT
        factors = [
            add_constant(f"{name}/int8", np.rint(matrix / steps).astype(np.int8)),
            add_constant(f"{name}/steps", steps),
        ]
        size, largest, scale, scaled, product = (f"{result}/{number}" for number in range(5))
        nodes += [
            helper.make_node("Abs", [values], [size]),
            helper.make_node("ReduceMax", [size, *axes_input], [largest], **axes),
            helper.make_node("Max", [largest, tiny], [scale]),
            helper.make_node("Div", [values, scale], [scaled]),
            helper.make_node("DynamicQuantizeMatMul", [scaled, *factors], [product], domain="com.microsoft"),
            helper.make_node("Mul", [product, scale], [result]),
        ]
        replaced.add(name)
    unused = replaced - {name for node in nodes for name in node.input}
    kept = [constant for name, constant in constants.items() if name not in unused]
    return helper.make_model(
        helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, kept),
        opset_imports=[helper.make_opsetid(*each) for each in ({"com.microsoft": 1} | opsets).items()],
        ir_version=model.ir_version,
        functions=model.functions,
    ).SerializeToString()
