"""Answers to the scale's questions, and the cases that people have given them for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from noterep.adr.scale import QUESTIONS, UNKNOWN, YES, NaranjoScore, naranjo_score
from noterep.adr.spans import Span

if TYPE_CHECKING:
    from noterep.adr.marking import MarkedNote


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


@dataclass(frozen=True)
class Review:
    """People's answers about one case, as the models learn from them and are tested on them."""

    note_id: str
    patient_id: str
    split: str
    case: "MarkedNote"
    answers: Answers
    known: Answers  # from the tables of known reactions
    is_complete: bool

    @property
    def total(self) -> int:
        return score_of(self.known | self.answers).total

    @property
    def located(self) -> Answers:
        """The answers that tell which paragraphs are relevant. A bare yes has evidence, but nobody knows where."""
        return {
            number: answer for number, answer in self.answers.items() if answer.spans or answer.value != YES
        }
