"""Answers to the scale's questions, and the cases that people have given them for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from noterep.adr.scale import QUESTIONS, UNKNOWN, NaranjoScore, naranjo_score
from noterep.adr.spans import Span


class Answer(NamedTuple):
    value: str
    spans: tuple[Span, ...] = ()  # the evidence
    confidence: float = 1.0

    @property
    def first_span(self) -> tuple[int | None, int | None]:
        return self.spans[0] if self.spans else (None, None)


Answers = dict[int, Answer]
SILENCE = Answer(UNKNOWN)


def score_of(answers: Mapping[int, Answer]) -> NaranjoScore:
    return naranjo_score({number: answer.value for number, answer in answers.items() if number in QUESTIONS})


@dataclass
class Given:
    """What people have answered about a drug and an event, or without them about a whole note."""

    note: dict[str, Any]  # its current version, less the text
    drug: str | None
    event: str | None
    answers: Answers
    is_complete: bool  # false if they only corrected some of the model's answers, and so gave no total
