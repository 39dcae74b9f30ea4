"""Features, labels and concept vectors in the forms that other tools read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from noterep.core.arrays import Column, as_array, mask, offsets_of
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.features.vectors import stack_vectors

MEDS_SPLITS = {"train": "train", "validation": "tuning", "test": "held_out"}


def wall_clock(times: Column, timezone: str) -> np.ndarray:
    """Turns instants into the zone's clock times, since neither NumPy nor MEDS has time zones."""
    return as_array(times).to_pandas().dt.tz_convert(timezone).dt.tz_localize(None).to_numpy("datetime64[us]")


def label_arrays(labels: pa.Table, tasks: Sequence[str], timezone: str) -> dict[str, np.ndarray]:
    """Turns the cohort and its labels into arrays, none of which needs pickle."""
    arrays = {name: np.array(labels[name].to_pylist(), str) for name in ("patient_id", "split")}
    outcomes = [labels[task].cast(pa.float32()).to_numpy() for task in tasks]
    return arrays | {
        "index_time": wall_clock(labels["index_time"], timezone),
        "tasks": np.array(tasks, str),
        "y": np.array(outcomes, np.float32).reshape(len(tasks), len(labels)).T,
    }


def write_npz(
    path: Path, arrays: Mapping[str, np.ndarray], features: Iterable[pa.Table], sparse: bool
) -> None:
    """Writes a file as `np.savez` would, with `n_notes` and the vectors added from a part of the rows at a time.

    It goes through `features` several times, since an array's shape comes before its numbers. A sparse matrix takes
    the keys that `scipy.sparse.load_npz` reads.
    """
    n_notes, lengths, width = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], 0
    for part in features:
        n_notes.append(part["n_notes"].to_numpy().copy())
        width = width or stack_vectors(part["vector"].drop_null()[:1]).shape[1]
        if sparse:
            lengths.append(
                pc.list_value_length(pc.struct_field(part["vector"], "values")).fill_null(0).to_numpy()
            )
    arrays = {**arrays, "n_notes": np.concatenate(n_notes)}
    shape, offsets = (len(arrays["n_notes"]), width), offsets_of(np.concatenate(lengths))

    def entries(field: str) -> Iterator[np.ndarray]:
        return (pc.list_flatten(pc.struct_field(part["vector"], field)).to_numpy() for part in features)

    with ZipFile(path, "w") as archive:
        if sparse:
            arrays |= {
                "format": np.array("csr"),
                "shape": np.array(shape),
                "indptr": offsets,
                "_is_array": np.array(True),
            }
            _add_array(archive, "data", np.float32, (int(offsets[-1]),), entries("values"))
            _add_array(archive, "indices", np.int64, (int(offsets[-1]),), entries("indices"))
        else:
            _add_array(archive, "X", np.float32, shape, (_matrix(part["vector"], width) for part in features))
        for name, array in arrays.items():
            _add_array(archive, name, array.dtype, array.shape, [array])


def _matrix(vectors: Column, width: int) -> np.ndarray:
    """Stacks dense vectors, with a row of NaN for each null."""
    matrix = np.full((len(vectors), width), np.nan, np.float32)
    if vectors.null_count < len(vectors):
        matrix[mask(vectors.is_valid())] = stack_vectors(vectors.drop_null())
    return matrix


def _add_array(
    archive: ZipFile, name: str, dtype: DTypeLike, shape: tuple[int, ...], parts: Iterable[np.ndarray]
) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(np.dtype(dtype)), "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            file.write(part.astype(dtype, copy=False).tobytes())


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
