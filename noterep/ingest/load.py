"""Takes in the sources of notes and events: every one is read and judged before any is written."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.tokens import SEPARATOR
from noterep.engine.dataset import Dataset
from noterep.ingest.checking import MALFORMED
from noterep.ingest.judging import expect_delivery, judge
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.pending import Pending, find_news, record_sources
from noterep.ingest.records import (
    EVENTS,
    GIVEN,
    NOTE_TOKENS,
    NOTES,
    QUARANTINE,
    REPLACEMENTS,
    scan_current_notes,
)
from noterep.ingest.settings import IngestSettings, NoteSource, RecordSource
from noterep.ingest.tally import Tally
from noterep.job import Job
from noterep.warehouse.writer import Output

_FEW_RETRACTIONS = 10  # so many are plausible in a small source, up to half of it

Store = Callable[[], None]  # writes what has been judged


def find_deliveries(job: Job[IngestSettings]) -> list[Pending]:
    """Finds the sources that have news, and tells the job how large that is, before it chooses its engine."""
    deliveries = []
    for kind, source in record_sources(job.config):
        pending, job.warehouse.state.sources[kind.name] = find_news(job, kind, source)
        if pending.fresh:
            expect_delivery(job, pending, job.warehouse)
            deliveries.append(pending)
    return deliveries


def arrival_time(last_refresh: datetime | None, as_of: datetime | None, backfill: bool) -> datetime | None:
    """Tells when rows without an `available_time` become available. None means at their `note_time`, as history."""
    if as_of is None and (backfill or last_refresh is None):
        return None
    now = as_of or datetime.now(UTC)
    return max(now, last_refresh or now)


def prepare_delivery(job: Job[IngestSettings], pending: Pending, arrival: datetime | None) -> Store:
    """Reads and judges a delivery, refuses it if it looks broken, and gives the function that stores it."""
    name, source = pending.reader.kind.name, pending.reader.source
    with job.engine_step(f"Reading {name}"):
        judged = judge(job, pending, job.warehouse, arrival)
        tally = Tally.of(name, judged.groups)
    tally.refuse_if_too_many_rejects(source)
    _refuse_if_shrunk(job, judged.rows, tally, source)

    def store() -> None:
        with job.progress.step(f"Storing {name}"):
            if outputs := _outputs(tally, job.warehouse.run):
                job.warehouse.write_each(judged.rows, *outputs)
        if name == "notes" and tally.has_news:
            job.warehouse.state.last_prose = job.warehouse.run
        judged.rows.release()
        job.counts[name] = tally.counts
        for line in (str(tally), *(f"{name}: {remark}" for remark in pending.export.remarks)):
            job.progress.say(line)

    return store


def _outputs(tally: Tally, run: int) -> list[Output]:
    outputs = []
    if tally.reasons:
        outputs.append(Output(QUARANTINE, partial(_with_outcome, QUARANTINED, source=tally.source)))
    if tally.outcomes[Outcome.REPLACED]:
        outputs.append(Output(REPLACEMENTS, partial(_with_outcome, [Outcome.REPLACED])))
    if not tally.has_news:
        return outputs
    if tally.source != "events":
        outputs.append(Output(NOTES, partial(_with_outcome, KEPT)))
    elif tally.counts["retractions"]:  # events have no versions, so one goes by writing all the others again
        outputs.append(Output(EVENTS, _every_event, replace=True))
    else:
        outputs.append(Output(EVENTS, partial(_with_outcome, KEPT)))
    if tally.source == "mentions":
        outputs.append(Output(NOTE_TOKENS, partial(_given_tokens, run)))
    return outputs


def _with_outcome(outcomes: Sequence[Outcome], rows: pa.Table, **columns: str) -> pa.Table:
    return with_columns(rows.filter(pc.field("outcome").isin(list(outcomes))), **columns)


def _every_event(rows: pa.Table) -> pa.Table:
    return _with_outcome([Outcome.STORED, Outcome.UNCHANGED], rows).filter(~pc.field("is_repeat"))


def _given_tokens(run: int, rows: pa.Table) -> pa.Table:
    notes = _with_outcome(KEPT, rows).filter(~pc.field("deleted"))
    return with_columns(
        notes, tokens=pc.split_pattern(notes["tokens"], SEPARATOR), annotator=GIVEN, ingested=run
    )


def _refuse_if_shrunk(job: Job[IngestSettings], rows: Dataset, tally: Tally, source: RecordSource) -> None:
    if not source.snapshot or not (gone := tally.outcomes[Outcome.RETRACTION]):
        return
    what = "notes" if isinstance(source, NoteSource) else "events"
    if garbled := tally.reasons[MALFORMED]:
        raise InputError(
            f"{tally.source}: the snapshot lacks {gone:,} stored {what}, which may be among its {garbled:,} rows "
            "that do not have the header's columns, so nothing was stored. Fix those rows."
        )
    if isinstance(source, NoteSource):
        losses = [(what, gone, scan_current_notes(job.engine, job.warehouse, ["version"]).count())]
    else:
        losses = _lost_events(job, rows)
    for what, lost, before in losses:
        if lost > max(source.max_retracted_share * before, min(_FEW_RETRACTIONS, before / 2)):
            raise InputError(
                f"{tally.source}: the snapshot lacks {lost:,} of the {before:,} stored {what}, so nothing was "
                "stored. If it is complete, raise `max_retracted_share`."
            )


def _lost_events(job: Job[IngestSettings], rows: Dataset) -> list[tuple[str, int, int]]:
    """Counts the losses kind by kind, since all deaths together are a small share. An event that moved is no loss."""
    counts = Counter(
        {(row["kind"], row["outcome"]): row["count"] for row in rows.count_by("kind", "outcome")}
    )
    stored = job.warehouse.scan(job.engine, EVENTS, ["kind"]).count_by("kind")
    return [
        (f"events of kind {kind}", counts[kind, Outcome.RETRACTION] - counts[kind, Outcome.STORED], before)
        for kind, before in sorted((row["kind"], row["count"]) for row in stored)
    ]
