"""GloVe vectors of the tokens, pooled over a patient's notes."""

from typing import Self

import numpy as np

from noterep.config.feature_sets import GloveSpec
from noterep.representations.base import Corpus, once
from noterep.representations.embedded import Embedded


class Glove(Embedded):
    @classmethod
    def fit(cls, spec: GloveSpec, corpus: Corpus) -> Self:
        vectors, losses = once(corpus, spec, lambda: _train(spec, corpus))
        corpus.log_curve("glove_loss", losses)
        return cls(corpus.vocabulary().tokens, vectors)


def _train(spec: GloveSpec, corpus: Corpus) -> tuple[np.ndarray, list[float]]:
    from noterep.representations.glove_trainer import train_glove

    tokens, stripes = corpus.vocabulary().tokens, corpus.cooccurrence(spec.window)
    with corpus.step("Training GloVe", spec.iterations) as advance:
        settings = spec.model_dump(include={"dim", "window", "iterations", "x_max", "alpha"})
        trained = train_glove(stripes, len(tokens), seed=corpus.seed, on_iteration=advance, **settings)
    return trained.vectors, trained.losses
