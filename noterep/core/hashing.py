"""Hashes that are the same on every machine and in every release."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from noterep.core.arrays import TIME, Column, joined, microseconds, string_bytes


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


class KeyFilter:
    """Picks out the rows that agree with some others in key columns. Very rarely it lets another row through.

    Arrow's `is_in` would build its table of all the keys again for every batch.
    """

    def __init__(self, keys: pa.Table) -> None:
        self._columns = keys.column_names
        self._hashes = np.unique(self._hashed(keys))

    def __call__(self, rows: pa.Table) -> pa.Table:
        if not len(self._hashes):
            return rows[:0]
        hashes = self._hashed(rows)
        nearest = np.minimum(np.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        return rows.filter(self._hashes[nearest] == hashes)

    def _hashed(self, rows: pa.Table) -> np.ndarray:
        hashes = np.zeros(len(rows), np.uint64)
        for column in rows.select(self._columns).columns:
            hashes ^= (
                microseconds(column).view(np.uint64)
                if column.type == TIME
                else hash_strings(column.fill_null(""))
            )
        return hashes
