"""Latent semantic analysis of whole patients, shaped for a linear model with few labels.

A patient's tf-idf is projected onto the training patients' principal components. Each component is stretched by
its singular value, so that a penalised model leans on the strong ones first. A model that standardises its columns
would undo that, so the components are then mixed by a random rotation, which gives all columns a like variance.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy.linalg import qr
from scipy.sparse import csr_array, diags_array, vstack

from noterep.core.arrays import as_array, to_lists, to_matrix
from noterep.core.errors import InputError
from noterep.core.threads import one_blas_thread
from noterep.features.base import Corpus, once
from noterep.features.kinds import TokenSpec
from noterep.features.kinds.bow import count_notes
from noterep.features.products import times
from noterep.timeline.histories import Histories

_SPARE_COMPONENTS = 16
_POWER_STEPS = 2
_LEVELLED_COMPONENTS = 5  # the strongest are stretched alike, or they would drown the others


class LsaSpec(TokenSpec):
    kind: Literal["lsa"]
    dim: int = Field(300, ge=1, le=2048)
    max_training_rows: int = Field(100_000, ge=1)


@dataclass(frozen=True)
class Lsa:
    tokens: pa.Array
    idf: np.ndarray
    vectors: np.ndarray
    sparse: ClassVar[bool] = False

    @classmethod
    def fit(cls, spec: LsaSpec, corpus: Corpus) -> Self:
        return once(corpus, spec, lambda: cls._fit(spec, corpus))

    @classmethod
    def _fit(cls, spec: LsaSpec, corpus: Corpus) -> Self:
        tokens = corpus.vocabulary().tokens
        # One thread, because the last digits of a sum depend on how BLAS divides it.
        with corpus.step("Training LSA"), one_blas_thread():
            counts = _training_counts(corpus, spec.max_training_rows)
            rows_with = np.bincount(counts.indices, minlength=len(tokens))
            idf = (1 + np.log((1 + counts.shape[0]) / (1 + rows_with))).astype(np.float32)
            random = np.random.default_rng(corpus.seed)
            axes, spreads = stretched_axes(tf_idf(counts, idf), spec.dim, random)
            if spreads[0] < 1e-4:
                raise InputError("LSA has nothing to learn: all training patients have the same tokens.")
            rotation = _orthonormal(random.standard_normal((spec.dim, axes.shape[1]), np.float32))
            longest = max(spreads[:_LEVELLED_COMPONENTS][-1], spreads[0] / 4)  # there may be fewer that vary
            return cls(tokens, idf, axes @ (rotation / np.maximum(spreads, longest)).T)

    def tables(self) -> dict[str, pa.Table]:
        columns = {"token": self.tokens, "idf": self.idf, "vector": to_lists(self.vectors)}
        return {"concept_vectors": pa.table(columns)}

    @classmethod
    def load(cls, spec: LsaSpec, tables: dict[str, pa.Table]) -> Self:
        table = tables["concept_vectors"]
        return cls(as_array(table["token"]), table["idf"].to_numpy(), to_matrix(table["vector"]).copy())

    def transform(self, histories: Histories) -> np.ndarray:
        return times(tf_idf(count_notes(histories, len(self.tokens)), self.idf), self.vectors)

    def attribute(self, histories: Histories, weights: np.ndarray) -> csr_array:
        return tf_idf(count_notes(histories, len(self.tokens)), self.idf) @ diags_array(
            self.vectors @ weights
        )

    def concept_vectors(self) -> np.ndarray:
        return self.vectors


def tf_idf(counts: csr_array, idf: np.ndarray) -> csr_array:
    """Weights counts as log(1 + count) x idf, and scales each row to unit length."""
    weights, sizes = np.log1p(counts.data) * idf[counts.indices], np.diff(counts.indptr)
    squares = csr_array((weights * weights, counts.indices, counts.indptr), counts.shape)
    weights /= np.repeat(np.sqrt(squares @ np.ones(len(idf), np.float32)), sizes)
    return csr_array((weights, counts.indices, counts.indptr), counts.shape)


def stretched_axes(rows: csr_array, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Finds the leading principal axes as columns, each as long as its singular value, and those values.

    It is Halko et al.'s method with implicit centring.
    """
    columns = csr_array(rows.T)
    basis = random.standard_normal((rows.shape[0], min(count + _SPARE_COMPONENTS, *rows.shape)), np.float32)
    # Centring the rows is the same as centring whatever has one number for each row.
    sketch = times(columns, basis - basis.mean(axis=0))
    for _ in range(_POWER_STEPS):
        basis = times(rows, sketch)
        basis = _orthonormal(basis - basis.mean(axis=0))
        sketch = times(columns, basis - basis.mean(axis=0))
    squares, turn = np.linalg.eigh((sketch.T @ sketch).astype(np.float64))
    spreads = np.sqrt(np.maximum(squares[::-1][:count], 0)).astype(np.float32)
    return sketch @ turn[:, ::-1][:, :count].astype(np.float32), spreads


def _training_counts(corpus: Corpus, most_rows: int) -> csr_array:
    tokens, parts = corpus.vocabulary().tokens, []
    for histories in corpus.histories(tokens):
        parts.append(count_notes(histories, len(tokens))[histories.n_notes > 0][:most_rows])
        if (most_rows := most_rows - parts[-1].shape[0]) == 0:
            break
    return vstack(parts, format="csr")


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return qr(columns, mode="economic", overwrite_a=True)[0]
