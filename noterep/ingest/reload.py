"""Replays sources' deliveries in order, with their recorded arrivals, under today's settings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.core.hashing import quick_digest
from noterep.ingest.arrival import Arrival
from noterep.ingest.former import Former
from noterep.ingest.identity import Records, records_of
from noterep.ingest.judging import expect_delivery
from noterep.ingest.load import circumstances_of, read_load, store_load
from noterep.ingest.log import history, read_log, write_log
from noterep.ingest.news import News, look_for_news
from noterep.ingest.pending import Pending, knowing
from noterep.ingest.records import NOTE_TOKENS, NOTES, QUARANTINE, scan_current
from noterep.ingest.rewriting import clear, keep_only
from noterep.ingest.settings import IngestSettings
from noterep.ingest.source_settings import as_new, record_sources
from noterep.job import Job
from noterep.warehouse.reader import Warehouse


def replay_sources(job: Job[IngestSettings], names: Sequence[str], *, force: bool) -> None:
    """Stores these sources' records anew. Files that have come since the last job are the last delivery."""
    warehouse, before = job.warehouse, Warehouse(job.config.warehouse)
    found = _look_afresh(job, names)
    steps = [
        (arrival, pending)
        for news in found
        for arrival, earlier, folder in history(news.log)
        if not _is_undone(news, arrival)
        and (pending := news.source.plan(arrival, earlier, folder, news.log)).fresh
    ]
    if steps:
        expect_delivery(job, max((each for _, each in steps), key=lambda each: each.unpacked_bytes), before)
    formers = {news.source.name: _former(job, before, news) for news in found}
    keep_only(job, QUARANTINE, ~pc.field("source").isin(list(names)))
    for records in map(records_of, names):
        clear(warehouse, records.table, records.replacements, *[NOTE_TOKENS] * (records.table == NOTES))
    counts = {name: Counter[str]() for name in names}
    with job.progress.step(f"Replaying {len(steps):,} deliveries", len(steps)) as advance:
        # Notes go before the events of their run, as they do in an ingest.
        for arrival, pending in sorted(steps, key=lambda step: step[0].run):
            name = pending.reader.kind.name
            counts[name].update(_replay(job, arrival, pending, formers[name]))
            advance()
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


def _is_undone(news: News, arrival: Arrival) -> bool:
    entries = [entry for entry in news.log if entry.run == arrival.run]
    return any(entry.undone for entry in entries) and not any(entry.is_news for entry in entries)


def _former(job: Job[IngestSettings], before: Warehouse, news: News) -> Former | None:
    """Gives what was stored, if some of the files that delivered it are gone."""
    name, records = news.source.name, records_of(news.source.name)
    found = news.source.having(news.log)
    gone = {
        entry.run: entry.arrived
        for entry in read_log(before)
        if entry.is_news
        and records_of(entry.source) is records
        and (entry.source != name or entry.digest not in found)
    }
    return Former(job.engine, before, records, gone) if gone and before.has(records.table) else None


def _replay(
    job: Job[IngestSettings], arrival: Arrival, pending: Pending, former: Former | None
) -> dict[str, int]:
    name = pending.reader.kind.name
    given = circumstances_of(job.warehouse, name, arrival)
    if former:
        given = replace(given, earlier=former.gone, standing_in=lambda rows: former.stand_in(rows, arrival))
    pending = replace(pending, reader=knowing(pending.reader, job.warehouse.state.sources[name]))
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
