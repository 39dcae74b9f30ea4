"""GloVe vectors of the tokens, pooled over a patient's notes."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from noterep.arrays import to_lists, to_matrix, whole
from noterep.config.feature_sets import GloveSpec
from noterep.representations.base import Corpus, Histories
from noterep.representations.pooling import pool


@dataclass(frozen=True)
class Glove:
    tokens: pa.Array
    vectors: np.ndarray
    sparse: ClassVar[bool] = False

    @classmethod
    def fit(cls, spec: GloveSpec, corpus: Corpus) -> Self:
        from noterep.representations.glove_trainer import train_glove

        tokens, stripes = corpus.vocabulary().tokens, corpus.cooccurrence(spec.window)
        with corpus.step("Training GloVe", spec.iterations) as advance:
            settings = spec.model_dump(include={"dim", "window", "iterations", "x_max", "alpha"})
            trained = train_glove(stripes, len(tokens), seed=corpus.seed, on_iteration=advance, **settings)
        corpus.log_curve("glove_loss", trained.losses)
        return cls(tokens, trained.vectors)

    def tables(self) -> dict[str, pa.Table]:
        return {"concept_vectors": pa.table({"token": self.tokens, "vector": to_lists(self.vectors)})}

    @classmethod
    def load(cls, spec: GloveSpec, tables: dict[str, pa.Table]) -> Self:
        table = tables["concept_vectors"]
        return cls(whole(table["token"]), to_matrix(table["vector"]))

    def transform(self, histories: Histories) -> np.ndarray:
        return pool(histories, self.vectors)

    def concept_vectors(self) -> np.ndarray:
        return self.vectors
