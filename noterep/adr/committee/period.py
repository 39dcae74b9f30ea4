"""The stretch of time that a report is about."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import pandas as pd

from noterep.core.errors import InputError

_FORMS = {"Y": "%Y", "M": "%B %Y", "D": "%-d %B %Y"}


@dataclass(frozen=True)
class Period:
    """From the start of one year, month or day to the end of another. Either end may be open."""

    first: pd.Period | None = None
    last: pd.Period | None = None

    @classmethod
    def parse(cls, first: str | None, last: str | None) -> Self:
        period = cls(_read(first, "--from"), _read(last, "--to"))
        if period.first and period.last and period.first.start_time > period.last.end_time:
            raise InputError("--from is later than --to.")
        return period

    def overlaps(self, starts: pd.Series, ends: pd.Series) -> pd.Series:
        """Tells which stretches of local time touch the period."""
        is_inside = pd.Series(True, starts.index)
        if self.first:
            is_inside &= ends >= self.first.start_time
        if self.last:
            is_inside &= starts <= self.last.end_time
        return is_inside

    def __str__(self) -> str:
        first, last = (
            end and end.start_time.strftime(_FORMS[end.freqstr[0]]) for end in (self.first, self.last)
        )
        if first and last:
            return first if first == last else f"{first} to {last}"
        return f"From {first}" if first else f"Up to {last}" if last else "All records"


def _read(text: str | None, option: str) -> pd.Period | None:
    if text is None:
        return None
    if re.fullmatch(r"[12]\d{3}(-\d\d){0,2}", text):
        with suppress(ValueError):
            return pd.Period(text)
    raise InputError(f"{option} takes a year, a month or a day, such as 2024, 2024-03 or 2024-03-31.")
