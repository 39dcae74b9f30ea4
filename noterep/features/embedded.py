"""What GloVe and imported vectors share: a vector for each token, pooled over a patient's notes."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from noterep.core.arrays import as_array, to_lists, to_matrix
from noterep.features.pooling import attribute_pooled, pool
from noterep.timeline.histories import Histories


@dataclass(frozen=True)
class Embedded:
    tokens: pa.Array
    vectors: np.ndarray
    sparse: ClassVar[bool] = False

    def tables(self) -> dict[str, pa.Table]:
        return {"concept_vectors": pa.table({"token": self.tokens, "vector": to_lists(self.vectors)})}

    @classmethod
    def load(cls, spec: Any, tables: dict[str, pa.Table]) -> Self:
        table = tables["concept_vectors"]
        return cls(as_array(table["token"]), to_matrix(table["vector"]))

    def transform(self, histories: Histories) -> np.ndarray:
        return pool(histories, self.vectors)

    def attribute(self, histories: Histories, weights: np.ndarray) -> csr_array:
        return attribute_pooled(histories, self.vectors, weights)

    def concept_vectors(self) -> np.ndarray:
        return self.vectors
