"""A network's sizes and options, apart from Keras."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    words: int
    dim: int
    units: int
    categories: int
    cell: str = "gru"
    pooling: str = "max"
