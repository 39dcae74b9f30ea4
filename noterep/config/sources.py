"""The config's `sources` and `cohort`."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from noterep.config.base import Duration, Location, Section, TimeText


class Dialect(Section):
    """What a file cannot say about itself."""

    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str = "utf-8"
    quoted: bool = True
    date_order: Literal["dmy", "mdy"] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("unknown encoding; try utf-8, utf-16 or windows-1252") from None
        return name


class Source(Dialect):
    path: Location
    max_rejected_share: float = Field(0.5, ge=0, le=1)


class NoteSource(Source):
    order: Literal["name"] | None = None
    snapshot: bool = False
    max_retracted_share: float = Field(0.1, ge=0, le=1)


class Sources(Section):
    notes: NoteSource | None = None
    mentions: NoteSource | None = None
    events: Source | None = None
    answers: Source | None = None

    @model_validator(mode="after")
    def _one_kind_of_note(self) -> Self:
        if self.notes and self.mentions:
            raise ValueError("give either notes or mentions, not both")
        return self


class Cohort(Dialect):
    path: Location | None = None
    index_time: TimeText | None = None
    lookback: Duration = timedelta(days=365)
    horizon: Duration = timedelta(days=182)
    data_end: TimeText | None = None
    max_rejected_share: float = Field(0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _one_kind_of_index(self) -> Self:
        if self.path and self.index_time:
            raise ValueError("give either path or index_time, not both")
        return self
