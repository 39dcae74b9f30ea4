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
    x_max: float | None = Field(None, gt=0)  # left out, it follows the number of notes
    alpha: float = Field(0.75, ge=0, le=1)


class Glove(Embedded):
    @classmethod
    def fit(cls, spec: GloveSpec, corpus: Corpus) -> Self:
        vectors, losses = once(corpus, spec, lambda: _train(spec, corpus))
        corpus.log_curve("glove_loss", losses)
        return cls(corpus.vocabulary().tokens, vectors)


def usual_x_max(notes: int) -> int:
    """Chooses the count from which a pair has its full weight: the paper's 100 for its millions of notes, or less.

    With 100, nearly every pair of a small corpus weighs so little that the vectors stay close to their random start.
    """
    return round(min(max(notes**0.5 / 16, 10), 100))


def _train(spec: GloveSpec, corpus: Corpus) -> tuple[np.ndarray, list[float]]:
    from noterep.features.kinds.glove.trainer import train_glove

    tokens, stripes = corpus.vocabulary().tokens, corpus.cooccurrence(spec.window)
    x_max = spec.x_max or usual_x_max(corpus.vocabulary().total_notes)
    if not spec.x_max:
        corpus.say(f"GloVe: x_max is {x_max}, by the number of training notes")
    settings = spec.model_dump(include={"dim", "window", "iterations", "alpha"})
    with corpus.step("Training GloVe", spec.iterations) as advance:
        trained = train_glove(
            stripes, len(tokens), x_max=x_max, seed=corpus.seed, on_iteration=advance, **settings
        )
    return trained.vectors, trained.losses
