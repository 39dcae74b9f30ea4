"""The paper's seven models, from a case's text to its category. All are linear, so they are stored as numbers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC, LinearSVR

from noterep.adr.marking import DRUG_MARKS, EVENT_MARKS
from noterep.adr.scale import category_of
from noterep.core.arrays import to_lists, to_matrix

ENSEMBLE = "ensemble"
_LONGEST_NGRAM = 4
_MOST_NGRAMS = 100_000


def _lower_or_nothing(text: str) -> str:
    """Lowers a text's case, or gives a placeholder if it has no words.

    That no paragraph was relevant is worth a feature.
    """
    return text.lower() if any(map(str.isalnum, text)) else "_nothing_"


NGRAM_OPTIONS = {"preprocessor": _lower_or_nothing, "token_pattern": rf"\w+|[{DRUG_MARKS}{EVENT_MARKS}]"}


class Labelled(NamedTuple):
    texts: Sequence[str]
    totals: Sequence[int]

    @property
    def categories(self) -> list[str]:
        return [category_of(total) for total in self.totals]


@dataclass(frozen=True)
class Linear:
    longest: int  # words in an n-gram
    weights: np.ndarray  # a column for each category, or one for the total
    intercepts: np.ndarray

    def scores(self, features: sparse.csr_matrix) -> np.ndarray:
        return features @ self.weights + self.intercepts


@dataclass(frozen=True)
class Causality:
    ngrams: list[str]  # note text
    idf: np.ndarray
    categories: list[str]
    models: dict[str, Linear]
    best: str  # on the validation patients

    @classmethod
    def fit(cls, training: Labelled, validation: Labelled, seed: int) -> "Causality":
        """Fits every model, with the settings and longest n-gram that have the best macro-F1 on `validation`."""
        counter = _counter(max_features=_MOST_NGRAMS)
        counts = counter.fit_transform(training.texts)
        idf = TfidfTransformer().fit(counts).idf_.astype(np.float32)
        fitted = cls(counter.get_feature_names_out().tolist(), idf, sorted(set(training.categories)), {}, "")
        features, held_out = fitted._features(training.texts), fitted._features(validation.texts)

        def quality(predicted: list[str]) -> float:
            return macro_f1(validation.categories, predicted)

        for name, estimators in _candidates(seed).items():
            tried = (
                _fit(each, longest, features[longest], training)
                for longest in features
                for each in estimators
            )
            fitted.models[name] = max(
                tried, key=lambda model: quality(fitted._decide(model.scores(held_out[model.longest])))
            )
        predicted = fitted.predict(validation.texts)
        return replace(fitted, best=max(predicted, key=lambda name: quality(predicted[name])))

    def predict(self, texts: Sequence[str]) -> dict[str, list[str]]:
        """Gives each model's category for each text."""
        features = self._features(texts)
        scores = {name: model.scores(features[model.longest]) for name, model in self.models.items()}
        scores[ENSEMBLE] = softmax(scores["naive_bayes"], axis=1) + softmax(scores["svm"], axis=1)
        return {name: self._decide(values) for name, values in scores.items()}

    def stored(self) -> tuple[pa.Table, dict[str, Any]]:
        """Gives the models in the form that is stored: a row for each n-gram, and the rest, which holds no text."""
        weights = np.hstack([model.weights for model in self.models.values()])
        models = [[name, model.longest, model.intercepts.tolist()] for name, model in self.models.items()]
        return (
            pa.table({"ngram": self.ngrams, "idf": self.idf, "weights": to_lists(weights)}),
            {"categories": self.categories, "models": models, "best": self.best},
        )

    @classmethod
    def load(cls, table: pa.Table, rest: dict[str, Any]) -> "Causality":
        widths = [len(intercepts) for _, _, intercepts in rest["models"]]
        weights = np.split(to_matrix(table["weights"]), np.cumsum(widths)[:-1], axis=1)
        models = {
            name: Linear(longest, own, np.array(intercepts))
            for (name, longest, intercepts), own in zip(rest["models"], weights, strict=True)
        }
        return cls(
            table["ngram"].to_pylist(), table["idf"].to_numpy(), rest["categories"], models, rest["best"]
        )

    def _features(self, texts: Sequence[str]) -> dict[int, sparse.csr_matrix]:
        """Computes the texts' tf-idf, for each choice of the longest n-gram."""
        counts = self._counter.transform(texts)
        return {
            longest: normalize(counts @ sparse.diags(self.idf * (self._lengths <= longest)))
            for longest in range(1, _LONGEST_NGRAM + 1)
        }

    def _decide(self, scores: np.ndarray) -> list[str]:
        if scores.shape[1] == 1:
            return [category_of(int(total)) for total in np.floor(scores[:, 0] + 0.5)]  # half rounds up
        return [self.categories[column] for column in scores.argmax(axis=1)]

    @cached_property
    def _counter(self) -> CountVectorizer:
        return _counter(vocabulary=self.ngrams)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([ngram.count(" ") + 1 for ngram in self.ngrams])


def macro_f1(truth: Sequence[str] | np.ndarray, predicted: Sequence[str] | np.ndarray) -> float:
    """Averages F1 over the classes that occur in the truth, so that every model is averaged over the same ones."""
    return float(f1_score(truth, predicted, labels=sorted(set(truth)), average="macro", zero_division=0))


def _counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(ngram_range=(1, _LONGEST_NGRAM), **NGRAM_OPTIONS, **options)


def _candidates(seed: int) -> dict[str, list[BaseEstimator]]:
    seed %= 2**32
    weighted = [(cost, weight) for cost in (1, 30) for weight in (None, "balanced")]
    return {
        "naive_bayes": [
            MultinomialNB(alpha=alpha, fit_prior=prior) for alpha in (0.1, 0.01) for prior in (True, False)
        ],
        "logistic": [
            LogisticRegression(C=cost, class_weight=weight, solver="newton-cg") for cost, weight in weighted
        ],
        "svm": [LinearSVC(C=cost / 10, class_weight=weight, random_state=seed) for cost, weight in weighted],
        "linear": [LinearRegression()],
        "ridge": [Ridge(alpha=alpha) for alpha in (1, 0.1)],
        "svr": [LinearSVR(C=cost, epsilon=0.3, random_state=seed) for cost in (1, 10)],
    }


def _fit(estimator: Any, longest: int, features: sparse.csr_matrix, training: Labelled) -> Linear:
    used = np.unique(features.indices)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(features[:, used], training.categories if is_classifier(estimator) else training.totals)
    if isinstance(estimator, MultinomialNB):
        rows, intercepts = estimator.feature_log_prob_, estimator.class_log_prior_
    else:
        rows, intercepts = np.atleast_2d(estimator.coef_), np.atleast_1d(estimator.intercept_)
    if is_classifier(estimator) and len(rows) == 1:  # two categories share one row
        rows, intercepts = np.vstack([-rows, rows]) / 2, np.hstack([-intercepts, intercepts]) / 2
    weights = np.zeros((features.shape[1], len(rows)), np.float32)
    weights[used] = rows.T
    return Linear(longest, weights, intercepts)
