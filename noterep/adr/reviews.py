"""Answers to the scale's questions, and the cases that people have given them for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from noterep.adr.marking import Case
from noterep.adr.scale import YES, NaranjoScore, naranjo_score
from noterep.adr.settings import BLEEDING, Adr, covers
from noterep.adr.spans import Span


class Answer(NamedTuple):
    value: str
    spans: tuple[Span, ...] = ()  # the evidence
    confidence: float = 1.0


Answers = dict[int, Answer]


def score_of(answers: Mapping[int, Answer]) -> NaranjoScore:
    return naranjo_score({number: answer.value for number, answer in answers.items()})


def known_answers(settings: Adr, drug: str | None, event: str | None) -> Answers:
    """Answers question 1 with yes if the config lists the reaction as known: that question is about the literature."""
    is_known = any(covers(known, event) for known in settings.known_pairs.get(drug or "", ()))
    return {1: Answer(YES)} if is_known else {}


@dataclass
class Given:
    """What people have answered about a drug and an event, or without them about a whole note."""

    note: dict[str, Any]  # its current version, less the text
    drug: str | None
    event: str | None
    answers: Answers
    is_complete: bool  # false if they only corrected some of the model's answers, and so gave no total

    def precedence(self) -> tuple[bool, ...]:
        """Gives a sort key that puts the more particular answers last, so that they override the more general."""
        return self.drug is not None, self.event is not None, self.event != BLEEDING


@dataclass(frozen=True)
class Review:
    """People's answers about one case, as the models learn from them and are tested on them."""

    note_id: str
    patient_id: str
    split: str
    case: Case
    answers: Answers
    known: Answers  # from the config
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
