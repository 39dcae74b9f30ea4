"""Latent Dirichlet allocation: each note's topics, pooled over a patient's notes.

tomotopy samples the topics. Only their token probabilities are kept, and a note's mixture is then computed without
sampling, so that it depends on that note alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from numba import njit
from pydantic import Field

from noterep.core.arrays import as_array, to_lists, to_matrix
from noterep.features.base import Corpus, once
from noterep.features.kinds import TokenSpec
from noterep.features.pooling import pool
from noterep.timeline.histories import Histories

NOTE_PRIOR = 0.02  # Dirichlet, on a note's topics
TOPIC_PRIOR = 0.01  # on a topic's tokens
MIXING_STEPS = 30


class LdaSpec(TokenSpec):
    kind: Literal["lda"]
    topics: int = Field(300, ge=2, le=2048)
    # Gibbs sweeps. The paper's two passes of variational updates take longer than these and fit worse.
    sweeps: int = Field(25, ge=1, le=10_000)
    pooling: tuple[Literal["mean", "max"], ...] = Field(("mean", "max"), min_length=1, max_length=2)
    max_training_notes: int = Field(2_000_000, ge=1)


@dataclass(frozen=True)
class Lda:
    tokens: pa.Array
    likelihoods: np.ndarray  # P(token | topic), a row for each token
    pooling: tuple[str, ...]
    sparse: ClassVar[bool] = False

    @classmethod
    def fit(cls, spec: LdaSpec, corpus: Corpus) -> Self:
        unpooled = spec.model_copy(update={"pooling": ()})
        likelihoods, perplexities = once(corpus, unpooled, lambda: _sample_topics(spec, corpus))
        corpus.log_curve("lda_perplexity", perplexities)
        return cls(corpus.vocabulary().tokens, likelihoods, spec.pooling)

    def tables(self) -> dict[str, pa.Table]:
        return {"topics": pa.table({"token": self.tokens, "likelihoods": to_lists(self.likelihoods)})}

    @classmethod
    def load(cls, spec: LdaSpec, tables: dict[str, pa.Table]) -> Self:
        return cls(
            as_array(tables["topics"]["token"]), to_matrix(tables["topics"]["likelihoods"]), spec.pooling
        )

    def transform(self, histories: Histories) -> np.ndarray:
        mixtures = note_topics(histories.token_offsets, histories.token_ids, self.likelihoods)
        # Each note stands as a single token, whose vector is its mixture.
        notes = np.arange(len(mixtures) + 1)
        as_tokens = replace(histories, token_offsets=notes, token_ids=notes[:-1].astype(np.int32))
        pooled = dict(zip(("min", "mean", "max"), np.hsplit(pool(as_tokens, mixtures), 3), strict=True))
        return np.hstack([pooled[operator] for operator in self.pooling])

    def concept_vectors(self) -> np.ndarray:
        return self.likelihoods / self.likelihoods.sum(axis=1, keepdims=True)


def _sample_topics(spec: LdaSpec, corpus: Corpus) -> tuple[np.ndarray, list[float]]:
    import tomotopy

    n_tokens = len(corpus.vocabulary().tokens)
    model = tomotopy.LDAModel(k=spec.topics, alpha=NOTE_PRIOR, eta=TOPIC_PRIOR, seed=corpus.seed)
    model.optim_interval = 0
    words = np.array([str(token) for token in range(n_tokens)], object)
    with corpus.step("Reading notes for LDA"):
        for note in islice(_notes(corpus), spec.max_training_notes):
            model.add_doc(words[note].tolist())
    perplexities = []
    with corpus.step("Training LDA", spec.sweeps) as advance:
        for _ in range(spec.sweeps):
            model.train(1, workers=1)  # with more, the result would depend on their number
            perplexities.append(model.perplexity)
            advance()
    # Counts plus the prior, which is all that a token has if the sample of notes missed it.
    counts = np.full((spec.topics, n_tokens), TOPIC_PRIOR, np.float32)
    seen = np.array([int(word) for word in model.used_vocabs])
    for topic in range(spec.topics):
        counts[topic, seen] = model.get_topic_word_dist(topic, normalize=False)
    return np.ascontiguousarray((counts / counts.sum(axis=1, keepdims=True)).T), perplexities


def _notes(corpus: Corpus) -> Iterator[np.ndarray]:
    for offsets, token_ids in corpus.notes():
        yield from (token_ids[start:end] for start, end in pairwise(offsets) if end > start)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def note_topics(offsets: np.ndarray, token_ids: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
    """Estimates each note's mixture of topics, by expectation-maximisation from an even one, with the topics fixed."""
    topics = likelihoods.shape[1]
    mixtures = np.full((len(offsets) - 1, topics), 1 / topics, np.float32)
    support = np.empty(topics, np.float32)
    for note in range(len(mixtures)):
        mixture, tokens = mixtures[note], token_ids[offsets[note] : offsets[note + 1]]
        share = np.float32(1 / (len(tokens) + topics * NOTE_PRIOR))
        for _ in range(MIXING_STEPS):
            support[:] = 0
            for token in tokens:
                likelihood, total = likelihoods[token], np.float32(0)
                for topic in range(topics):
                    total += mixture[topic] * likelihood[topic]
                for topic in range(topics):
                    support[topic] += likelihood[topic] / total
            for topic in range(topics):
                mixture[topic] = (mixture[topic] * support[topic] + np.float32(NOTE_PRIOR)) * share
    return mixtures
