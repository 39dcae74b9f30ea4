"""Asks the encoder each question of each paragraph, and gathers the answers with their evidence."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from noterep.adr.learning.blend import Blend
from noterep.adr.marking import MarkedNote
from noterep.adr.paragraphs import paragraphs, sentences_in
from noterep.adr.reviews import Answer, Answers
from noterep.adr.scale import ANSWERS, ASKED, IS_REACTION, UNKNOWN
from noterep.adr.spans import Span, overlaps, trimmed
from noterep.core.errors import InputError
from noterep.nn.bert.classifier import PairClassifier, Precision

IRRELEVANT = "irrelevant"
CLASSES = (IRRELEVANT, *ANSWERS)
_SPECIAL_TOKENS = 3
_LEAST_ROOM = 16  # tokens
_CHARACTERS_PER_TOKEN = 12  # text that is longer than its room at this rate is not worth tokenizing
_TINY = 1e-12

Group = tuple[MarkedNote, int, list[Span]]  # a question, and the spans of a note that it is asked of


class Ask(NamedTuple):
    case: MarkedNote
    question: int
    span: Span


@dataclass(frozen=True)
class Reading:
    paragraphs: list[Span]
    relevance: dict[int, np.ndarray]  # for each question that was asked, each paragraph's probability
    answers: Answers
    unaided: dict[int, np.ndarray] = field(default_factory=dict)  # the relevance by the encoder alone

    @classmethod
    def by_rules(cls, case: MarkedNote, paragraphs: list[Span]) -> "Reading":
        """Gives the first stage's reading, in which a paragraph is relevant if it has an answer's evidence."""
        relevance = {
            number: np.array([overlaps(span, answer.spans) for span in paragraphs], float)
            for number, answer in case.by_rules.items()
        }
        if suspected := case.by_rules.get(IS_REACTION):
            relevance[IS_REACTION] *= suspected.confidence
        return cls(paragraphs, relevance, case.by_rules)

    def over(self, other: "Reading", questions: Collection[int]) -> "Reading":
        """Lays this reading of some questions over another reading."""
        relevance = other.relevance | {number: self.relevance[number] for number in questions}
        return Reading(
            self.paragraphs, relevance, other.answers | {number: self.answers[number] for number in questions}
        )

    @property
    def relevant(self) -> dict[int, np.ndarray]:
        return {number: relevance > 0.5 for number, relevance in self.relevance.items()}

    @property
    def suspicion(self) -> float:
        """How likely the note is to tell of a reaction."""
        return float(np.max(self.relevance.get(IS_REACTION, 0)))

    def retrieved(self, case: MarkedNote) -> str:
        """Joins the marked text of the paragraphs that are relevant to any question."""
        flags = np.any(list(self.relevant.values()), axis=0)
        return "\n".join(case.marked(span) for span, flag in zip(self.paragraphs, flags, strict=True) if flag)


@dataclass(frozen=True)
class Reader:
    classifier: PairClassifier
    questions: tuple[int, ...]  # those that it has seen evidence for
    paragraph_sentences: int
    precision: Precision = "auto"
    blends: Mapping[int, Blend] = field(
        default_factory=dict
    )  # by question; without one the encoder decides alone

    def fits(self, case: MarkedNote) -> Callable[[Span], bool]:
        """Gives a function that tells whether a span of the case has room in the encoder beside every question."""
        count = self.classifier.count_tokens
        questions = [question.about(case.drug, case.event) for question in ASKED.values()]
        room = self.classifier.max_tokens - _SPECIAL_TOKENS - max(map(count, questions))
        if room < _LEAST_ROOM:
            raise InputError(
                f"adr.encoder takes {self.classifier.max_tokens} tokens, which leaves no room beside a question."
            )
        return lambda span: (
            span[1] - span[0] <= _CHARACTERS_PER_TOKEN * room and count(case.marked(span)) <= room
        )

    def paragraphs(self, case: MarkedNote) -> list[Span]:
        return paragraphs(case.text, case.bounds, self.paragraph_sentences, self.fits(case))

    def encode(self, asks: Sequence[Ask]) -> pa.Table:
        return self.classifier.encode(
            [ASKED[question].about(case.drug, case.event) for case, question, _ in asks],
            [case.marked(span) for case, _, span in asks],
        )

    def read(self, cases: Sequence[MarkedNote]) -> list[Reading]:
        """Answers the questions for each case. A question's most relevant paragraph gives its answer."""
        readings = [Reading(self.paragraphs(case), {}, {}) for case in cases]
        asked = [
            (case, question, reading)
            for case, reading in zip(cases, readings, strict=True)
            for question in self.questions
        ]
        groups = [(case, question, reading.paragraphs) for case, question, reading in asked]
        unaided = self._probabilities(groups)
        found = self._blended(groups, unaided)
        if self.precision != "float32":  # where paragraphs disagree, rounding must not pick the winner
            torn = [place for place, probabilities in enumerate(found) if _disagree(probabilities)]
            again = [groups[place] for place in torn]
            exact = self._blended(again, replace(self, precision="float32")._probabilities(again))
            for place, probabilities in zip(torn, exact, strict=True):
                found[place] = probabilities
        for (_, question, reading), probabilities, alone in zip(asked, found, unaided, strict=True):
            reading.relevance[question], reading.unaided[question] = 1 - probabilities[:, 0], 1 - alone[:, 0]
            reading.answers[question] = _best_answer(reading.paragraphs, probabilities)
        self._narrow([(case, question, reading.answers) for case, question, reading in asked])
        return readings

    def _narrow(self, asked: list[tuple[MarkedNote, int, Answers]]) -> None:
        """Narrows each answer's evidence from its paragraph to one sentence, if that alone gives the same answer."""
        asked = [(case, question, answers) for case, question, answers in asked if answers[question].spans]
        choices = [sentences_in(case.bounds, answers[question].spans[0]) for case, question, answers in asked]
        groups = [
            (case, question, spans if len(spans) > 1 else [])
            for (case, question, _), spans in zip(asked, choices, strict=True)
        ]
        found = self._blended(groups, self._probabilities(groups))
        for (case, question, answers), sentences, probabilities in zip(asked, choices, found, strict=True):
            answer = answers[question]
            support = probabilities[:, CLASSES.index(answer.value)]
            span = sentences[support.argmax()] if (support > 0.5).any() else answer.spans[0]
            answers[question] = answer._replace(spans=(trimmed(case.text, span),))

    def _blended(self, groups: list[Group], found: list[np.ndarray]) -> list[np.ndarray]:
        """Replaces the encoder's relevance by the blend's. Which answer a relevant span gives stays the encoder's."""
        found = list(found)
        for question, blend in self.blends.items():
            if places := [
                place for place, (_, asked, spans) in enumerate(groups) if asked == question and spans
            ]:
                passages = [(groups[place][0], span) for place in places for span in groups[place][2]]
                answers = np.concatenate([found[place][:, 1:] for place in places]) + _TINY
                unaided = answers.sum(axis=1)
                relevance = blend.relevance(passages, unaided)
                rows = np.column_stack([1 - relevance, answers * (relevance / unaided)[:, None]])
                ends = np.cumsum([len(found[place]) for place in places])
                for place, own in zip(places, np.split(rows, ends[:-1]), strict=True):
                    found[place] = own
        return found

    def _probabilities(self, groups: list[Group]) -> list[np.ndarray]:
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
