"""Whether the extra `networks` is installed, found without importing it."""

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
