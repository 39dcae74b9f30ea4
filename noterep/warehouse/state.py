"""What a warehouse has published. Each job ends by adding one `State` to the table `runs`."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field

from noterep.errors import InputError

FORMAT_VERSION = 1


class TableState(BaseModel):
    """Every row carries the run that wrote it, and readers see the rows of runs `since` to `until`."""

    since: int
    until: int


class FileState(BaseModel):
    size: int
    modified: int
    digest: str
    delivered: int = 0  # the run that read it, where a format joins it to files of other deliveries


class SourceState(BaseModel):
    dialect: str  # a fingerprint: with other settings the same bytes are other rows
    files: dict[str, FileState]  # by a hash of the name, which may hold a patient's


class CohortState(BaseModel):
    made_from: str  # a fingerprint of its files, or of its rule and data
    digest: str
    labels: list[str]


class Version(BaseModel):
    """A fitted feature set. Only `featurized` and `refreshed`, which say how current its vectors are, ever change."""

    run: int
    created: datetime
    code: str
    spec: dict[str, Any]
    definition: str  # a fingerprint of all the settings that shape it
    settings: dict[str, Any]
    annotator: str
    lookback_seconds: int
    model_tables: list[str]
    featurized: str | None = None
    refreshed: "Refreshed | None" = None

    @property
    def lookback(self) -> timedelta:
        return timedelta(seconds=self.lookback_seconds)


class Refreshed(BaseModel):
    as_of: datetime
    run: int  # the last run whose notes it has


class FeatureSetState(BaseModel):
    promoted: int
    versions: dict[int, Version]

    @property
    def newest(self) -> int:
        return max(self.versions)


class AdrModel(BaseModel):
    """What the last `adr train` fitted."""

    run: int
    created: datetime
    encoder: str
    encoder_tables: list[str]
    questions: list[int]
    paragraph_sentences: int
    causality: dict[str, Any] | None = None  # those models, less their n-grams, which are note text


class Worklist(BaseModel):
    read_by: str  # a fingerprint of the lists and the model
    run: int  # the last run whose notes it has
    made_from: str = ""  # a fingerprint of all that the table `adr_worklist` joins


class Erasure(BaseModel):
    """One that has begun: its patients are hidden, and their data may still be on disk."""

    buckets: list[int]
    patients: int
    without_data: int
    rows: dict[str, int]
    fitted_on: dict[str, int]
    removed_causality: bool = False

    def receipt(self) -> str:
        lines = [f"Erased {self.patients:,} patients, who will be kept out of later extracts."]
        if self.without_data:
            lines.append(
                f"{self.without_data:,} of them had no notes, events or cohort rows: check their ids."
            )
        lines += [f"  {table}: {count:,} rows" for table, count in self.rows.items()]
        lines.append(
            f"Fitted models that had seen them, and keep their weights:{'' if self.fitted_on else ' none'}"
        )
        lines += [f"  {version}: {count:,} patients" for version, count in self.fitted_on.items()]
        if self.removed_causality:
            lines.append(
                "Removed the ADR causality models, whose n-grams held their note text. "
                "`adr score` goes on without them, and `adr train` fits new ones."
            )
        return "\n".join(lines)


class State(BaseModel):
    format_version: int = FORMAT_VERSION
    run: int = 0
    timezone: str = "UTC"
    tables: dict[str, TableState] = Field(default_factory=dict)
    sources: dict[str, SourceState] = Field(default_factory=dict)
    cohort: CohortState | None = None
    last_prose: int = 0  # the last run that stored notes with text
    annotator: str | None = None
    annotated: dict[str, int] = Field(default_factory=dict)  # the last run whose notes each annotator read
    feature_sets: dict[str, FeatureSetState] = Field(default_factory=dict)
    adr: AdrModel | None = None
    worklist: Worklist | None = None
    as_of: datetime | None = None  # the latest of any refresh
    last_refresh: datetime | None = None  # the `as_of` of the last one, which may be earlier
    salt: str = ""
    erasure: Erasure | None = None

    def version_of(self, name: str, number: int | None = None) -> Version:
        """The promoted one, unless a number is given."""
        if name not in self.feature_sets:
            raise InputError(
                f"There is no feature set {name}. The warehouse has: {', '.join(self.feature_sets) or 'none'}."
            )
        stored = self.feature_sets[name]
        if number is not None and number not in stored.versions:
            raise InputError(f"{name} has versions 1 to {stored.newest}, and no version {number}.")
        return stored.versions[number or stored.promoted]

    def last_written(self, table: str) -> int:
        return self.tables[table].until if table in self.tables else 0
