"""Min, mean and max over each note's tokens, and then over a row's notes.

No note's vector is ever made: the minimum and maximum need only a row's distinct tokens, and the mean of means is
one weighted sum of them.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from noterep.timeline.histories import Histories


def pool(histories: Histories, vectors: np.ndarray) -> np.ndarray:
    """Pools token vectors into `[min, mean, max]` for each row. A row without notes gets zeros."""
    return _pool(
        histories.token_offsets, histories.token_ids, histories.row_offsets, histories.row_notes, vectors
    )


def attribute_pooled(histories: Histories, vectors: np.ndarray, weights: np.ndarray) -> csr_array:
    """Traces each row's score, `weights @ vector`, back through the pooling to the tokens.

    Each minimum and maximum is one token's and the mean is shared out, so they add up to the score.
    """
    notes = _averaging(histories.token_offsets, histories.token_ids, len(vectors))
    shares = _averaging(histories.row_offsets, histories.row_notes, notes.shape[0]) @ notes
    shares.sort_indices()
    on_low, on_mean, on_high = np.split(weights, 3)
    shares.data *= (vectors @ on_mean)[shares.indices]
    _add_extremes(shares.indptr, shares.indices, shares.data, vectors, on_low, on_high)
    return shares


def _averaging(offsets: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    lengths = np.diff(offsets)
    return csr_array((1 / np.repeat(lengths, lengths), columns, offsets), (len(lengths), width))


@njit(cache=True, nogil=True)
def _add_extremes(
    offsets: np.ndarray,
    tokens: np.ndarray,
    terms: np.ndarray,
    vectors: np.ndarray,
    on_low: np.ndarray,
    on_high: np.ndarray,
) -> None:
    dim = vectors.shape[1]
    low, high = np.empty(dim, np.float32), np.empty(dim, np.float32)
    lowest, highest = np.zeros(dim, np.int64), np.zeros(dim, np.int64)
    for row in np.flatnonzero(np.diff(offsets)):
        low[:], high[:] = np.inf, -np.inf
        for cell in range(offsets[row], offsets[row + 1]):
            vector = vectors[tokens[cell]]
            for k in range(dim):
                if vector[k] < low[k]:
                    low[k], lowest[k] = vector[k], cell
                if vector[k] > high[k]:
                    high[k], highest[k] = vector[k], cell
        for k in range(dim):
            terms[lowest[k]] += on_low[k] * low[k]
            terms[highest[k]] += on_high[k] * high[k]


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
