"""The time in which a source could have shown each kind of event. Outside it, a label is unknown."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import ALWAYS, TIME, mask, microseconds
from noterep.core.errors import InputError
from noterep.ingest import ccs
from noterep.ingest.records import EVENTS, NOTES, stream_current
from noterep.warehouse.reader import Warehouse

_DAY = 86_400_000_000
_FEW_STRAYS, _STRAY_SHARE = 5, 0.01  # the most events that can be strays is the greater of these
_LONG_GAP_DAYS, _TIMES_THE_USUAL = 45, 10  # a gap before strays is longer than both
_LONGEST_GAP_IN_A_TAIL, _YEAR = 90, 365  # days
_RECENT_GAPS = 50  # that the usual one is the median of
_DAYS_THAT_SHOW_A_START = 30
_CLOCK_SLACK, _PAST_THE_DATA = timedelta(days=2), timedelta(days=730)
_DAYS = pa.schema({"kind": pa.string(), "day": pa.int64(), "events": pa.int64(), "last": pa.int64()})


class Span(NamedTuple):
    """In microseconds."""

    start: int
    end: int


def find_spans(warehouse: Warehouse, kinds: Iterable[str]) -> dict[str, Span]:
    """Finds the span of each kind that has dated events. Diagnoses count only if they map to a category."""
    where = pc.field("kind").isin(list(kinds)) & pc.field("event_time").is_valid()
    parts = []
    for events in stream_current(warehouse, EVENTS, ["kind", "event_time", "code_system", "code"], where):
        is_mapped = ccs.categories(events["code_system"], events["code"]) > 0
        events = events.filter(is_mapped | mask(pc.not_equal(events["kind"], "diagnosis")))
        parts.append(_by_day(events["kind"], events["event_time"]))
    return spans_of(_summed(parts))


def spans_of(days: pa.Table) -> dict[str, Span]:
    """Finds each kind's span from its count of events on each day."""
    is_to_come = days["last"].to_numpy() > pa.scalar(datetime.now(UTC) + _CLOCK_SLACK, TIME).value
    # Dates are shifted if the future has events on as many days as the past. Either may have a placeholder.
    to_come, past = (len(np.unique(days["day"].to_numpy()[some])) for some in (is_to_come, ~is_to_come))
    counts = days["events"].to_numpy()
    if to_come < past or counts[is_to_come].sum() <= min(_FEW_STRAYS, counts[~is_to_come].sum()):
        days = days.filter(~is_to_come)
    spans = {}
    for kind in pc.unique(days["kind"]).to_pylist():
        own = days.filter(pc.field("kind") == kind).sort_by("day")
        numbers, counts = own["day"].to_numpy(), own["events"].to_numpy()
        first = len(own) - 1 - last_before_strays(-numbers[::-1], counts[::-1])
        start = numbers[first] * _DAY if len(own) >= _DAYS_THAT_SHOW_A_START else ALWAYS
        spans[kind] = Span(int(start), own["last"][last_before_strays(numbers, counts)].as_py())
    return spans


def last_before_strays(days: np.ndarray, counts: np.ndarray) -> int:
    """Finds the last of some ascending days that belongs to the data.

    Strays are a few events, or those of a few days, beyond a gap that is long, far longer than the gaps before it,
    and not the first of a tail that goes on at about that pace.
    """
    gaps, before = np.diff(days), np.cumsum(counts)[:-1]
    after = counts.sum() - before
    days_before = np.arange(1, len(days))
    days_after = len(days) - days_before
    is_few = (after <= _most_strays(counts.sum())) & (after < before)
    is_few |= (days_after <= _FEW_STRAYS) & (days_before >= _DAYS_THAT_SHOW_A_START)
    for place in np.flatnonzero((gaps > _LONG_GAP_DAYS) & is_few):
        earlier, later = gaps[max(place - _RECENT_GAPS, 0) : place], gaps[place + 1 :]
        is_usual = len(earlier) and gaps[place] <= min(
            _TIMES_THE_USUAL * np.median(earlier), max(_YEAR, days[place] - days[0])
        )
        goes_on = len(later) >= 2 and gaps[place] / 3 <= np.median(later) <= _LONGEST_GAP_IN_A_TAIL
        is_in_tail = len(earlier) and earlier[-1] > _LONG_GAP_DAYS and gaps[place] <= 3 * earlier[-1]
        if not (is_usual or goes_on or is_in_tail):
            return int(place)
    return len(days) - 1


def refuse_far_future(warehouse: Warehouse, as_of: datetime) -> None:
    """Refuses a time that is still to come unless the data lies there too, since later records would wait for it."""
    now = datetime.now(UTC)
    table, kind = (NOTES, "note") if warehouse.has(NOTES) else (EVENTS, "event")
    if as_of <= now + _CLOCK_SLACK or not warehouse.has(table):
        return
    time = f"{kind}_time"
    records = warehouse.stream(table, [time], pc.field(time).is_valid())
    span = spans_of(_summed(_by_day(pa.repeat(kind, len(part)), part[time]) for part in records)).get(kind)
    end = pa.scalar(span.end, TIME).as_py() if span else now
    if end <= now or as_of > end + _PAST_THE_DATA:
        raise InputError(
            f"--as-of lies in the future, and the {kind}s end on {end:%Y-%m-%d}. Every later {kind} without an "
            "available_time would wait for that day. Check its year."
        )


def _most_strays(events: int) -> float:
    return max(_FEW_STRAYS, _STRAY_SHARE * events)


def _by_day(kinds: pa.Array, times: pa.Array) -> pa.Table:
    instants = microseconds(times)
    return _summed(
        [pa.table([kinds, instants // _DAY, np.ones(len(instants), np.int64), instants], schema=_DAYS)]
    )


def _summed(parts: Iterable[pa.Table]) -> pa.Table:
    days = pa.concat_tables([_DAYS.empty_table(), *parts]).group_by(["kind", "day"], use_threads=False)
    return days.aggregate([("events", "sum"), ("last", "max")]).rename_columns(_DAYS.names)
