"""What was studied, and the report's words for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from noterep.ingest import ccs

_TITLES = {"mortality": "Mortality", "admission": "Inpatient admission", "er_visit": "ER visit"}


@dataclass(frozen=True)
class StudyDesign:
    cohort: str
    horizons: Mapping[str, timedelta | None]  # by task; None for a label column
    test_after: datetime | None = None  # of a split in time, in the time zone in which to show it
    is_synthetic: bool = False

    @property
    def tested_on(self) -> str:
        """Names those on whom the scores were measured."""
        if not self.test_after:
            return "test patients"
        clock = "" if self.test_after.time() == time() else f" {self.test_after:%H:%M}"
        return f"patients indexed after {self.test_after:%Y-%m-%d}{clock}"

    def title(self, task: str) -> str:
        """Names a task with its horizon. A label column keeps its own name."""
        if not (horizon := self.horizons[task]):
            return task
        number = ccs.number_in(task)
        name = f"{ccs.names()[number]} ({task})" if number else _TITLES.get(task, task)
        return f"{name} within {_spell(horizon)}"

    def outcomes(self, tasks: Iterable[str]) -> str:
        """Says how far ahead some tasks look, as in "outcomes within 30 days or 182 days"."""
        horizons = {self.horizons[task] for task in tasks}
        lengths = [_spell(horizon) for horizon in sorted(filter(None, horizons))]
        kinds = [f"outcomes within {listed(lengths, 'or')}"] if lengths else []
        return ", and ".join(kinds + ["the cohort's own labels"] * (None in horizons))


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _spell(horizon: timedelta) -> str:
    count, unit = (horizon / timedelta(hours=1), "hour") if horizon.seconds else (horizon.days, "day")
    return f"{count:,g} {unit}{'s' * (count != 1)}"
