"""What the encoder has to beat at finding the relevant paragraphs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from noterep.adr.learning.causality import NGRAM_OPTIONS, macro_f1
from noterep.adr.learning.reviews import Review
from noterep.adr.scale import QUESTIONS
from noterep.adr.spans import Span, overlaps


class Judged(NamedTuple):
    """An element for each paragraph and each question that its case was read for."""

    texts: np.ndarray
    questions: np.ndarray
    relevant: np.ndarray

    @classmethod
    def of(cls, reviews: Sequence[Review], paragraphs: Sequence[list[Span]]) -> "Judged":
        rows = [
            (review.case.marked(span), question, overlaps(span, answer.spans))
            for review, spans in zip(reviews, paragraphs, strict=True)
            for question, answer in review.located.items()
            if question in QUESTIONS
            for span in spans
        ]
        columns = zip(*rows, strict=True) if rows else ((), (), ())
        return cls(
            *(np.array(column, kind) for column, kind in zip(columns, (object, int, bool), strict=True))
        )

    def asked(self, question: int) -> "Judged":
        return Judged(*(column[self.questions == question] for column in self))


def by_tfidf(training: Judged, validation: Judged, test: Judged) -> np.ndarray:
    """Predicts which test paragraphs are relevant.

    Each question gets a logistic regression on the tf-idf of words and word pairs.
    """
    predicted = np.zeros(len(test.texts), bool)
    for question in np.unique(test.questions):
        learned, tuned = training.asked(question), validation.asked(question)
        predicted[test.questions == question] = (
            _fit_and_predict(learned, tuned if len(tuned.texts) else learned, test.asked(question).texts)
            if len(set(learned.relevant)) == 2
            else learned.relevant.any()
        )
    return predicted


def _fit_and_predict(training: Judged, validation: Judged, texts: np.ndarray) -> np.ndarray:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **NGRAM_OPTIONS)
    features, held_out = words.fit_transform(training.texts), words.transform(validation.texts)
    models = (
        LogisticRegression(C=cost, class_weight="balanced", solver="newton-cg").fit(
            features, training.relevant
        )
        for cost in (1, 10, 100)
    )
    best = max(models, key=lambda model: macro_f1(validation.relevant, model.predict(held_out)))
    return best.predict(words.transform(texts))
