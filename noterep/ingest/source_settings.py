"""Keeps a source's stored records and its settings in step: with other settings the same bytes are other records."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from noterep.core.errors import InputError
from noterep.ingest.canonical import INPUTS, Input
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
        if before and kind.name not in but_for and not _reads_the_same(today, before):
            earlier = before.settings or today
            changed = [f"`{name}`" for name in {**earlier, **today} if earlier.get(name) != today.get(name)]
            what = " and ".join(changed) or "a setting such as `timezone`, `lag` or `columns`"
            raise InputError(
                f"{kind.name}: {what} has changed since its files were stored. "
                "Run `noterep reload CONFIG` to read them again under "
                "today's settings, or put the setting back."
            )


def _reads_the_same(today: dict[str, Any], before: SourceState) -> bool:
    """Tells whether the settings differ at most by those that only say how to read files that failed without them."""
    if today["date_order"] and set(before.date_orders) - {today["date_order"]}:
        return False
    plain = {name: value for name, value in today.items() if name != "escape"}
    earlier = product(
        [today, plain],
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
