"""Moves over rows that share a key."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import TIME, Column, whole


def greatest_by(keys: Column, values: np.ndarray) -> np.ndarray:
    """For each row, the greatest value among the rows with its key."""
    encoded = whole(keys).dictionary_encode(null_encoding="encode")
    groups = encoded.indices.to_numpy()
    greatest = np.full(len(encoded.dictionary), np.iinfo(np.int64).min)
    np.maximum.at(greatest, groups, values)
    return greatest[groups]


def joined(rows: pa.Table, names: Sequence[str]) -> Column:
    """Several columns as one key."""
    columns = [rows[name].cast(pa.int64()) if rows[name].type == TIME else rows[name] for name in names]
    return pc.binary_join_element_wise(
        *(column.cast(pa.string()) for column in columns), "\0", null_handling="replace"
    )


def digest(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    keys = joined(rows, names).cast(pa.binary()).to_pylist()
    return np.frombuffer(b"".join(hashlib.sha256(key).digest()[:8] for key in keys), "<i8")
