"""Keeps a source's stored records and its settings in step: with other settings the same bytes are other records."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.canonical import INPUTS, Input
from noterep.ingest.columns import plain
from noterep.ingest.inventory import fingerprint_of
from noterep.ingest.settings import IngestSettings, RecordSource
from noterep.warehouse.state import SourceState, State

# Raise a reader's number when it gets other records from the same files, so that users hear of `reload`.
_READERS = {
    **dict.fromkeys(product(["events"], ["omop", "mimic3", "mimic4", "fhir", "meds"]), 1),
    **dict.fromkeys([("notes", "fhir"), ("notes", "epic"), ("mentions", "omop")], 1),
}


def record_sources(config: IngestSettings) -> Iterator[tuple[Input, RecordSource]]:
    return ((kind, source) for kind in INPUTS if (source := getattr(config.sources, kind.name)))


def as_new(name: str, source: RecordSource, timezone: str) -> SourceState:
    """Makes the state of a source of which nothing is stored."""
    settings = source.reading_settings(timezone)
    reader = _READERS.get((name, str(source.format)), 0)
    return SourceState(dialect=fingerprint_of(settings), files={}, settings=settings, reader=reader)


def refuse_changed_settings(config: IngestSettings, state: State, but_for: Sequence[str] = ()) -> None:
    """Stops a job whose settings would have read a source's stored files otherwise."""
    for kind, source in record_sources(config):
        today, before = source.reading_settings(config.timezone), state.sources.get(kind.name)
        today = _as_spelled_before(today, before, state.timezone) if before else today
        if before and kind.name not in but_for and not _reads_the_same(today, before):
            earlier = before.settings or today
            changed = [f"`{name}`" for name in {**earlier, **today} if earlier.get(name) != today.get(name)]
            what = " and ".join(changed) or "a setting such as `timezone`, `lag` or `columns`"
            raise InputError(
                f"{kind.name}: {what} has changed since its files were stored. "
                "Run `noterep reload CONFIG` to read them again under "
                "today's settings, or put the setting back."
            )


def renamings(columns: dict[str, str]) -> dict[str, str]:
    """Gives `columns` in one spelling, and without the entries that change nothing."""
    pairs = {".".join(map(plain, ours.split("."))): plain(theirs) for ours, theirs in columns.items()}
    return {
        ours: theirs
        for ours, theirs in pairs.items()
        for table, _, column in [ours.rpartition(".")]
        if theirs != (pairs.get(column, column) if table else column)
    }


def _as_spelled_before(today: dict[str, Any], before: SourceState, timezone: str) -> dict[str, Any]:
    """Gives today's settings, each in the words of the stored one if the two mean the same."""
    earlier = before.settings or {"timezone": timezone, "columns": {}}
    zones, earlier_zones = (each.get("timezones", {}) for each in (today, earlier))
    is_same = {
        "columns": renamings(today["columns"]) == renamings(earlier["columns"]),
        "timezone": _is_one_zone(today["timezone"], earlier["timezone"]),
        "timezones": zones.keys() == earlier_zones.keys()
        and all(_is_one_zone(zones[name], earlier_zones[name]) for name in zones),
    }
    respelled = today | {name: earlier[name] for name in is_same if is_same[name] and name in earlier}
    return today if _reads_the_same(today, before) else respelled


def _is_one_zone(one: str, other: str) -> bool:
    """Tells whether two zones' clocks agree at every hour from 1900 to 2040, after which their rules go on."""
    if one == other:
        return True
    hours = pa.array(np.arange("1900", "2040", dtype="datetime64[h]").astype("datetime64[s]"))
    first, second = (pc.local_timestamp(hours.cast(pa.timestamp("s", zone))) for zone in (one, other))
    return bool(first.equals(second))


def _reads_the_same(today: dict[str, Any], before: SourceState) -> bool:
    """Tells whether the settings differ at most by those that only say how to read files that failed without them."""
    if today["date_order"] and set(before.date_orders) - {today["date_order"]}:
        return False
    unescaped = {name: value for name, value in today.items() if name != "escape"}
    earlier = product(
        [today, unescaped],
        [today["encoding"], "utf-8"],
        [today["quoted"], True],
        [today["date_order"], None, *before.date_orders],
    )
    return any(
        before.dialect == fingerprint_of(rest | {"encoding": encoding, "quoted": quoted, "date_order": order})
        for rest, encoding, quoted, order in earlier
    )


def about_older_readers(config: IngestSettings, state: State) -> Iterator[str]:
    """Names the sources whose stored records today's reader would get otherwise."""
    for kind, source in record_sources(config):
        before = state.sources.get(kind.name)
        if before and before.reader < as_new(kind.name, source, config.timezone).reader:
            yield (
                f"{kind.name}: an earlier release stored some of these, and its reader has since been mended. "
                f"Run `noterep reload CONFIG {kind.name}` to read them again."
            )
