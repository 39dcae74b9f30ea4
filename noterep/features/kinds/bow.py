"""Bag of words: for each token, how many of a patient's notes have it."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, diags_array

from noterep.core.arrays import as_array
from noterep.core.errors import InputError
from noterep.features.base import Corpus
from noterep.features.kinds import TokenSpec
from noterep.timeline.histories import Histories


class BowSpec(TokenSpec):
    kind: Literal["bow"]
    has_concept_vectors: ClassVar[bool] = False


@dataclass(frozen=True)
class Bow:
    tokens: pa.Array  # sorted, and the columns are in this order
    sparse: ClassVar[bool] = True

    @classmethod
    def fit(cls, spec: BowSpec, corpus: Corpus) -> Self:
        return cls(corpus.vocabulary().tokens.sort())

    def tables(self) -> dict[str, pa.Table]:
        return {"tokens": pa.table({"token": self.tokens})}

    @classmethod
    def load(cls, spec: BowSpec, tables: dict[str, pa.Table]) -> Self:
        return cls(as_array(tables["tokens"]["token"]))

    def transform(self, histories: Histories) -> csr_array:
        return count_notes(histories, len(self.tokens)).sorted_indices()

    def attribute(self, histories: Histories, weights: np.ndarray) -> csr_array:
        return self.transform(histories) @ diags_array(weights)

    def concept_vectors(self) -> np.ndarray:
        raise InputError("A bag of words has no concept vectors.")


def count_notes(histories: Histories, n_tokens: int) -> csr_array:
    """Counts each row's notes with each token. A row's cells are in an order that depends on that row alone."""
    notes = _incidence(histories.token_offsets, histories.token_ids, n_tokens)
    return _incidence(histories.row_offsets, histories.row_notes, notes.shape[0]) @ notes


def _incidence(offsets: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    # With offsets of 64 bits, SciPy would widen every index too.
    parts = np.ones(len(columns), np.float32), columns, offsets.astype(np.int32)
    return csr_array(parts, (len(offsets) - 1, width))
