"""Takes back what was delivered from a run on. Versions are only ever added, so it is enough to drop the later ones."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.identity import EVENT_RECORDS, NOTE_RECORDS, records_of
from noterep.ingest.log import Entry, read_log, write_log
from noterep.ingest.records import NOTES, QUARANTINE, with_delivered
from noterep.ingest.rewriting import keep_only
from noterep.ingest.settings import IngestSettings
from noterep.job import Job
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Writer


@dataclass(frozen=True)
class UndoneNotes:
    versions: pa.Table  # that go
    last_kept: int  # the last run that wrote one of those that stay


def take_back_deliveries(job: Job[IngestSettings], run: int) -> UndoneNotes | None:
    """Drops the versions and rejects that came in a run or after it, and marks their files. It says what went."""
    warehouse = job.warehouse
    if not 1 <= run <= warehouse.state.run:
        raise InputError(
            f"There is no run {run}. `noterep status` shows the last ones, up to {warehouse.state.run}."
        )
    _put_clock_back(warehouse, run)
    log = read_log(warehouse)
    news = [entry for entry in log if entry.is_news and entry.run >= run]
    # A snapshot retracts when a file only goes, so what is stored counts, and not what the log calls news.
    counts = {
        records: _count_later(warehouse, records.table, run) for records in (NOTE_RECORDS, EVENT_RECORDS)
    }
    if not news and not any(counts.values()):
        job.progress.say(f"No notes or events were delivered from run {run} on.")
        return None
    notes, is_earlier = (
        _undone_notes(warehouse, run) if counts[NOTE_RECORDS] else None,
        pc.field("delivered") < run,
    )
    with job.engine_step("Taking back deliveries"):
        keep_only(job, QUARANTINE, is_earlier | pc.field("source").isin(["cohort", "answers"]))
        for records in filter(counts.get, counts):
            keep_only(job, records.table, is_earlier)
            keep_only(job, records.replacements, is_earlier)
    write_log(warehouse, _marked(log, run), anew=True)
    for records, count in counts.items():
        if (files := sum(records_of(entry.source) is records for entry in news)) or count:
            job.counts[str(records.table)] = {"undone": count}
            job.progress.say(
                f"{records.table}: took back {count:,} versions from {files:,} files, which stay out until they change"
            )
    return notes


def _marked(log: list[Entry], run: int) -> list[Entry]:
    """Marks the entries of the files that were first delivered from a run on.

    One that an earlier run delivered, and a later one only took again as history, goes back to the earlier run.
    """
    marked: list[Entry] = []
    last: dict[tuple[str, str], Entry] = {}
    for entry in log:
        before = last.get((entry.source, entry.path))
        if entry.run >= run and before and entry.digest == before.digest:
            entry = replace(entry, delivered=before.delivered, undone=before.undone)
        elif entry.run >= run:
            entry = replace(entry, undone=entry.undone or entry.delivered >= run or not entry.digest)
        marked.append(entry)
        if entry.digest:
            last[entry.source, entry.path] = entry
    return marked


def _put_clock_back(warehouse: Writer, run: int) -> None:
    """Forgets the `--as-of` of the later refreshes, so that one that lay in the future holds nothing back."""
    state, earlier = warehouse.state, warehouse.state_after(run - 1)
    if state.last_refresh and state.last_refresh > datetime.now(UTC):
        state.last_refresh = earlier.last_refresh
    state.as_of = earlier.as_of


def _count_later(warehouse: Writer, table: str, run: int) -> int:
    later = warehouse.stream(table, ["delivered", RUN], pc.field(RUN) >= run)
    return sum(len(with_delivered(rows).filter(pc.field("delivered") >= run)) for rows in later)


def _undone_notes(warehouse: Writer, run: int) -> UndoneNotes:
    notes = with_delivered(warehouse.read(NOTES, ["version", "delivered", RUN]))
    is_later = pc.field("delivered") >= run
    return UndoneNotes(
        notes.filter(is_later).select(["version"]), pc.max(notes.filter(~is_later)[RUN]).as_py() or 0
    )
