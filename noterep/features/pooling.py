"""Min, mean and max over each note's tokens, and then over a row's notes.

No note's vector is ever made: the minimum and maximum need only a row's distinct tokens, and the mean of means is
one weighted sum of them.
"""

import numpy as np
from numba import njit

from noterep.timeline.histories import Histories


def pool(histories: Histories, vectors: np.ndarray) -> np.ndarray:
    """Pools token vectors into `[min, mean, max]` for each row. A row without notes gets zeros."""
    return _pool(
        histories.token_offsets, histories.token_ids, histories.row_offsets, histories.row_notes, vectors
    )


@njit(cache=True, nogil=True)
def _pool(
    token_offsets: np.ndarray,
    token_ids: np.ndarray,
    row_offsets: np.ndarray,
    row_notes: np.ndarray,
    vectors: np.ndarray,
) -> np.ndarray:
    n_tokens, dim = vectors.shape
    pooled = np.zeros((len(row_offsets) - 1, 3 * dim), np.float32)
    weights, distinct = np.zeros(n_tokens), np.empty(n_tokens + 1, np.uint32)
    low, mean, high = np.empty(dim, np.float32), np.empty(dim), np.empty(dim, np.float32)
    for row in range(len(pooled)):
        notes = row_notes[row_offsets[row] : row_offsets[row + 1]]
        if len(notes) == 0:
            continue
        n_distinct = 0
        for note in notes:
            tokens = token_ids[token_offsets[note] : token_offsets[note + 1]]
            share = 1 / (len(tokens) * len(notes))
            for token in tokens:
                distinct[n_distinct] = token
                n_distinct += weights[token] == 0
                weights[token] += share
        low[:], mean[:], high[:] = np.inf, 0, -np.inf
        for token in distinct[:n_distinct]:
            weight, vector = weights[token], vectors[token]
            weights[token] = 0
            for k in range(dim):
                value = vector[k]
                low[k] = value if value < low[k] else low[k]
                mean[k] += weight * value
                high[k] = value if value > high[k] else high[k]
        pooled[row, :dim], pooled[row, dim : 2 * dim], pooled[row, 2 * dim :] = low, mean, high
    return pooled
