"""Hashes that are the same on every machine and in every release."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from noterep.core.arrays import Column, joined, mask, string_bytes


@njit(cache=True, nogil=True, inline="always")
def mix(value: Any) -> Any:
    """Scrambles a number by SplitMix64, into a uint64 whose every bit depends on every bit of it."""
    z = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=True, nogil=True)
def _hash_each(offsets: np.ndarray, data: np.ndarray, seed: int) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        state = mix(seed)
        for byte in data[offsets[row] : offsets[row + 1]]:
            state = mix(state ^ np.uint64(byte))
        hashes[row] = state
    return hashes


def hash_strings(strings: Column, seed: int = 0) -> np.ndarray:
    return _hash_each(*string_bytes(strings), seed)


def fingerprint(*values: Any) -> str:
    """Makes a short name for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def digest(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    """Hashes some columns of each row into one number."""
    keys = joined(rows, names).cast(pa.binary()).to_pylist()
    return np.frombuffer(b"".join(hashlib.sha256(key).digest()[:8] for key in keys), "<i8")


def quick_digest(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    """Does what `digest` does, with other results and several times faster on short values."""
    return _hash_columns(rows, names).view(np.int64)


def _hash_columns(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.select(list(names)).columns:
        if column.null_count == len(column):
            own = np.zeros(len(rows), np.uint64)
        elif pa.types.is_string(column.type):
            own = hash_strings(column.fill_null(""))
        elif pa.types.is_floating(column.type):
            own = column.fill_null(0).to_numpy().view(np.uint64)
        else:
            own = column.cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64)
        _mix_into(hashes, own, mask(column.is_valid()))
    return hashes


@njit(cache=True, nogil=True)
def _mix_into(hashes: np.ndarray, values: np.ndarray, is_valid: np.ndarray) -> None:
    for row in range(len(hashes)):
        hashes[row] = mix(hashes[row] ^ mix(values[row]) if is_valid[row] else hashes[row])


class KeyFilter:
    """Picks out the rows that agree with some others in key columns. Very rarely it lets another row through.

    Arrow's `is_in` would build its table of all the keys again for every batch.
    """

    def __init__(self, keys: pa.Table) -> None:
        self._columns = keys.column_names
        self._hashes = np.unique(_hash_columns(keys, self._columns))

    def __call__(self, rows: pa.Table) -> pa.Table:
        matches = self.matches(rows)
        return rows if matches.all() else rows.filter(matches)

    def matches(self, rows: pa.Table) -> np.ndarray:
        if not len(self._hashes):
            return np.zeros(len(rows), bool)
        hashes = _hash_columns(rows, self._columns)
        nearest = np.minimum(np.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        return self._hashes[nearest] == hashes
