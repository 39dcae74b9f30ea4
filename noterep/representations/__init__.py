"""The ways to turn a patient's notes into a vector. `base.py` has their interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from noterep.representations.base import Representation


def representation_of(kind: str) -> "type[Representation]":
    """The kind `glove` is the class `Glove` in `glove.py`. It is imported only when it is used."""
    return getattr(import_module(f"{__name__}.{kind}"), kind.capitalize())
