"""Replays sources' deliveries in order, with their recorded arrivals, under today's settings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.core.hashing import quick_digest
from noterep.ingest.arrival import Arrival
from noterep.ingest.former import Former
from noterep.ingest.identity import Records, records_of
from noterep.ingest.judging import expect_delivery
from noterep.ingest.likeness import Likeness
from noterep.ingest.load import circumstances_of, read_load, store_load
from noterep.ingest.log import history, write_log
from noterep.ingest.news import News, look_for_news
from noterep.ingest.other_sources import restore, runs_of_other_sources
from noterep.ingest.pending import Pending, knowing
from noterep.ingest.records import NOTE_TOKENS, NOTES, QUARANTINE, scan_current
from noterep.ingest.renamed_patients import keep_the_erased_out
from noterep.ingest.rewriting import clear, keep_only
from noterep.ingest.settings import IngestSettings
from noterep.ingest.source_settings import as_new, record_sources
from noterep.job import Job
from noterep.warehouse.reader import Warehouse


class _Step(NamedTuple):
    arrival: Arrival
    pending: Pending
    is_undone: bool


def replay_sources(job: Job[IngestSettings], names: Sequence[str], *, force: bool) -> pa.Array:
    """Stores these sources' records anew. Files that have come since the last job are the last delivery.

    It gives the ids that erased patients have now, if `columns` points at another column of ids.
    """
    warehouse, before = job.warehouse, Warehouse(job.config.warehouse)
    found = _look_afresh(job, names)
    # Only its content shows that a row of an undone delivery is a stored one.
    steps = [
        step
        for news in found
        for step in _steps(news, bool(_gone(before, news)) and _likeness(job, before, news).has_content)
        if step.pending.fresh
    ]
    if steps:
        expect_delivery(
            job, max((step.pending for step in steps), key=lambda each: each.unpacked_bytes), before
        )
    formers = {news.source.name: _former(job, before, news) for news in found}
    erased_ids = set[str]()
    for news in found:
        if (columns := _columns_before(before, news)) is not None:
            erased_ids.update(keep_the_erased_out(job, news.source, columns))
    keep_only(job, QUARANTINE, ~pc.field("source").isin(list(names)))
    for records in map(records_of, names):
        clear(warehouse, records.table, records.replacements, *[NOTE_TOKENS] * (records.table == NOTES))
    counts = {name: Counter[str]() for name in names}
    others = runs_of_other_sources(before, names)
    with job.progress.step(f"Replaying {len(steps):,} deliveries", len(steps)) as advance:
        # Notes go before the events of their run, as they do in an ingest.
        for step in sorted(steps, key=lambda step: step.arrival.run):
            while others and others[0][0] <= step.arrival.run:
                restore(job, before, others.pop(0))
            name = step.pending.reader.kind.name
            counts[name].update(_replay(job, step, formers[name]))
            advance()
        for runs in others:
            restore(job, before, runs)
    for news in found:
        name = news.source.name
        lost = former.count_lost(warehouse) if (former := formers[name]) else 0
        if lost and not force:
            raise InputError(
                f"{name}: {lost:,} stored versions would be lost, because the files that delivered them are gone or "
                "have been overwritten. Put those files back, under any name, or add --force. Nothing has changed."
            )
        write_log(warehouse, news.entries)
        job.counts[name] = {**counts[name], "lost": lost}
        job.progress.say(_summary(job, name, before, counts[name]["quarantined"], lost))
    return pa.array(sorted(erased_ids), pa.string())


def _look_afresh(job: Job[IngestSettings], names: Sequence[str]) -> list[News]:
    state, found = job.warehouse.state, []
    for kind, source in record_sources(job.config):
        if kind.name in names:
            fresh = as_new(kind.name, source, job.config.timezone)
            if old := state.sources.get(kind.name):
                fresh.files, fresh.date_orders = old.files, [] if source.date_order else old.date_orders
            state.sources[kind.name] = fresh
            found.append(look_for_news(job, kind, source, Arrival.now(state)))
    return found


def _steps(news: News, gone: bool) -> Iterator[_Step]:
    """Plans each delivery. One that was undone is read only if it may hold the rows of files that are `gone`."""
    for arrival, earlier, folder in history(news.log):
        entries = [entry for entry in news.log if entry.run == arrival.run]
        if any(entry.is_news for entry in entries) or not any(entry.undone for entry in entries):
            yield _Step(arrival, news.source.plan(arrival, earlier, folder, news.log), is_undone=False)
        elif gone:
            own = {entry.path: replace(entry, undone=False) for entry in entries if entry.digest}
            pending = news.source.plan(arrival, earlier, folder | own, news.log)
            yield _Step(
                arrival, replace(pending, is_snapshot=False, cuts=(), lacks_files=True), is_undone=True
            )


def _gone(before: Warehouse, news: News) -> dict[int, Arrival]:
    """Finds the deliveries of which some files are gone."""
    if not before.has(records_of(news.source.name).table):
        return {}
    found = news.source.having(news.log)
    return {
        entry.run: entry.arrived for entry in news.source.log if entry.is_news and entry.digest not in found
    }


def _columns_before(before: Warehouse, news: News) -> dict[str, str] | None:
    state = before.state.sources.get(news.source.name)
    settings = (state and state.settings) or {}
    return settings.get("columns") if settings.get("format") == news.source.reader.source.format else None


def _likeness(job: Job[IngestSettings], before: Warehouse, news: News) -> Likeness:
    name = news.source.name
    return Likeness.between(name, before.state.sources[name], job.warehouse.state.sources[name])


def _former(job: Job[IngestSettings], before: Warehouse, news: News) -> Former | None:
    """Gives what was stored, if some of the files that delivered it are gone."""
    if not (gone := _gone(before, news)):
        return None
    records = records_of(news.source.name)
    return Former(job.engine, before, records, gone, _likeness(job, before, news))


def _replay(job: Job[IngestSettings], step: _Step, former: Former | None) -> dict[str, int]:
    name = step.pending.reader.kind.name
    given = circumstances_of(job.warehouse, name, step.arrival)
    if former:
        stand_in = partial(former.stand_in, arrival=step.arrival, after=job.warehouse, only=step.is_undone)
        given = replace(given, earlier=former.gone, standing_in=stand_in, replaced=former.before)
    pending = replace(step.pending, reader=knowing(step.pending.reader, job.warehouse.state.sources[name]))
    store_load(job.warehouse, load := read_load(job, pending, given))
    return load.tally.counts


def _summary(job: Job[IngestSettings], name: str, before: Warehouse, quarantined: int, lost: int) -> str:
    records = records_of(name)
    old, new = (_contents(job, warehouse, records) for warehouse in (before, job.warehouse))
    changed = len(np.setdiff1d(new, old))
    return (
        f"{name}: {len(new):,} are current, where {len(old):,} were, and {changed:,} of them are new or have other "
        f"content or times. {quarantined:,} rows are quarantined."
        + (f" {lost:,} versions are lost." if lost else "")
    )


def _contents(job: Job[IngestSettings], warehouse: Warehouse, records: Records) -> np.ndarray:
    """Hashes each current record, with its time of availability."""
    names, schema = (records.id, "digest", "available_time"), pa.schema({"hash": pa.int64()})
    current = scan_current(job.engine, warehouse, records.table, names)
    return (
        current.map(lambda rows: pa.table({"hash": quick_digest(rows, names)}), schema)
        .collect()["hash"]
        .to_numpy()
    )
