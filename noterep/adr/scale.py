"""The Naranjo scale (Naranjo et al. 1981)."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from noterep.core.errors import InputError

YES, NO, UNKNOWN = ANSWERS = ("yes", "no", "unknown")
CATEGORIES = ("doubtful", "possible", "probable", "definite")
_LEAST_TOTALS = (1, 5, 9)  # of the categories after the first


class Question(NamedTuple):
    yes: int
    no: int
    wording: str  # short, since the encoder reads it before every paragraph

    def points(self, answer: str) -> int:
        return {YES: self.yes, NO: self.no, UNKNOWN: 0}[answer]

    def about(self, drug: str | None, event: str | None) -> str:
        return self.wording.format(drug=drug or "the drug", event=event or "the reaction")


QUESTIONS = {
    1: Question(1, 0, "Are there conclusive reports of {event} with {drug}?"),
    2: Question(2, -1, "Did {event} appear after {drug} was given?"),
    3: Question(1, 0, "Did {event} improve when {drug} was stopped or reversed?"),
    4: Question(2, -1, "Did {event} return when {drug} was restarted?"),
    5: Question(-1, 2, "Could a cause other than {drug} explain {event}?"),
    6: Question(-1, 1, "Did {event} return with a placebo for {drug}?"),
    7: Question(1, 0, "Was the level of {drug} toxic during {event}?"),
    8: Question(1, 0, "Did {event} rise or fall with the dose of {drug}?"),
    9: Question(1, 0, "Did {drug} or a similar drug cause {event} in the past?"),
    10: Question(1, 0, "Did objective evidence confirm {event} on {drug}?"),
}
# The encoder is also asked whether there is a reaction at all. That ranks the cases, and is no part of the scale.
IS_REACTION = 0
ASKED = {IS_REACTION: Question(0, 0, "Did {drug} cause {event}?")} | QUESTIONS


@dataclass(frozen=True)
class NaranjoScore:
    """A total and its category. `lowest` and `highest` are the totals that the unknown answers leave open."""

    total: int
    category: str
    lowest: int
    highest: int


def category_of(total: int) -> str:
    return CATEGORIES[bisect_right(_LEAST_TOTALS, total)]


def naranjo_score(answers: Mapping[int, str | None]) -> NaranjoScore:
    """Adds up answers to the Naranjo scale into a total and its category.

    Args:
        answers: "yes", "no" or "unknown" for each question, 1 to 10. One that is left out, or None, is unknown.

    >>> naranjo_score({2: "yes", 5: "no"})
    NaranjoScore(total=4, category='possible', lowest=2, highest=13)
    """
    if any(isinstance(number, bool) or number not in QUESTIONS for number in answers):
        raise InputError("The Naranjo scale's questions are the whole numbers 1 to 10.")
    total = lowest = highest = 0
    for number, question in QUESTIONS.items():
        given = answers.get(number)
        answer = UNKNOWN if given is None else str(given).strip().lower()
        if answer not in ANSWERS:
            raise InputError(f'The answer to question {number} must be "yes", "no" or "unknown".')
        possible = [question.points(each) for each in (ANSWERS if answer == UNKNOWN else [answer])]
        total += question.points(answer)
        lowest += min(possible)
        highest += max(possible)
    return NaranjoScore(total, category_of(total), lowest, highest)
