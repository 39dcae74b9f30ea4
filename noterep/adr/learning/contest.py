"""Sets the second stage against the first, to tell which of them should answer each question and rank the cases."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from noterep.adr.answers.given import SILENCE
from noterep.adr.learning.blend import Blend, Examples
from noterep.adr.learning.causality import macro_f1
from noterep.adr.learning.relevance import Reader, Reading
from noterep.adr.learning.reviews import Review
from noterep.adr.scale import IS_REACTION, YES
from noterep.adr.spans import overlaps


def fit_blends(
    reader: Reader, training: Sequence[Review], validation: Sequence[Review], readings: Sequence[Reading]
) -> dict[int, Blend]:
    """Fits a blend for each question that has enough examples. `readings` are the encoder's of the validation cases."""
    blends, paragraphs = {}, [reader.paragraphs(review.case) for review in training]
    for question in reader.questions:
        learned = _examples(question, training, paragraphs)
        checked = _examples(question, validation, [reading.paragraphs for reading in readings])
        if learned.are_enough and checked.are_enough:
            unaided = [
                reading.unaided[question]
                for review, reading in zip(validation, readings, strict=True)
                if question in review.located
            ]
            blends[question] = Blend.fit(question, learned, checked, np.concatenate(unaided))
    return blends


def _examples(
    question: int, reviews: Sequence[Review], paragraphs: Sequence[list[tuple[int, int]]]
) -> Examples:
    asked = [
        (review, span)
        for review, spans in zip(reviews, paragraphs, strict=True)
        if question in review.located
        for span in spans
    ]
    return Examples(
        [(review.case, span) for review, span in asked],
        np.array([overlaps(span, review.answers[question].spans) for review, span in asked], bool),
        [review.patient_id for review, _ in asked],
    )


def first_stage(reviews: Sequence[Review], readings: Sequence[Reading]) -> list[Reading]:
    """Gives the first stage's readings, of the same paragraphs as the encoder's."""
    return [
        Reading.by_rules(review.case, reading.paragraphs)
        for review, reading in zip(reviews, readings, strict=True)
    ]


def merit(question: int, reviews: Sequence[Review], readings: Sequence[Reading]) -> float:
    """Measures a stage on a question: the macro-F1 of its answers, or the AUROC of its ranking. It may be NaN."""
    pairs = [
        (review.answers[question].value, reading)
        for review, reading in zip(reviews, readings, strict=True)
        if question in review.answers
    ]
    truth = [answer for answer, _ in pairs]
    if question != IS_REACTION:
        predicted = [reading.answers.get(question, SILENCE).value for _, reading in pairs]
        return macro_f1(truth, predicted) if pairs else math.nan
    if len(set(truth)) < 2:
        return math.nan
    return float(
        roc_auc_score([answer == YES for answer in truth], [reading.suspicion for _, reading in pairs])
    )


def questions_won(reader: Reader, validation: Sequence[Review], readings: Sequence[Reading]) -> list[int]:
    """Lists the questions on which the second stage does better than the first. A tie leaves it to the first."""
    by_rules = first_stage(validation, readings)
    return [
        question
        for question in reader.questions
        if merit(question, validation, readings) > merit(question, validation, by_rules)
    ]
