"""What a warehouse has published. Each job ends by adding one `State` to the table `runs`."""

from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, Field

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.warehouse.tables import Table

FORMAT_VERSION = 2

# What `ingest/log.py` keeps of each source's files, as its `Entry` describes.
DELIVERIES = Table(
    "deliveries",
    {
        "source": pa.string(),
        "run": pa.int64(),
        "arrival": TIME,
        "clock": TIME,
        **dict.fromkeys(("mode", "path", "digest"), pa.string()),
        "delivered": pa.int64(),
        "name": pa.string(),
        **dict.fromkeys(("size", "modified"), pa.int64()),
        "grew_from": pa.string(),
        "undone": pa.bool_(),
        "unzipped_size": pa.int64(),
        "unzipped_check": pa.string(),
    },
)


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
    settings: dict[str, Any] | None = None  # those behind `dialect`, to tell which of them changed
    date_orders: list[str] = Field(default_factory=list)  # that its files have shown
    reader: int = 0  # the version of its format's reader that stored its oldest records
    has_ids: bool = True  # or else its events are known by their content alone, whatever ids it gives


class BuiltFrom(BaseModel, frozen=True):
    """What a derived table was built from. It is stale when that differs from what it would be built from now."""

    runs: dict[str, int] = Field(default_factory=dict)  # of each input table, the last run whose rows it has
    settings: str = ""  # a fingerprint of everything else that shapes it
    as_of: datetime | None = None


class Version(BaseModel, frozen=True):
    """A fitted feature set, which never changes."""

    run: int
    created: datetime
    code: str
    spec: dict[str, Any]
    settings: dict[str, Any]
    annotator: str
    lookback_seconds: int
    model_tables: list[str]
    tokens: tuple[str, ...] = ("concepts",)  # those that its settings ask for and that the site had
    until: datetime | None = None  # it learned nothing from this time on
    on_population: bool = False  # or else on one cohort, whose validation rows told a network when to stop
    encodings: tuple[str, ...] = ()  # whose vectors of the notes it reads

    @property
    def lookback(self) -> timedelta:
        return timedelta(seconds=self.lookback_seconds)


class FeatureSetState(BaseModel):
    promoted: int
    versions: dict[int, Version]

    @property
    def newest(self) -> int:
        return max(self.versions)


class CohortState(BaseModel):
    table: str
    labels: list[str] = Field(default_factory=list)  # its file's columns of flags
    others: list[str] = Field(default_factory=list)
    settings: dict[str, Any] | None = None  # those that its labels follow from
    test_after: datetime | None = None


class Night(BaseModel, frozen=True):
    """One batch of a model's scores."""

    as_of: datetime
    version: int
    run: int


class ModelState(BaseModel):
    trained: dict[str, Any]  # as `models/trained.py` describes it
    nights: list[Night] = Field(default_factory=list)


class Erasure(BaseModel):
    """One that has begun: its patients are hidden, and their data may still be on disk."""

    buckets: list[int]
    patients: int
    without_data: int
    rows: dict[str, int]
    fitted_on: dict[str, int]
    removed_causality: bool = False
    struck_words: dict[str, int] = Field(default_factory=dict)  # by version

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
        lines += [
            f"Struck {count:,} words from {version}, since too few other patients have them."
            for version, count in self.struck_words.items()
        ]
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
    built_from: dict[str, BuiltFrom] = Field(default_factory=dict)  # by what was built
    cohorts: dict[str, CohortState] = Field(default_factory=dict)
    last_prose: int = 0  # the last run that stored notes with text
    annotator: str | None = None
    feature_sets: dict[str, FeatureSetState] = Field(default_factory=dict)
    models: dict[str, ModelState] = Field(default_factory=dict)
    adr: dict[str, Any] | None = None  # what the last `adr train` fitted
    as_of: datetime | None = None  # the latest of any refresh
    last_refresh: datetime | None = None  # the `as_of` of the last one, which may be earlier
    salt: str = ""
    erasure: Erasure | None = None
    # Rows that `drop` has retired and that may still be on disk: a condition in SQL, or None for the whole table.
    discarded: dict[str, str | None] = Field(default_factory=dict)
    dropped_versions: dict[str, int] = Field(
        default_factory=dict
    )  # the highest, so that no number is used again

    def version_of(self, name: str, number: int | None = None) -> Version:
        """Finds a version of a feature set: the promoted one, unless a number is given."""
        if name not in self.feature_sets:
            raise InputError(
                f"There is no feature set {name}. The warehouse has: {', '.join(self.feature_sets) or 'none'}."
            )
        stored = self.feature_sets[name]
        if number is not None and number not in stored.versions:
            raise InputError(
                f"{name} has no version {number}. It has: {', '.join(map(str, stored.versions))}."
            )
        return stored.versions[number or stored.promoted]

    def cohort_named(self, name: str | None) -> str:
        """Checks a cohort's name. Left out, it is the only cohort's, or else the default one's."""
        if not self.cohorts:
            raise InputError("The warehouse has no cohort yet. Run `noterep featurize`.")
        found = name or (next(iter(self.cohorts)) if len(self.cohorts) == 1 else DEFAULT_COHORT)
        if found not in self.cohorts:
            problem = f"There is no cohort {name}" if name else "Name a cohort"
            raise InputError(f"{problem}. The warehouse has: {', '.join(self.cohorts)}.")
        return found

    def last_written(self, table: str) -> int:
        return self.tables[table].until if table in self.tables else 0

    def inputs(self, *tables: str, settings: str = "", as_of: datetime | None = None) -> BuiltFrom:
        """Tells what a table would be built from, if it were built from these tables now."""
        runs = {str(table): self.last_written(table) for table in tables}
        return BuiltFrom(runs=runs, settings=settings, as_of=as_of)

    def is_stale(self, built: str, inputs: BuiltFrom) -> bool:
        return self.built_from.get(built) != inputs

    def has_read(self, built: str, table: str, settings: str = "") -> int:
        """Tells up to which run something has an input's rows, so that it need take in only later ones. 0 is none."""
        before = self.built_from.get(built)
        return before.runs[table] if before and before.settings == settings else 0

    def record(self, built: str, inputs: BuiltFrom) -> None:
        self.built_from[str(built)] = inputs

    def invalidate(self, built: str, table: str) -> None:
        """Makes something read an input again from its start."""
        if before := self.built_from.get(built):
            self.record(built, before.model_copy(update={"runs": before.runs | {str(table): 0}}))
