"""A subsample's features with each column standardised, behind one interface for dense and sparse."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array


def side_by_side(parts: Sequence[Matrix]) -> Matrix:
    """Joins matrices of the same rows. The result is sparse if any of them is."""
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], "csr")
    return np.hstack(parts) if len(parts) > 1 else parts[0]


class Standardized:
    """Columns at mean 0 and variance 1, less the constant ones. Sparse ones are centred only implicitly."""

    def __init__(self, features: Matrix) -> None:
        self.rows, self._width = features.shape
        mean, variance = _sparse_moments(features) if sparse.issparse(features) else _dense_moments(features)
        self._kept = np.flatnonzero(variance > 1e-12 * mean**2)
        self._mean, self._scale = mean[self._kept], np.sqrt(variance[self._kept])
        self.columns = len(self._kept)

        values = features if self.columns == self._width else features[:, self._kept]
        shrink = (1 / self._scale).astype(np.float32)
        if not isinstance(values, np.ndarray):
            scaled = values.data.astype(np.float32) * shrink[values.indices]
            self._values = sparse.csr_array((scaled, values.indices, values.indptr), values.shape)
            self._shift = (self._mean / self._scale).astype(np.float32)
        else:
            self._values = (values - self._mean.astype(values.dtype)).astype(np.float32, copy=False)
            self._values *= shrink
            self._shift = np.zeros(self.columns, np.float32)
        self._transposed = self._values.T

    def project(self, weights: np.ndarray) -> np.ndarray:
        """Multiplies the features by each model's weights: (models, columns) to (models, rows)."""
        return np.ascontiguousarray((self._values @ weights.T).T) - (weights @ self._shift)[:, None]

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        """Multiplies each model's residuals by the features: (models, rows) to (models, columns)."""
        products = np.ascontiguousarray((self._transposed @ residuals.T).T)
        return products - residuals.sum(axis=1, keepdims=True) * self._shift

    def in_raw_units(self, weights: np.ndarray, intercept: float) -> tuple[np.ndarray, float]:
        """Converts a linear model's weights and intercept so that they apply to the features as they were given."""
        raw = np.zeros(self._width)
        raw[self._kept] = weights / self._scale
        return raw, intercept - float(raw[self._kept] @ self._mean)


def _dense_moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean.astype(features.dtype)
    return mean, np.einsum("ij,ij->j", centred, centred).astype(np.float64) / len(features)


def _sparse_moments(features: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    rows, width = features.shape
    values = features.data.astype(np.float64)
    mean, square = (np.bincount(features.indices, power, width) / rows for power in (values, values**2))
    return mean, square - mean**2
