"""Finds what is new in the sources of notes and events, and records that it has been taken in."""

from dataclasses import dataclass, replace
from functools import cached_property

from noterep.core.errors import InputError
from noterep.ingest.arrival import Arrival, Mode
from noterep.ingest.canonical import Input
from noterep.ingest.log import Entry, delivery_of, folder_after
from noterep.ingest.pending import Pending, Source, open_source
from noterep.ingest.settings import IngestSettings, RecordSource
from noterep.ingest.source_settings import as_new, record_sources
from noterep.job import Job


@dataclass(frozen=True)
class News:
    """A source, and the entries that this run adds to its log."""

    source: Source
    arrival: Arrival
    entries: list[Entry]

    @property
    def log(self) -> list[Entry]:
        return self.source.log + self.entries

    @cached_property
    def pending(self) -> Pending:
        return self.source.plan(self.arrival, folder_after(self.source.log), folder_after(self.log), self.log)


def find_news(job: Job[IngestSettings], arrival: Arrival) -> list[News]:
    """Looks at each source. A backfill that finds no news takes the newest delivery again."""
    found = [look_for_news(job, kind, source, arrival) for kind, source in record_sources(job.config)]
    if arrival.mode != Mode.BACKFILL or any(news.pending.fresh for news in found):
        return found
    newest = max((entry.run for news in found for entry in news.source.log if entry.is_news), default=0)
    return [_with_delivery_again(news, newest) for news in found]


def look_for_news(job: Job[IngestSettings], kind: Input, source: RecordSource, arrival: Arrival) -> News:
    """Compares a source's files with its log, and brings its state up to date."""
    today, sources = as_new(kind.name, source, job.config.timezone), job.warehouse.state.sources
    state = sources.setdefault(kind.name, today)
    opened = open_source(job, kind, source, state)
    if not opened.seen:  # it waits for a table, and so its other files have not gone
        return News(replace(opened, log=[]), arrival, [])
    state.dialect, state.settings, state.files = today.dialect, today.settings, opened.seen
    return News(opened, arrival, opened.changes_at(arrival))


def _with_delivery_again(news: News, run: int) -> News:
    delivered = [entry for entry in news.source.log if entry.run == run and entry.is_news]
    if not delivered or delivered[0].mode == Mode.BACKFILL:
        return news
    again = {path: entry for path, entry in folder_after(news.log).items() if entry.delivered == run}
    if {entry.digest for entry in delivered} - {entry.digest for entry in again.values()}:
        raise InputError(
            f"{news.source.name}: --backfill reads the files of run {run} again, and some are gone. Put them back."
        )
    now, time, clock, mode = news.arrival
    entries = [entry for entry in news.entries if entry.path not in again]
    entries += [
        replace(
            entry,
            run=now,
            arrival=time,
            clock=clock,
            mode=mode,
            delivered=now,
            grew_from=delivery_of(entry, news.log).grew_from,
        )
        for entry in again.values()
    ]
    return replace(news, entries=entries)
