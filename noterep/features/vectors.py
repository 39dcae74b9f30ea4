"""From windows to the columns `n_notes` and `vector`, and back to a matrix."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from noterep.core.arrays import Column, as_array, mask, offsets_of, to_lists, with_columns
from noterep.core.threads import map_in_threads
from noterep.engine.dataset import Dataset
from noterep.features.base import Representation, most_notes
from noterep.timeline.join import Join
from noterep.timeline.rows import KEYS
from noterep.timeline.windows import Windows

_DENSE = pa.list_(pa.float32())
_SPARSE = pa.struct([("size", pa.int32()), ("indices", pa.list_(pa.int32())), ("values", _DENSE)])


def vector_fields(model: Representation) -> list[pa.Field]:
    return [pa.field("n_notes", pa.int32()), pa.field("vector", _SPARSE if model.sparse else _DENSE)]


def vectors_of(join: Join, rows: Dataset, notes: Dataset, model: Representation) -> Dataset:
    """Gives the rows, in another order, with `n_notes` and `vector` added."""
    shared, schema = rows.engine.share(model), pa.schema([*rows.schema, *vector_fields(model)])
    return join.map_windows(rows, notes, lambda windows: featurize(windows, shared.value), schema)


def vectors_in_order(join: Join, rows: pa.Table, model: Representation) -> pa.Table:
    """Gives the rows' `n_notes` and `vector`, in their order. It works in this process, a few patients at a time."""
    rows = with_columns(rows.select(KEYS), position=np.arange(len(rows)))
    parts = map_in_threads(lambda windows: list(featurize(windows, model)), join.windows(rows))
    nothing = pa.schema([*rows.schema, *vector_fields(model)]).empty_table()
    found = pa.concat_tables([nothing, *chain.from_iterable(parts)])
    return found.select(["n_notes", "vector"]).take(np.argsort(found["position"].to_numpy()))


def featurize(windows: Windows, model: Representation) -> Iterator[pa.Table]:
    for rows, histories, _ in windows.histories(model.tokens):
        with_tokens = np.minimum(histories.n_notes, most_notes(model))
        n_notes = np.max([with_tokens, *(each.n_notes for each in histories.encoded.values())], axis=0)
        vectors, missing = model.transform(histories), n_notes == 0
        column = (
            _to_structs(vectors, missing)
            if model.sparse
            else to_lists(vectors.astype(np.float32, copy=False), missing)
        )
        yield with_columns(rows, n_notes=n_notes.astype(np.int32), vector=column)


def stack_vectors(vectors: Column) -> np.ndarray | csr_array:
    """Stacks vectors, none of which may be null, as the rows of a matrix."""
    vectors = as_array(vectors)
    if not pa.types.is_struct(vectors.type):
        return vectors.flatten().to_numpy().reshape(len(vectors), -1 if len(vectors) else 0)
    size, indices, values = vectors.flatten()
    parts = (
        values.flatten().to_numpy(),
        indices.flatten().to_numpy(),
        offsets_of(indices.value_lengths().to_numpy()),
    )
    return csr_array(parts, shape=(len(vectors), size[0].as_py() if len(vectors) else 0))


def zero_filled(vectors: Column, width: int = 0) -> np.ndarray | csr_array:
    """Stacks vectors as the rows of a matrix, with zeros in place of the null ones. `width` is for when all are."""
    present, found = mask(vectors.is_valid()), stack_vectors(vectors.drop_null())
    if not present.any():
        return csr_array((len(present), width), dtype=np.float32)
    if present.all():
        return found
    if isinstance(found, csr_array):
        offsets = found.indptr[offsets_of(present)]
        return csr_array((found.data, found.indices, offsets), (len(present), found.shape[1]))
    matrix = np.zeros((len(present), found.shape[1]), found.dtype)
    matrix[present] = found
    return matrix


def mean_cosine_distance(before: Column, after: Column) -> float:
    if len(before) == 0:
        return 0.0
    a, b = stack_vectors(before), stack_vectors(after)
    lengths = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return float(np.mean(1 - (a * b).sum(axis=1) / np.maximum(lengths, np.finfo(np.float32).tiny)))


def _to_structs(matrix: csr_array, missing: np.ndarray) -> pa.Array:
    offsets = matrix.indptr.astype(np.int32)
    parts = [
        pa.array(np.full(len(missing), matrix.shape[1], np.int32)),
        pa.ListArray.from_arrays(offsets, matrix.indices.astype(np.int32)),
        pa.ListArray.from_arrays(offsets, matrix.data.astype(np.float32)),
    ]
    return pa.StructArray.from_arrays(parts, fields=list(_SPARSE), mask=pa.array(missing))
