"""Asks the encoder each question of each paragraph, and gathers the answers with their evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from noterep.adr.marking import Case
from noterep.adr.paragraphs import paragraphs, sentences_in
from noterep.adr.reviews import Answer, Answers
from noterep.adr.scale import ANSWERS, QUESTIONS, UNKNOWN
from noterep.adr.spans import Span, trimmed
from noterep.core.errors import InputError
from noterep.nn.bert.classifier import PairClassifier, Precision

IRRELEVANT = "irrelevant"
CLASSES = (IRRELEVANT, *ANSWERS)
CASES_AT_ONCE = 128
_SPECIAL_TOKENS = 3
_LEAST_ROOM = 16  # tokens
_CHARACTERS_PER_TOKEN = 12  # text that is longer than its room at this rate is not worth tokenizing


class Ask(NamedTuple):
    case: Case
    question: int
    span: Span


@dataclass(frozen=True)
class Reading:
    paragraphs: list[Span]
    relevant: dict[int, np.ndarray]  # for each question that was asked, a flag for each paragraph
    answers: Answers

    def retrieved(self, case: Case) -> str:
        """Joins the marked text of the paragraphs that are relevant to any question."""
        flags = np.any(list(self.relevant.values()), axis=0)
        return "\n".join(case.marked(span) for span, flag in zip(self.paragraphs, flags, strict=True) if flag)


@dataclass(frozen=True)
class Reader:
    classifier: PairClassifier
    questions: tuple[int, ...]  # those that it has seen evidence for
    paragraph_sentences: int
    precision: Precision = "auto"

    def fits(self, case: Case) -> Callable[[Span], bool]:
        """Gives a function that tells whether a span of the case has room in the encoder beside every question."""
        count = self.classifier.count_tokens
        questions = [question.about(case.drug, case.event) for question in QUESTIONS.values()]
        room = self.classifier.max_tokens - _SPECIAL_TOKENS - max(map(count, questions))
        if room < _LEAST_ROOM:
            raise InputError(
                f"adr.encoder takes {self.classifier.max_tokens} tokens, which leaves no room beside a question."
            )
        return lambda span: (
            span[1] - span[0] <= _CHARACTERS_PER_TOKEN * room and count(case.marked(span)) <= room
        )

    def paragraphs(self, case: Case) -> list[Span]:
        return paragraphs(case.text, case.bounds, self.paragraph_sentences, self.fits(case))

    def encode(self, asks: Sequence[Ask]) -> pa.Table:
        return self.classifier.encode(
            [QUESTIONS[question].about(case.drug, case.event) for case, question, _ in asks],
            [case.marked(span) for case, _, span in asks],
        )

    def read(self, cases: Sequence[Case]) -> list[Reading]:
        """Answers the questions for each case. A question's most relevant paragraph gives its answer."""
        readings = [Reading(self.paragraphs(case), {}, {}) for case in cases]
        asked = [
            (case, question, reading)
            for case, reading in zip(cases, readings, strict=True)
            for question in self.questions
        ]
        groups = [(case, question, reading.paragraphs) for case, question, reading in asked]
        found = self._probabilities(groups)
        if self.precision != "float32":  # where paragraphs disagree, rounding must not pick the winner
            torn = [place for place, probabilities in enumerate(found) if _disagree(probabilities)]
            exact = replace(self, precision="float32")._probabilities([groups[place] for place in torn])
            for place, probabilities in zip(torn, exact, strict=True):
                found[place] = probabilities
        for (_, question, reading), probabilities in zip(asked, found, strict=True):
            reading.relevant[question] = _is_relevant(probabilities)
            reading.answers[question] = _best_answer(reading.paragraphs, probabilities)
        self._narrow([(case, question, reading.answers) for case, question, reading in asked])
        return readings

    def _narrow(self, asked: list[tuple[Case, int, Answers]]) -> None:
        """Narrows each answer's evidence from its paragraph to one sentence, if that alone gives the same answer."""
        asked = [(case, question, answers) for case, question, answers in asked if answers[question].spans]
        choices = [sentences_in(case.bounds, answers[question].spans[0]) for case, question, answers in asked]
        found = self._probabilities(
            [
                (case, question, spans if len(spans) > 1 else [])
                for (case, question, _), spans in zip(asked, choices, strict=True)
            ]
        )
        for (case, question, answers), sentences, probabilities in zip(asked, choices, found, strict=True):
            answer = answers[question]
            support = probabilities[:, CLASSES.index(answer.value)]
            span = sentences[support.argmax()] if (support > 0.5).any() else answer.spans[0]
            answers[question] = answer._replace(spans=(trimmed(case.text, span),))

    def _probabilities(self, groups: list[tuple[Case, int, list[Span]]]) -> list[np.ndarray]:
        """Gives the classes' probabilities: for each group, an array with a row for each of its spans."""
        asks = [Ask(case, question, span) for case, question, spans in groups for span in spans]
        rows = np.empty((0, len(CLASSES)), np.float32)
        if asks:
            rows = self.classifier.probabilities(self.encode(asks), self.precision)
        return np.split(rows, np.cumsum([len(spans) for _, _, spans in groups], dtype=int))[:-1]


def _is_relevant(probabilities: np.ndarray) -> np.ndarray:
    return probabilities[..., 0] < 0.5


def _disagree(probabilities: np.ndarray) -> bool:
    return len(set(probabilities[_is_relevant(probabilities), 1:].argmax(axis=1))) > 1


def _best_answer(spans: list[Span], probabilities: np.ndarray) -> Answer:
    """Takes the answer of the most relevant paragraph. If none is relevant it is unknown, never no."""
    best = int(probabilities[:, 0].argmin())
    irrelevant, *of_answers = probabilities[best].tolist()
    if not _is_relevant(probabilities[best]):
        return Answer(UNKNOWN, (), irrelevant + of_answers[ANSWERS.index(UNKNOWN)])
    return Answer(ANSWERS[int(np.argmax(of_answers))], (spans[best],), max(of_answers))
