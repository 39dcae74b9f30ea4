"""Small moves between Arrow and NumPy that the kernels share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TIME = pa.timestamp("us", "UTC")
NEVER = np.iinfo(np.int64).max

Column = pa.Array | pa.ChunkedArray


def whole(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def mask(column: Column) -> np.ndarray:
    """Booleans, with null as false."""
    return whole(column).fill_null(False).to_numpy(zero_copy_only=False)


def microseconds(times: Column) -> np.ndarray:
    """Microseconds since 1970, with null as `NEVER`."""
    return whole(times).cast(TIME).cast(pa.int64()).fill_null(NEVER).to_numpy()


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def run_offsets(column: Column) -> np.ndarray:
    """Where each run of equal values starts, and the end."""
    if len(column) == 0:
        return np.zeros(1, np.int64)
    changes = np.flatnonzero(mask(pc.not_equal(column[1:], column[:-1]))) + 1
    return np.concatenate([[0], changes, [len(column)]])


def string_bytes(strings: Column) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and UTF-8 bytes of strings, without a copy of the bytes."""
    array = whole(strings).cast(pa.large_string())
    _, offsets, data = array.buffers()
    return (
        np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1],
        np.frombuffer(data or b"", np.uint8),
    )


def to_lists(matrix: np.ndarray, missing: np.ndarray | None = None) -> pa.ListArray:
    """One list for each row of a matrix; null where `missing`."""
    if missing is None:
        missing = np.zeros(len(matrix), bool)
    offsets = offsets_of(np.where(missing, 0, matrix.shape[1])).astype(np.int32)
    present = matrix[~missing] if missing.any() else matrix
    return pa.ListArray.from_arrays(offsets, present.ravel(), mask=pa.array(missing))


def to_matrix(lists: Column) -> np.ndarray:
    """The inverse of `to_lists`, for at least one list and no nulls."""
    return whole(lists).flatten().to_numpy().reshape(len(lists), -1)
