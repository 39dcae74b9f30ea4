"""Reads a BERT checkpoint from a folder or a model hub."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

import numpy as np
from platformdirs import user_cache_path
from pydantic import ValidationError

from noterep.core.errors import InputError
from noterep.nn.bert import convert
from noterep.nn.bert.architecture import Architecture
from noterep.nn.bert.hub import converted_revision, download
from noterep.nn.learner import Weights

_SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json", "added_tokens.json", "vocab.txt"]
_SAFE, _PICKLED = "model.safetensors", "pytorch_model.bin"
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turns any error while a checkpoint's file is read into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # tokenizers and safetensors raise nothing narrower
        raise InputError(f"Cannot read the checkpoint's file {file}: {error}") from None


def read_json(file: Path) -> dict[str, Any]:
    """Reads a JSON object from a file, and gives an empty one if there is no such file."""
    with reading(file):
        return dict(json.loads(file.read_bytes())) if file.exists() else {}


def locate(checkpoint: str | Path) -> Path:
    """Finds a checkpoint's folder: the one named, or else the hub's cache, into which it fetches the needed files."""
    if (folder := Path(checkpoint).expanduser()).is_dir():
        return folder
    name = str(checkpoint)
    read_architecture(download(name, _SETTINGS))  # before fetching gigabytes of another kind of model
    folder = download(name, _patterns(_SAFE))
    if _weight_files(folder, _SAFE):
        return folder
    revision = converted_revision(name, commit=folder.name)
    return download(name, [*_SETTINGS, *_patterns(_SAFE if revision else _PICKLED)], revision)


def _patterns(name: str) -> list[str]:
    return [name, f"{name}.index.json", name.replace(".", "-*-of-*.")]


def read_architecture(folder: Path) -> Architecture:
    file = folder / "config.json"
    if not file.exists():
        raise InputError(f"The checkpoint {folder} has no config.json.")
    try:
        return Architecture.model_validate(read_json(file))
    except ValidationError as error:
        problem = error.errors()[0]
        found = f" is {problem['input']!r}" if problem["loc"] and problem["type"] != "missing" else ""
        key = "".join(map(str, problem["loc"])) or "sizes"
        raise InputError(
            f"{file} is not of a BERT that noterep runs: {key}{found} ({problem['msg']})."
        ) from None


def read_weights(folder: Path, architecture: Architecture, classes: int, seed: int) -> Weights:
    """Reads the weights of the checkpoint's encoder, and adds a new classifier, and a new pooler if it has none."""
    stored = dict(stored_weights(folder))
    random = np.random.default_rng(seed)
    weights = {}
    for name, shape in architecture.shapes(classes).items():
        if name.startswith("classifier.") or (name.startswith("pooler.") and name not in stored):
            spread = architecture.initializer_range if name.endswith(".weight") else 0
            stored[name] = random.normal(0, spread, shape)
        if name not in stored or stored[name].shape != shape:
            raise InputError(f"The checkpoint {folder} lacks the weight {name} in the shape {shape}.")
        weights[name] = stored[name].astype(np.float32, copy=False)
    return weights


def stored_weights(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    import ml_dtypes  # noqa: F401  teaches NumPy bfloat16
    from safetensors.numpy import load_file

    files = _weight_files(folder, _SAFE) or list(map(_converted, _weight_files(folder, _PICKLED)))
    if not files:
        raise InputError(f"The checkpoint {folder} has neither {_SAFE} nor {_PICKLED}.")
    for file in files:
        with reading(file):
            tensors = load_file(file)
        for name, values in tensors.items():
            part, _, kind = name.removeprefix("bert.").rpartition(".")
            yield f"{part}.{_OLD_NAMES.get(kind, kind)}", values


def _weight_files(folder: Path, name: str) -> list[Path]:
    if (folder / name).exists():
        return [folder / name]
    shards = read_json(folder / f"{name}.index.json").get("weight_map", {}).values()
    return [folder / shard for shard in sorted(set(shards))]


def _converted(file: Path) -> Path:
    """Converts one of PyTorch's files to safetensors, and gives the copy, which is kept for the next time."""
    with reading(file), file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    target = user_cache_path("noterep", ensure_exists=True) / f"checkpoint-{digest}.safetensors"
    if target.exists():
        return target
    with TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch) / target.name
        done = subprocess.run([sys.executable, "-P", convert.__file__, file, partial], capture_output=True)
        if done.returncode == convert.NO_TORCH:
            raise InputError(
                f"{file} is in PyTorch's format, and converting it once needs noterep's extra `convert`. "
                "In a checkout of noterep, run `uv pip install '.[convert]'`."
            )
        if done.returncode == convert.REFUSED:
            cause = "holds more than weights" if is_zipfile(file) else "was saved before PyTorch 1.6"
            raise InputError(
                f"PyTorch cannot safely read {file}: it is damaged, or {cause}. Put a {_SAFE} beside it. "
                "On the hub, a model that lacks one often has it in a pull request by SFconvertbot."
            )
        if done.returncode:
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"Converting {file} failed with status {done.returncode}. {last_line}")
        partial.replace(target)
    return target
