"""What a warehouse has published. Each job ends by adding one `State` to the table `runs`."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field

FORMAT_VERSION = 1


class TableState(BaseModel):
    """Every row carries the run that wrote it, and readers see the rows of runs `since` to `until`."""

    since: int
    until: int


class FileState(BaseModel):
    size: int
    modified: int
    digest: str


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


class State(BaseModel):
    format_version: int = FORMAT_VERSION
    run: int = 0
    timezone: str = "UTC"
    tables: dict[str, TableState] = Field(default_factory=dict)
    sources: dict[str, SourceState] = Field(default_factory=dict)
    cohort: CohortState | None = None
    last_prose: int = 0  # the last run that stored notes with text
    annotator: str | None = None
    annotated: dict[str, int] = Field(
        default_factory=dict
    )  # for each annotator, the last run whose notes it has read
    feature_sets: dict[str, FeatureSetState] = Field(default_factory=dict)
    as_of: datetime | None = None  # the latest of any refresh

    def last_written(self, table: str) -> int:
        return self.tables[table].until if table in self.tables else 0
