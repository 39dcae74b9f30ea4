"""Whether the extras `networks` and `encoders` are installed, found without importing them."""

from importlib.util import find_spec

from noterep.core.errors import InputError


def has_networks() -> bool:
    return all(map(find_spec, ("tensorflow", "keras", "horovod", "tokenizers", "safetensors")))


def require_networks() -> None:
    if not has_networks():
        raise InputError(
            "The GRU and BERT need noterep's extra `networks`. "
            "In a checkout of noterep, run `make setup` or `uv pip install '.[networks]'`."
        )


def require_encoders() -> None:
    if not all(map(find_spec, ("onnxruntime", "onnx", "tokenizers", "safetensors", "huggingface_hub"))):
        raise InputError(
            "A sentence encoder needs noterep's extra `encoders`. "
            "In a checkout of noterep, run `make setup` or `uv pip install '.[encoders]'`."
        )
