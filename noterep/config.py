"""The config: every package's keys together, from a YAML file and `--set` options."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from noterep.adr.settings import AdrSettings
from noterep.core.errors import InputError
from noterep.core.yaml_text import MOST_BYTES, MOST_DEPTH, parse_yaml
from noterep.models.settings import ModelSettings

_MOST_PROBLEMS = 10
_PLAIN_WORDS = {
    "extra_forbidden": "unknown key",
    "missing": "this key is required",
}


class Config(ModelSettings, AdrSettings):  # type: ignore[misc]  # pydantic's plugin gives each a constructor
    """All the keys. Each package's `settings.py` adds its own to those of the packages that it builds on."""


def load_config(path: str | Path, overrides: Sequence[str] = ()) -> Config:
    path = Path(path)
    try:
        with path.open("rb") as file:
            settings = parse_yaml(file.read(MOST_BYTES + 1), str(path)) or {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: a config is YAML with keys such as `warehouse` and `sources`.")
    for override in overrides:
        _override(settings, override)
    context = {"folder": path.absolute().parent}
    try:
        # A kind's settings load its libraries, so a mistake in any other key is looked for first.
        Config.model_validate(settings | {"feature_sets": {}, "models": {}}, context=context)
        return Config.model_validate(settings, context=context)
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_describe, error.errors()[:_MOST_PROBLEMS]))}.") from None


def _describe(problem: ErrorDetails) -> str:
    keys = [str(key) for key in problem["loc"] if key != "[key]"]  # pydantic's own addition
    words = _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return ": ".join(filter(None, [".".join(keys), words.removesuffix(".")]))


def _override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise InputError("--set takes key=value, such as feature_sets.glove.dim=100.")
    # The names of Spark's settings have dots of their own.
    *parents, leaf = key.strip().split(".", 1 if key.startswith("spark.") else -1)
    if len(parents) >= MOST_DEPTH:
        raise InputError(f"--set: a key is nested more than {MOST_DEPTH} deep.")
    for parent in parents:
        child = settings.get(parent) or {}
        if not isinstance(child, dict):
            raise InputError(f"--set {key}: {parent} has no keys; set it whole.")
        settings[parent] = dict(child)  # a YAML alias may share it
        settings = settings[parent]
    settings[leaf] = parse_yaml(value, f"--set {key}")
