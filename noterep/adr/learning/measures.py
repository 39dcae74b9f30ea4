"""The tables of `adr evaluate`. They hold counts and scores, and nothing of a note or a patient."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from noterep.adr.answers.given import SILENCE
from noterep.adr.learning.baselines import Judged
from noterep.adr.learning.causality import macro_f1
from noterep.adr.learning.relevance import Reading
from noterep.adr.learning.reviews import Review
from noterep.adr.scale import CATEGORIES, QUESTIONS, UNKNOWN
from noterep.adr.spans import overlaps

_SCORES = ("precision", "recall", "f1")


def predicted_relevance(reviews: Sequence[Review], readings: Sequence[Reading]) -> np.ndarray:
    """Gives the readings' flag of relevance for each paragraph and question, in the order of `Judged.of`."""
    flags = [
        reading.relevant.get(question, np.zeros(len(reading.paragraphs), bool))
        for review, reading in zip(reviews, readings, strict=True)
        for question in review.located
        if question in QUESTIONS
    ]
    return np.concatenate([np.zeros(0, bool), *flags])


def class_table(truth: Sequence[str], predicted: Sequence[str], order: Sequence[str]) -> pd.DataFrame:
    """Gives precision, recall and F1 for each class that occurs in the truth, and their macro and weighted means."""
    labels = [label for label in order if label in set(truth)]
    *scores, support = precision_recall_fscore_support(truth, predicted, labels=labels, zero_division=0)
    rows = [
        *zip(labels, *scores, support, strict=True),
        ("macro", *np.mean(scores, axis=1), support.sum()),
        ("weighted", *np.average(scores, axis=1, weights=support), support.sum()),
    ]
    return pd.DataFrame(rows, columns=["label", *_SCORES, "support"]).astype({"support": int})


def relevance_table(truth: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    names = ("relevant", "irrelevant")
    return class_table(np.where(truth, *names).tolist(), np.where(predicted, *names).tolist(), names)


def causality_table(truth: Sequence[str], predictions: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    rows = []
    for model, predicted in predictions.items():
        means = class_table(truth, predicted, CATEGORIES).set_index("label")
        scores = {
            f"{mean}_{name}": means.at[mean, name] for mean in ("macro", "weighted") for name in _SCORES
        }
        has_choice = len({*truth, *predicted}) > 1
        kappa = (
            cohen_kappa_score(truth, predicted, labels=CATEGORIES, weights="linear")
            if has_choice
            else math.nan
        )
        rows.append({"model": model, **scores, "weighted_kappa": kappa, "support": len(truth)})
    return pd.DataFrame(rows)


def confusion_table(truth: Sequence[str], predictions: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Counts each model's predictions, with a row for each true category and a column for each predicted one."""
    rows = []
    for model, predicted in predictions.items():
        counts = Counter(zip(truth, predicted, strict=True))
        rows += [(model, actual, *(counts[actual, guess] for guess in CATEGORIES)) for actual in CATEGORIES]
    return pd.DataFrame(rows, columns=["model", "truth", *CATEGORIES])


def question_table(
    training: Sequence[Review], reviews: Sequence[Review], readings: Sequence[Reading], judged: Judged
) -> pd.DataFrame:
    rows, relevant = [], predicted_relevance(reviews, readings)
    for question in sorted({number for review in reviews for number in review.answers} & QUESTIONS.keys()):
        pairs = [
            (review.answers[question], reading.answers.get(question, SILENCE))
            for review, reading in zip(reviews, readings, strict=True)
            if question in review.answers
        ]
        truth, predicted = ([answer.value for answer in side] for side in zip(*pairs, strict=True))
        usual = most_common(
            [each.answers[question].value for each in training if question in each.answers], UNKNOWN
        )
        found = [
            any(overlaps(span, given.spans) for span in guess.spans) for given, guess in pairs if given.spans
        ]
        asked = judged.questions == question
        rows.append(
            {
                "question": question,
                "cases": len(pairs),
                "with_evidence": len(found),
                "accuracy": _share([given.value == guess.value for given, guess in pairs]),
                "majority_accuracy": _share([answer == usual for answer in truth]),
                "macro_f1": macro_f1(truth, predicted),
                "relevance_macro_f1": macro_f1(judged.relevant[asked], relevant[asked])
                if asked.any()
                else math.nan,
                "evidence_found": _share(found),
            }
        )
    return pd.DataFrame(rows)


def drugs_told_apart(reviews: Sequence[Review], readings: Sequence[Reading]) -> list[bool]:
    """Tells whether both were answered right, wherever two drugs in one note have different answers to a question."""
    of_event = defaultdict(list)
    for review, reading in zip(reviews, readings, strict=True):
        if review.case.drug:
            of_event[review.note_id, review.case.event].append((review.answers, reading.answers))
    return [
        all(read.get(question, SILENCE).value == given[question].value for given, read in (one, other))
        for drugs in of_event.values()
        for one, other in combinations(drugs, 2)
        for question in one[0].keys() & other[0].keys() & QUESTIONS.keys()
        if one[0][question].value != other[0][question].value
    ]


def most_common(values: Sequence[Any], default: Any) -> Any:
    return Counter(sorted(values)).most_common(1)[0][0] if values else default


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags) if flags else math.nan
