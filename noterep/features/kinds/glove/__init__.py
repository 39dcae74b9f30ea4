"""GloVe vectors of the tokens, pooled over a patient's notes."""

from typing import Literal, Self

import numpy as np
from pydantic import Field

from noterep.features.base import Corpus, once
from noterep.features.embedded import Embedded
from noterep.features.kinds import TokenSpec


class GloveSpec(TokenSpec):
    kind: Literal["glove"]
    dim: int = Field(300, ge=1, le=2048)
    window: int = Field(10, ge=1, le=16)
    iterations: int = Field(25, ge=1, le=1000)
    x_max: float = Field(100, gt=0)
    alpha: float = Field(0.75, ge=0, le=1)


class Glove(Embedded):
    @classmethod
    def fit(cls, spec: GloveSpec, corpus: Corpus) -> Self:
        vectors, losses = once(corpus, spec, lambda: _train(spec, corpus))
        corpus.log_curve("glove_loss", losses)
        return cls(corpus.vocabulary().tokens, vectors)


def _train(spec: GloveSpec, corpus: Corpus) -> tuple[np.ndarray, list[float]]:
    from noterep.features.kinds.glove.trainer import train_glove

    tokens, stripes = corpus.vocabulary().tokens, corpus.cooccurrence(spec.window)
    with corpus.step("Training GloVe", spec.iterations) as advance:
        settings = spec.model_dump(include={"dim", "window", "iterations", "x_max", "alpha"})
        trained = train_glove(stripes, len(tokens), seed=corpus.seed, on_iteration=advance, **settings)
    return trained.vectors, trained.losses
