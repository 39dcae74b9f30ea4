"""The config's `cohort`, `cohorts` and `population`."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from noterep.core.settings import DEFAULT_COHORT, Duration, Location, Name, Section, TimeText, as_several
from noterep.ingest.settings import Checked, IngestSettings

OUTCOME_KINDS = ("death", "admission", "discharge", "er_visit")
_RESERVED = ("patient_id", "index_time", "split", "fitted_on", "n_notes", "vector")


class Task(Section):
    """An outcome: any of some events within a horizon, which is the cohort's unless it is given."""

    events: Annotated[tuple[str, ...], BeforeValidator(as_several), Field(min_length=1)]
    horizon: Duration | None = None

    @field_validator("events")
    @classmethod
    def _are_outcomes(cls, events: tuple[str, ...]) -> tuple[str, ...]:
        from noterep.ingest import ccs  # it loads Arrow, which a config without tasks need not wait for

        events = tuple(dict.fromkeys("death" if event == "mortality" else event for event in events))
        if not all(event in OUTCOME_KINDS or ccs.number_in(event) for event in events):
            raise ValueError(f"an event is one of {', '.join(OUTCOME_KINDS)}, or ccs_N for a CCS category N")
        return events


class Cohort(Checked):
    path: Location | None = None
    index_time: TimeText | None = None
    at: Literal["admission", "discharge", "er_visit"] | None = None
    lookback: Duration = timedelta(days=365)
    horizon: Duration = timedelta(days=182)
    data_end: TimeText | None = None
    test_after: TimeText | None = None
    tasks: dict[Name, Task] = Field(default_factory=dict)

    @property
    def is_in_hindsight(self) -> bool:
        """Tells whether each patient has one row, which is placed by where their record ends."""
        return not (self.path or self.at) and self.index_time in (None, "record_end")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(map(bool, (self.path, self.index_time, self.at))) > 1:
            raise ValueError("give only one of path, index_time and at")
        if self.test_after and not (self.path or self.at):
            raise ValueError("test_after needs rows on both sides of its date, from `path` or `at`")
        if taken := [name for name in self.tasks if name in _RESERVED]:
            raise ValueError(f"a task cannot be named {taken[0]}")
        return self


class Population(Section):
    until: TimeText | None = None  # left out: the earliest `test_after`


class TimelineSettings(IngestSettings):
    cohort: Cohort = Cohort()
    cohorts: dict[Name, Cohort] = Field(default_factory=dict)
    population: Population = Population()

    @property
    def all_cohorts(self) -> dict[str, Cohort]:
        """Gives the cohorts by name. `cohort` is the one named default, which `cohorts` alone does without."""
        has_default = "cohort" in self.model_fields_set or not self.cohorts
        return ({DEFAULT_COHORT: self.cohort} if has_default else {}) | self.cohorts

    @property
    def lookback(self) -> timedelta:
        """Gives the lookback, which all cohorts share since it is part of each feature set."""
        return next(iter(self._given_lookbacks), self.cohort.lookback)

    @property
    def _given_lookbacks(self) -> set[timedelta]:
        return {each.lookback for each in self.all_cohorts.values() if "lookback" in each.model_fields_set}

    def key_of(self, cohort: str) -> str:
        """Tells where in the config a cohort is."""
        return f"cohorts.{cohort}" if cohort in self.cohorts else "cohort"

    @field_validator("cohorts")
    @classmethod
    def _say_what_their_rows_are(cls, cohorts: dict[str, Cohort]) -> dict[str, Cohort]:
        for name, cohort in cohorts.items():
            if not (cohort.path or cohort.at or cohort.index_time):
                raise ValueError(f"give {name} one of path, index_time and at")
        return cohorts

    @model_validator(mode="after")
    def _cohorts_agree(self) -> Self:
        if DEFAULT_COHORT in self.cohorts and "cohort" in self.model_fields_set:
            raise ValueError(
                "`cohort` is the cohort named default, so `cohorts` cannot have one of that name"
            )
        if len(self._given_lookbacks) > 1:
            raise ValueError("all cohorts share one lookback, since they share the feature sets")
        return self
