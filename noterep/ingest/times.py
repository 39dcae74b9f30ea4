"""Times in any unambiguous spelling, as instants."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, as_array, microseconds
from noterep.core.errors import InputError
from noterep.ingest.values import as_text, tidy

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_CLOCK = (
    r"(?:(?:t|,? +|:|(?<=^\d{8}))"
    r"(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d))?(?:[:.]?(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" *(?P<half>[ap])?(?(half)\.?m\.?)"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[a-z]{3,9})[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<first>\d\d?)[-/.](?P<then>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{3,9})[.,]?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? +(?P<day>\d\d?)(?:st|nd|rd|th)?,? +(?P<year>\d{4})",
    )
]
_EARLIEST, _LATEST = np.datetime64("1900-01-03", "us"), np.datetime64("2262-01-01", "us")
_REST_OF_DAY = np.timedelta64(86_400_000_000 - 1, "us")
_QUARTER_HOUR = 900_000_000
_NO_OFFSET = np.timedelta64("NaT", "m")

Parts = dict[str, str | None]


@dataclass
class TimeReader:
    """Reads one file's times, and remembers which of day and month the file has shown to come first."""

    timezone: str
    date_order: str | None = None
    zones: Mapping[str, str] = field(default_factory=dict)  # of the columns that are not in `timezone`
    usual_order: str | None = None  # what the source's earlier files showed, for one that shows nothing

    def __post_init__(self) -> None:
        self._order_is_declared = self.date_order is not None
        self.shown_order: str | None = None

    def read(self, column: Column, name: str, *, late: bool) -> pa.Array:
        """Reads a column of times as instants, with null where one is unreadable.

        `late` settles doubt: a date is its day's end, and a repeated hour its second pass. Notes and events are read
        late and index times early, so that doubt never lets the future in.
        """
        wall, offset = self._wall_clock(as_array(column), name)
        wall, zone = _plausible(wall), self.zones.get(name, self.timezone)
        if late:
            if zone != self.timezone:
                offset = np.where(np.isnat(offset), wall - _from_zone(wall, zone, late), offset)
            # Midnight stands for a date, whether as written or by the hospital's clock.
            in_zone = _in_zone(wall - offset, self.timezone)
            wall = np.where(_is_midnight(in_zone), in_zone, wall)
            offset = np.where(_is_midnight(in_zone), _NO_OFFSET, offset)
            wall = np.where(_is_midnight(wall), wall + _REST_OF_DAY, wall)
        instants = np.where(np.isnat(offset), _from_zone(wall, zone, late), wall - offset)
        return pa.array(instants, TIME, from_pandas=True)

    def _wall_clock(self, column: pa.Array, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Reads each value as the time on the clock, and its offset from UTC where that is known."""
        offset = np.full(len(column), _NO_OFFSET)
        if pa.types.is_timestamp(column.type) and column.type.tz:
            instants = _plausible(column.cast(TIME, safe=False).to_numpy(zero_copy_only=False))
            wall = _in_zone(instants, column.type.tz)
            return wall, wall - instants
        if not pa.types.is_temporal(column.type):
            column = as_text(column)
        try:
            return column.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False), offset
        except pa.ArrowInvalid:
            spelled = [_split(text) for text in column.to_pylist()]
        self._settle_order([parts for parts in spelled if parts and "first" in parts], name)
        wall = np.full(len(column), np.datetime64("NaT", "us"))
        for row, parts in enumerate(spelled):
            if parts and (clock := _clock(parts, self.date_order)):
                wall[row], offset[row] = clock, _offset(parts)
        return wall, offset

    def _settle_order(self, dates: list[Parts], name: str) -> None:
        if self._order_is_declared or not dates:
            return
        shown = {self.date_order} - {None}
        in_doubt = False
        for parts in dates:
            possible = [order for order in ("dmy", "mdy") if _clock(parts, order)]
            if len(parts["year"] or "") == 2:
                raise InputError(f"{name} has dates with two-digit years. Set `date_order` to dmy or mdy.")
            if len(possible) == 1:
                shown.add(possible[0])
            in_doubt |= len(possible) == 2 and _number(parts, "first") != _number(parts, "then")
        if in_doubt and not shown and self.usual_order:
            shown = {self.usual_order}
        if len(shown) == 2 or (in_doubt and not shown):
            raise InputError(
                f"{name} has dates that could be day/month or month/day. Set `date_order` to dmy or mdy."
            )
        self.date_order = self.shown_order = shown.pop() if shown else None


def is_date(instants: pa.Array) -> pa.Array:
    """Tells which instants end a day, and so stand for a date.

    It holds in whatever zone they were written: zones differ by whole quarters of an hour.
    """
    return pa.array(microseconds(instants) % _QUARTER_HOUR == _QUARTER_HOUR - 1)


def latest(*times: Column) -> pa.Array:
    """Gives the latest of the times in each row, ignoring nulls."""
    return as_array(pc.max_element_wise(*(column.cast(pa.int64()) for column in times))).cast(TIME)


def end_of_day(instants: pa.Array, zone: str) -> pa.Array:
    days = _in_zone(instants.to_numpy(zero_copy_only=False), zone).astype("datetime64[D]")
    return pa.array(_from_zone(days + _REST_OF_DAY, zone, late=True), TIME, from_pandas=True)


def read_moment(text: str, timezone: str, setting: str) -> datetime:
    """Reads one time from the config or the command line. A date means the day's start."""
    try:
        moment = TimeReader(timezone).read(tidy(pa.array([text])), setting, late=False)[0].as_py()
    except InputError:
        moment = None
    if moment is None:
        raise InputError(f"{setting}: write a time such as 2024-01-31 or 2024-01-31T08:00.")
    return moment


def _from_zone(wall: np.ndarray, zone: str, late: bool) -> np.ndarray:
    zoned = pd.DatetimeIndex(wall).tz_localize(
        zone, ambiguous=np.full(len(wall), not late), nonexistent="shift_forward"
    )
    return zoned.tz_convert(None).to_numpy()


def _in_zone(instants: np.ndarray, zone: str) -> np.ndarray:
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()


def _plausible(times: np.ndarray) -> np.ndarray:
    """Drops the placeholders that databases use for an unknown time, such as 1900-01-01 and 9999-12-31."""
    return np.where((times >= _EARLIEST) & (times < _LATEST), times, np.datetime64("NaT", "us"))


def _is_midnight(wall: np.ndarray) -> np.ndarray:
    return wall == wall.astype("datetime64[D]")


def _split(text: str | None) -> Parts | None:
    matches = (spelling.fullmatch((text or "").lower()) for spelling in _SPELLINGS)
    return next((match.groupdict() for match in matches if match), None)


def _number(parts: Parts, name: str) -> int:
    return int(parts[name] or 0)


def _clock(parts: Parts, order: str | None) -> datetime | None:
    day, month = (
        ("day", "month") if "day" in parts else ("first", "then") if order == "dmy" else ("then", "first")
    )
    year, hour, word = _number(parts, "year"), _number(parts, "hour"), parts[month] or ""
    if len(parts["year"] or "") == 2:
        year += 2000 if year < 69 else 1900
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(word))
    try:
        return datetime(
            year,
            int(word) if word.isdigit() else next(named, 0),
            _number(parts, day),
            hour,
            _number(parts, "minute"),
            59 if parts["second"] == "60" else _number(parts, "second"),
            int((parts["part"] or "")[:6].ljust(6, "0")),
        )
    except ValueError:
        return None


def _offset(parts: Parts) -> np.timedelta64:
    if not (parts["sign"] or parts["utc"]):
        return _NO_OFFSET
    minutes = 60 * _number(parts, "hours") + _number(parts, "minutes")
    return np.timedelta64(-minutes if parts["sign"] == "-" else minutes, "m")
