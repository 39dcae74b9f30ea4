"""The config's `cohort`."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import model_validator

from noterep.core.settings import Duration, Location, TimeText
from noterep.ingest.settings import Checked, IngestSettings


class Cohort(Checked):
    path: Location | None = None
    index_time: TimeText | None = None
    at: Literal["admission", "discharge", "er_visit"] | None = None
    lookback: Duration = timedelta(days=365)
    horizon: Duration = timedelta(days=182)
    data_end: TimeText | None = None

    @model_validator(mode="after")
    def _one_kind_of_index(self) -> Self:
        if sum(map(bool, (self.path, self.index_time, self.at))) > 1:
            raise ValueError("give only one of path, index_time and at")
        return self


class TimelineSettings(IngestSettings):
    cohort: Cohort = Cohort()
