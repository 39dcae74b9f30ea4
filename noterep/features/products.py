"""Multiplies a sparse matrix by a dense one several times faster than SciPy, which is most of what LSA does."""

from itertools import pairwise

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from noterep.core.threads import map_in_threads

_CELLS_PER_TASK = 1 << 18


def times(rows: csr_array, dense: np.ndarray) -> np.ndarray:
    """Gives `rows @ dense` in float32. Each row is summed in its own order, whatever the threads and the other rows."""
    product = np.zeros((rows.shape[0], dense.shape[1]), np.float32)
    # Writable and of one type, so that there is one compiled signature.
    offsets, columns = rows.indptr.astype(np.int64), np.require(rows.indices, np.int32, ["C", "W"])
    values, dense = np.require(rows.data, np.float32, ["C", "W"]), np.require(dense, np.float32, ["C", "W"])
    cuts = [*np.unique(np.searchsorted(offsets, np.arange(0, offsets[-1], _CELLS_PER_TASK))), len(product)]

    def add(span: tuple[int, int]) -> None:
        _add_products(offsets[span[0] : span[1] + 1], columns, values, dense, product[span[0] : span[1]])

    list(map_in_threads(add, pairwise(cuts), ahead=len(cuts)))
    return product


@njit(cache=True, nogil=True)
def _add_products(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, product: np.ndarray
) -> None:
    for row in range(len(product)):
        total, cell, end = product[row], offsets[row], offsets[row + 1]
        while cell + 4 <= end:  # four at a time, so that their cache misses overlap
            a, b, c, d = values[cell], values[cell + 1], values[cell + 2], values[cell + 3]
            i, j, k, m = columns[cell], columns[cell + 1], columns[cell + 2], columns[cell + 3]
            w, x, y, z = dense[i], dense[j], dense[k], dense[m]
            for place in range(len(total)):
                total[place] = total[place] + a * w[place] + b * x[place] + c * y[place] + d * z[place]
            cell += 4
        for last in range(cell, end):
            a, w = values[last], dense[columns[last]]
            for place in range(len(total)):
                total[place] += a * w[place]
