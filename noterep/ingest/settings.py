"""The config's `sources`."""

from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from noterep.core.settings import Duration, JobSettings, Location, Section

CATALOG = "catalog:"  # starts the location of a table, or of a database of tables, in Spark's catalog

_Code = Annotated[str, BeforeValidator(lambda code: str(code) if type(code) is int else code)]
_Codes = Annotated[tuple[_Code, ...], Field(min_length=1)] | None
_FORMATS_OF_INPUT = {
    "notes": ("omop", "mimic3", "mimic4", "fhir", "meds", "epic"),
    "mentions": ("omop",),
    "events": ("omop", "mimic3", "mimic4", "fhir", "meds"),
}
_FORMATS_OF_OPTION: dict[str, dict[str, tuple[str, ...]]] = {
    "notes": {"codes": ("meds",), "joiner": ("epic",), "statuses": ("epic",), "nlp_system": ()},
    "mentions": {"codes": (), "joiner": (), "statuses": (), "nlp_system": ("omop",)},
    "events": {
        "admissions": ("omop", "fhir", "meds"),
        "er_visits": ("omop", "fhir", "meds"),
        "observation_stays": ("mimic4", "fhir", "meds"),
    },
}
_READING_OPTIONS = {"escape", "format", "timezones", "lag"} | {
    option for options in _FORMATS_OF_OPTION.values() for option in options
}
_USUAL_REJECTED_SHARE, _FEW_REJECTS = 0.05, 10


class Dialect(Section):
    """What a file cannot say about itself."""

    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str = "utf-8"
    quoted: bool = True
    escape: Literal["quote", "backslash"] = "quote"
    date_order: Literal["dmy", "mdy"] | None = None

    def reading_settings(self, timezone: str) -> dict[str, Any]:
        """Gives the settings that decide which rows the same bytes are."""
        plain = self.model_dump(include={"columns", "encoding", "quoted", "date_order"})
        return plain | {"timezone": timezone} | self.reading_options()

    def reading_options(self) -> dict[str, Any]:
        """Gives those of them that only some sources have, where they are set."""
        return self.model_dump(mode="json", include=_READING_OPTIONS, exclude_defaults=True)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("unknown encoding; try utf-8, utf-16 or windows-1252") from None
        return name


class Checked(Dialect):
    """An input whose bad rows are quarantined."""

    max_rejected_share: float | None = Field(None, ge=0, le=1)

    def most_rejects(self, rows: int) -> float:
        if self.max_rejected_share is None:
            return max(_USUAL_REJECTED_SHARE * rows, _FEW_REJECTS)
        return self.max_rejected_share * rows


class Source(Checked):
    path: Location


class RecordSource(Source):
    """Notes or events, which may be in a hospital's format, or in Spark's catalog."""

    path: Location = ""
    table: str | None = Field(None, min_length=1)
    database: str | None = Field(None, min_length=1)
    format: Literal["omop", "mimic3", "mimic4", "fhir", "meds", "epic"] | None = None
    timezones: dict[str, str] = Field(default_factory=dict)  # by column
    order: Literal["name"] | None = None
    snapshot: bool = False
    max_retracted_share: float = Field(0.1, ge=0, le=1)

    @property
    def location(self) -> str:
        return self.path or f"{CATALOG}{self.table or self.database}"

    @field_validator("timezones")
    @classmethod
    def _known_zones(cls, zones: dict[str, str]) -> dict[str, str]:
        if zones and not set(zones.values()) <= available_timezones():
            raise ValueError("unknown time zone; write one such as UTC or America/New_York")
        return zones

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, (self.path, self.table, self.database))) != 1:
            raise ValueError("give one of path, table and database")
        if self.database and self.format in (None, "fhir", "meds"):
            raise ValueError("database needs format: omop, mimic3, mimic4 or epic")
        if self.table and self.format == "fhir":
            raise ValueError("format: fhir needs the path of its NDJSON files")
        return self


class NoteSource(RecordSource):
    lag: Duration | None = None
    codes: _Codes = None
    nlp_system: str | None = None
    joiner: str | None = None
    statuses: _Codes = None


class EventSource(RecordSource):
    admissions: _Codes = None
    er_visits: _Codes = None
    observation_stays: bool = False


class AnswerSource(Source):
    order: Literal["name"] | None = None


class MergeSource(Dialect):
    path: Location


class Sources(Section):
    notes: NoteSource | None = None
    mentions: NoteSource | None = None
    events: EventSource | None = None
    answers: AnswerSource | None = None
    merges: MergeSource | None = None

    @model_validator(mode="after")
    def _one_kind_of_note(self) -> Self:
        if self.notes and self.mentions:
            raise ValueError("give either notes or mentions, not both")
        return self

    @field_validator("notes", "mentions", "events")
    @classmethod
    def _options_fit_the_format(cls, source: RecordSource | None, info: Any) -> RecordSource | None:
        if source is None:
            return None
        if source.format and source.format not in (formats := _FORMATS_OF_INPUT[info.field_name]):
            raise ValueError(f"the formats that hold {info.field_name} are {', '.join(formats)}")
        given = source.reading_options()
        for option, formats in _FORMATS_OF_OPTION[info.field_name].items():
            if option in given and source.format not in formats:
                needed = f"needs format: {' or '.join(formats)}" if formats else "is not for this source"
                raise ValueError(f"{option} {needed}")
        if (info.field_name, source.format) == ("notes", "meds") and "codes" not in given:
            raise ValueError("MEDS has other text too, so name the notes' codes, such as codes: [NOTE//*]")
        return source


class IngestSettings(JobSettings):
    sources: Sources = Sources()
