"""Times as FHIR and C-CDA write them, which may lack a day or a zone."""

import calendar
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?")


def first_of(times: Iterable[str | None]) -> str | None:
    return min(filter(None, times), key=_instant, default=None)


def last_of(times: Iterable[str | None]) -> str | None:
    return max(filter(None, times), key=_instant, default=None)


def _instant(time: str) -> float:
    """Turns a time into a number that is only for putting times in order.

    A date ends as late as it does anywhere, and what is no time comes last, to be rejected.
    """
    text = re.sub(r":60\b", ":59", str(latest_reading(time)))
    try:
        moment = datetime.fromisoformat(text if "T" in text else f"{text}T23:59:59-12:00")
    except ValueError:
        return math.inf
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_partial(time: str | None) -> bool:
    return bool(_YEAR_OR_MONTH.fullmatch(time or ""))


def latest_reading(time: str | None) -> str | None:
    """Turns a bare year or month into its last day, and leaves any other time as it is."""
    if not (match := _YEAR_OR_MONTH.fullmatch(time or "")):
        return time
    year, month = int(match[1]), int(match[2] or 12)
    return f"{match[1]}-{month:02}-{calendar.monthrange(year or 1, month)[1]}"
