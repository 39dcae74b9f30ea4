"""Features, labels and concept vectors in the forms that other tools read."""

import re
from collections.abc import Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.features.vectors import stack_vectors

MEDS_SPLITS = {"train": "train", "validation": "tuning", "test": "held_out"}


def wall_clock(times: Column, timezone: str) -> np.ndarray:
    """Turns instants into the zone's clock times, since neither NumPy nor MEDS has time zones."""
    return as_array(times).to_pandas().dt.tz_convert(timezone).dt.tz_localize(None).to_numpy("datetime64[us]")


def as_arrays(features: pa.Table, tasks: Sequence[str], timezone: str) -> dict[str, np.ndarray]:
    """Turns features and labels into arrays for `np.savez`, none of which needs pickle.

    A sparse matrix takes the keys that `scipy.sparse.load_npz` reads.
    """
    arrays = {name: np.array(features[name].to_pylist(), str) for name in ("patient_id", "split")}
    labels = [features[task].cast(pa.float32()).to_numpy() for task in tasks]
    arrays |= {
        "index_time": wall_clock(features["index_time"], timezone),
        "n_notes": features["n_notes"].to_numpy(),
        "tasks": np.array(tasks, str),
        "y": np.array(labels, np.float32).reshape(len(tasks), len(features)).T,
    }
    present = mask(features["vector"].is_valid())
    vectors = stack_vectors(features["vector"].drop_null())
    if isinstance(vectors, np.ndarray):
        matrix = np.full((len(features), vectors.shape[1]), np.nan, np.float32)
        matrix[present] = vectors
        return arrays | {"X": matrix}
    return arrays | {
        "format": np.array("csr"),
        "shape": np.array([len(features), vectors.shape[1]]),
        "data": vectors.data,
        "indices": vectors.indices,
        "indptr": vectors.indptr[np.concatenate([[0], np.cumsum(present)])],
        "_is_array": np.array(True),
    }


def subject_ids(patient_ids: Column) -> tuple[pa.Array, bool]:
    """Gives the whole numbers that MEDS needs, and tells whether they are the ids themselves and not their hashes."""
    patients = as_array(patient_ids)
    if mask(pc.match_substring_regex(patients, r"^(0|-?[1-9]\d{0,18})$")).all():
        numbers = patients.cast(pa.decimal128(19))
        if mask(pc.less_equal(pc.abs(numbers), np.iinfo(np.int64).max)).all():
            return numbers.cast(pa.int64()), True
    return pa.array((hash_strings(patients) >> np.uint64(1)).astype(np.int64)), False


def write_word2vec(tokens: Sequence[str], vectors: np.ndarray, file: IO[bytes]) -> None:
    """Writes vectors in word2vec's text format.

    A space ends a token in this format, so any within one becomes an underscore.
    """
    keys = [re.sub(r"\s", "_", token) for token in tokens]
    if len(set(keys)) < len(keys):
        raise InputError(
            "Some tokens differ only by a space or an underscore, so word2vec's format cannot hold them."
        )
    file.write(f"{len(keys)} {vectors.shape[1]}\n".encode())
    numbers = " ".join(["%.9g"] * vectors.shape[1])  # enough to give back each float32
    for key, vector in zip(keys, vectors, strict=True):
        file.write(f"{key} {numbers % tuple(vector.tolist())}\n".encode())
