"""Weighs the encoder's opinion of a paragraph with the first stage's findings there, and with the paragraph's words."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from noterep.adr.learning.causality import NGRAM_OPTIONS, macro_f1
from noterep.adr.marking import DRUG_MARKS, EVENT_MARKS, MarkedNote
from noterep.adr.spans import Span, overlaps

Passage = tuple[MarkedNote, Span]

_BUCKETS = 2**20  # words are known only by their hashes, so that the model holds no note's text
_LEAST_PATIENTS = 3  # who have a word, so that no patient's name counts
_LEAST_EXAMPLES = 10  # of each kind, to fit the weights on
_SUREST = 1e-4
_LEANS = (
    0,
    0.4,
    0.8,
)  # added to the log odds, since relevant paragraphs are few: thresholds of 0.5, 0.4 and 0.3


@dataclass(frozen=True)
class Examples:
    """Paragraphs that one question was answered for."""

    passages: list[Passage]
    relevant: np.ndarray
    patients: list[str]

    @property
    def are_enough(self) -> bool:
        return bool(min(self.relevant.sum(), (~self.relevant).sum()) >= _LEAST_EXAMPLES)


@dataclass(frozen=True)
class Blend:
    """A logistic regression for one question. One of its inputs is another, on the tf-idf of words and word pairs."""

    question: int
    buckets: np.ndarray
    idf: np.ndarray
    word_weights: np.ndarray
    weights: np.ndarray  # the last is the intercept

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Blend":
        """Loads one from its row of `BLENDS`."""
        return cls(row["question"], *(np.array(row[each.name]) for each in fields(cls)[1:]))

    @classmethod
    def fit(cls, question: int, training: Examples, validation: Examples, unaided: np.ndarray) -> "Blend":
        """Fits the words on the training patients, and the weights on the validation patients, whom neither has seen.

        `unaided` is the encoder's relevance of each validation paragraph.
        """
        counts = _counts(training.passages)
        patients = np.unique(training.patients, return_inverse=True)[1]
        pairs = np.unique(np.repeat(patients, np.diff(counts.indptr)) * _BUCKETS + counts.indices)
        buckets = np.flatnonzero(np.bincount(pairs % _BUCKETS) >= _LEAST_PATIENTS)
        idf = 1 + np.log(counts.shape[0] / np.bincount(counts.indices)[buckets])
        words = np.zeros(len(buckets))
        if len(buckets):
            model = LogisticRegression(C=10, class_weight="balanced", solver="newton-cg")
            words = model.fit(_tfidf(counts, buckets, idf), training.relevant).coef_[0]
        inputs = cls(question, buckets, idf, words, np.empty(0))._inputs(validation.passages, unaided)
        blend = LogisticRegression(solver="newton-cg").fit(inputs, validation.relevant)
        odds = blend.decision_function(inputs)
        lean = max(_LEANS, key=lambda lean: macro_f1(validation.relevant, odds + lean > 0))
        return cls(question, buckets, idf, words, np.append(blend.coef_[0], blend.intercept_ + lean))

    def relevance(self, passages: Sequence[Passage], unaided: np.ndarray) -> np.ndarray:
        """Gives each passage's probability of being relevant, from the encoder's."""
        return expit(self._inputs(passages, unaided) @ self.weights[:-1] + self.weights[-1])

    def _inputs(self, passages: Sequence[Passage], unaided: np.ndarray) -> np.ndarray:
        unaided = np.clip(unaided, _SUREST, 1 - _SUREST)
        words = (
            _tfidf(_counts(passages), self.buckets, self.idf) @ self.word_weights
            if len(self.buckets)
            else 0 * unaided
        )
        found = [_first_stage(note, span, self.question) for note, span in passages]
        return np.column_stack([np.log(unaided / (1 - unaided)), words, np.array(found, float)])


def _first_stage(note: MarkedNote, span: Span, question: int) -> tuple[float, ...]:
    """Tells what the first stage found in a span: this answer's evidence, how sure a reaction, a drug and an event."""
    answer = note.by_rules.get(question)
    signs = {mark.signs for mark in note.marks if span[0] <= mark.start < span[1]}
    return (
        answer is not None and overlaps(span, answer.spans),
        max(
            (confidence for sentence, confidence in note.suspicions if overlaps(span, [sentence])), default=0
        ),
        DRUG_MARKS in signs,
        EVENT_MARKS in signs,
    )


def _counts(passages: Sequence[Passage]) -> sparse.csr_matrix:
    words = HashingVectorizer(
        **NGRAM_OPTIONS,
        ngram_range=(1, 2),
        n_features=_BUCKETS,
        binary=True,
        norm=None,
        alternate_sign=False,
    )
    return words.transform(note.marked(span) for note, span in passages)


def _tfidf(counts: sparse.csr_matrix, buckets: np.ndarray, idf: np.ndarray) -> sparse.csr_matrix:
    return normalize(counts[:, buckets].multiply(idf).tocsr())
