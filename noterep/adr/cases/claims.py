"""What a patient's record says, as the rules of cases read it. Times are in microseconds."""

from enum import IntEnum
from typing import NamedTuple

from noterep.adr.spans import Span, wording_of
from noterep.adr.tables import SIGHTING_FLAGS, Row

DAY = 86_400_000_000


class Passage(NamedTuple):
    """A sentence of a note, and where the note names the drug and the event."""

    note_id: str
    version: int
    note_time: int
    available_time: int
    drug: Span | None
    event: Span | None
    span: Span | None
    sentence: str | None

    @classmethod
    def of(cls, row: Row, drug: Span | None, event: Span | None) -> "Passage":
        note = row["note_id"], row["version"], row["note_time"], row["available_time"]
        return cls(*note, drug, event, span_of(row), row["sentence"])

    @property
    def wording(self) -> str:
        """The sentence, less what changes when it is copied into another note."""
        start, *names = (span[0] if span else None for span in (self.span, self.drug, self.event))
        return wording_of(self.sentence, start, names)


class Cited(NamedTuple):
    """An answer to a question of the scale, with who gave it and its evidence."""

    answer: str
    source: str
    passage: Passage | None = None
    span: Span | None = None


class Sighting(NamedTuple):
    """A drug or an event that a note affirms, or else an order for a drug, which has no passage."""

    name: str
    is_drug: bool
    time: int
    passage: Passage | None
    started: bool
    stopped: bool
    is_old: bool  # in the past, or in a list of allergies
    explained: bool  # the note blames the event on something that is no drug
    is_result: bool  # an abnormal value
    improved: bool  # the event is said to be better, or gone

    @classmethod
    def of(cls, row: Row) -> "Sighting":
        span, is_drug = span_of(row, "name_"), row["is_drug"]
        passage = row["note_id"] and Passage.of(row, *((span, None) if is_drug else (None, span)))
        return cls(
            row["name"], is_drug, row["note_time"], passage, **{flag: row[flag] for flag in SIGHTING_FLAGS}
        )


class Basis(IntEnum):
    """What a claim rests on, from the weakest."""

    ANSWERED = 0  # a reviewer has answered for a pair that was not found
    PAST = 1  # a note recalls it
    LINKED = 2  # the event followed a drug that is known to cause it
    STATED = 3


class Claim(NamedTuple):
    """One note's reason to suspect a drug of an event."""

    drug: str
    event: str
    basis: Basis
    confidence: float
    passage: Passage
    answers: dict[int, Cited]

    @classmethod
    def of(cls, pair: Row) -> "Claim":
        passage = Passage.of(pair, span_of(pair, "drug_"), span_of(pair, "event_"))
        answers = {
            each["question"]: Cited(each["answer"], each["source"], span_of(each) and passage, span_of(each))
            for each in pair["answers"]
        }
        basis = Basis.ANSWERED if pair["confidence"] is None else Basis.PAST if pair["past"] else Basis.STATED
        return cls(pair["drug"], pair["event"], basis, pair["confidence"] or 0, passage, answers)

    @property
    def time(self) -> int:
        return self.passage.note_time


def span_of(row: Row, prefix: str = "") -> Span | None:
    start = row[f"{prefix}start"]
    return None if start is None else (start, row[f"{prefix}end"])
