"""Which answered cases a model is fitted on, tuned on and cross-fitted by. A patient's cases stay together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from noterep.adr.learning.reviews import Review
from noterep.adr.scale import QUESTIONS, category_of
from noterep.core.hashing import hash_strings

_TRAINING_PER_VALIDATION = 6  # as in 60/10/30


def divide(reviews: Sequence[Review]) -> tuple[list[Review], list[Review]]:
    """Picks the training and the validation cases. If the splits give no validation patient, training spares some."""
    training, validation = (
        [each for each in reviews if each.split == split] for split in ("train", "validation")
    )
    if validation:
        return training, validation
    spared = set(_shuffled_patients(training)[_TRAINING_PER_VALIDATION :: _TRAINING_PER_VALIDATION + 1])
    return (
        [review for review in training if review.patient_id not in spared],
        [replace(review, split="validation") for review in training if review.patient_id in spared],
    )


def has_categories(training: Sequence[Review]) -> bool:
    """Tells whether the training cases are varied enough to fit the causality models on.

    Answers to one question alone are no assessment of causality.
    """
    complete = [review for review in training if review.is_complete]
    return (
        len({number for review in complete for number in review.answers} & QUESTIONS.keys()) > 1
        and len({category_of(review.total) for review in complete}) > 1
        and len({review.patient_id for review in training if _has_evidence(review)}) > 1
    )


def in_two_folds(training: Sequence[Review]) -> list[list[Review]]:
    """Divides the cases into two folds by patient.

    The patients with evidence are dealt out first, so that each fold has some to learn from.
    """
    cited = {review.patient_id for review in training if _has_evidence(review)}
    first = set(sorted(_shuffled_patients(training), key=lambda patient: patient not in cited)[::2])
    return [[review for review in training if (review.patient_id in first) == side] for side in (True, False)]


def _has_evidence(review: Review) -> bool:
    return any(answer.spans for answer in review.answers.values())


def _shuffled_patients(reviews: Sequence[Review]) -> list[str]:
    patients = pa.array(sorted({review.patient_id for review in reviews}), pa.string())
    return patients.take(np.argsort(hash_strings(patients, seed=1), kind="stable")).to_pylist()
