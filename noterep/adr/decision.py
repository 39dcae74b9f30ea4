"""What a reviewer may decide about a case."""

from datetime import date
from typing import Annotated, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from noterep.adr.scale import QUESTIONS
from noterep.adr.settings import LONGEST_NAME

# The criteria of seriousness and the outcomes are those of ICH E2B, which reports to a regulator use.
Seriousness = Literal[
    "not serious",
    "hospitalization",
    "life-threatening",
    "disability",
    "congenital anomaly",
    "death",
    "other serious",
]
Preventability = Literal["preventable", "probably preventable", "not preventable"]
Outcome = Literal["recovered", "recovering", "not recovered", "recovered with sequelae", "fatal", "unknown"]
LONGEST_COMMENT = 4000

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Span(_Strict):
    """Some words of a note, in code points with the end exclusive."""

    note_id: str
    start: int = Field(ge=0)
    end: int = Field(ge=1)


class Answer(_Strict):
    """A reviewer's answer to one Naranjo question."""

    answer: Literal["yes", "no", "unknown"]
    evidence: Span | None = None


class MissedCase(_Strict):
    """A case that a reviewer adds. It has the sentence that tells of it, or else its day."""

    patient_id: str
    drug: _Name
    event: _Name
    evidence: Span | None = None
    day: date | None = Field(None, ge=date(1900, 1, 1), le=date(2999, 12, 31))  # in the warehouse's zone
    drug_class: str | None = None
    known_by: str | None = None  # the source of a yes to question 1

    @model_validator(mode="after")
    def _has_a_time(self) -> Self:
        if not (self.evidence or self.day):
            raise ValueError("give the evidence or the day")
        return self


class Decision(_Strict):
    """One change to a case. Whatever it leaves out stays as it was, and a None that it is given clears that field.

    Attributes:
        reviewer: who decides.
        case_id: the case, unless `missed` adds one, which is then confirmed.
        answers: corrections, by the question's number.
        follows: the case's `decision_id` as the reviewer saw it, which is None if it had none. If it is given, and
            someone has decided since, this decision is refused.
        seen_note_ids: the case's notes as the reviewer saw them, by default all. Any other is new evidence.
        undoes: a decision's id. The case goes back to what it was before that one.
        decision_id: a decision that is recorded again under the same id counts once.
    """

    reviewer: _Name
    case_id: str | None = None
    missed: MissedCase | None = None
    status: Literal["new", "confirmed", "dismissed", "duplicate"] | None = None
    answers: dict[Annotated[int, Field(ge=min(QUESTIONS), le=max(QUESTIONS))], Answer] = {}
    seriousness: Seriousness | None = None
    preventability: Preventability | None = None
    outcome: Outcome | None = None
    comment: str | None = Field(None, max_length=LONGEST_COMMENT)
    follows: str | None = None
    seen_note_ids: list[str] | None = None
    undoes: str | None = None
    decision_id: str = Field(default_factory=lambda: uuid4().hex, min_length=1, max_length=64)

    @model_validator(mode="after")
    def _is_about_one_case(self) -> Self:
        if (self.case_id is None) == (self.missed is None):
            raise ValueError("give either a case_id or a missed case")
        return self
