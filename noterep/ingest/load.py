"""Takes in one delivery of notes or events: it is read and judged, and only then written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask, where, with_columns
from noterep.core.errors import InputError
from noterep.core.tokens import SEPARATOR
from noterep.engine.dataset import Dataset
from noterep.ingest.arrival import Arrival
from noterep.ingest.checking import MALFORMED, MISSHAPEN
from noterep.ingest.cut_short import mend_cuts
from noterep.ingest.identity import EVENT_RECORDS, Records, records_of
from noterep.ingest.judging import Circumstances, judge
from noterep.ingest.merges import Merges
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.pending import Pending
from noterep.ingest.records import GIVEN, NOTE_TOKENS, QUARANTINE, scan_current
from noterep.ingest.settings import IngestSettings
from noterep.ingest.tally import Tally
from noterep.job import Job
from noterep.warehouse.writer import Output, Writer

_FEW_RETRACTIONS = 10  # so many are plausible in a small source, up to half of it


@dataclass(frozen=True)
class Load:
    """A delivery that has been judged."""

    pending: Pending
    arrival: Arrival
    rows: Dataset
    tally: Tally

    @property
    def records(self) -> Records:
        return records_of(self.tally.source)


def circumstances_of(warehouse: Writer, source: str, arrival: Arrival) -> Circumstances:
    return Circumstances(
        arrival, warehouse.erased(), Merges.stored(warehouse), warehouse.state.sources[source].has_ids
    )


def read_load(job: Job[IngestSettings], pending: Pending, given: Circumstances) -> Load:
    """Reads and judges a delivery, and refuses one with too many rejects."""
    name = pending.reader.kind.name
    judged = judge(job, pending, job.warehouse, mend_cuts(job, pending, given))
    tally = Tally.of(name, judged.groups)
    if not pending.lacks_files:  # or else rows may be rejected for want of what they join
        tally.refuse_if_too_many_rejects(pending.reader.source)
    return Load(pending, given.arrival, judged.rows, tally)


def store_load(warehouse: Writer, load: Load) -> None:
    state, tally = warehouse.state, load.tally
    if outputs := _outputs(load, warehouse.run):
        warehouse.write_each(load.rows, *outputs)
    if tally.source == "notes" and tally.has_news:
        state.last_prose = warehouse.run
    source = state.sources[tally.source]
    source.date_orders = sorted(
        {*source.date_orders, *tally.date_orders, *filter(None, [load.pending.reader.source.date_order])}
    )
    load.rows.release()


def _outputs(load: Load, run: int) -> list[Output]:
    tally, outputs = load.tally, []
    if tally.reasons:
        rejects = partial(_with_outcome, QUARANTINED, source=tally.source, delivered=load.arrival.run)
        outputs.append(Output(QUARANTINE, rejects))
    if tally.outcomes[Outcome.REPLACED]:
        outputs.append(Output(load.records.replacements, partial(_with_outcome, [Outcome.REPLACED])))
    if tally.has_news:
        outputs.append(Output(load.records.table, partial(_with_outcome, KEPT)))
    if tally.has_news and tally.source == "mentions":
        outputs.append(Output(NOTE_TOKENS, partial(_given_tokens, run)))
    return outputs


def _with_outcome(outcomes: Sequence[Outcome], rows: pa.Table, **columns: object) -> pa.Table:
    return with_columns(where(rows, mask(pc.is_in(rows["outcome"], pa.array(outcomes)))), **columns)


def _given_tokens(run: int, rows: pa.Table) -> pa.Table:
    notes = _with_outcome(KEPT, rows).filter(~pc.field("deleted"))
    return with_columns(
        notes, tokens=pc.split_pattern(notes["tokens"], SEPARATOR), annotator=GIVEN, ingested=run
    )


def refuse_if_shrunk(job: Job[IngestSettings], load: Load) -> None:
    """Refuses a snapshot that lacks so much that it is probably broken."""
    tally, table = load.tally, load.records.table
    if not load.pending.is_snapshot or not (gone := tally.outcomes[Outcome.RETRACTION]):
        return
    if garbled := tally.reasons[MALFORMED] + tally.reasons[MISSHAPEN]:
        raise InputError(
            f"{tally.source}: the snapshot lacks {gone:,} stored {table}, which may be among its {garbled:,} rows "
            "that do not have the header's columns, so nothing was stored. Fix those rows."
        )
    if load.records is EVENT_RECORDS:
        losses = _lost_events(job, load)
    else:
        losses = [(str(table), gone, scan_current(job.engine, job.warehouse, table, ["version"]).count())]
    share = load.pending.reader.source.max_retracted_share
    for what, lost, before in losses:
        if lost > max(share * before, min(_FEW_RETRACTIONS, before / 2)):
            raise InputError(
                f"{tally.source}: the snapshot lacks {lost:,} of the {before:,} stored {what}, so nothing was "
                "stored. If it is complete, raise `max_retracted_share`."
            )


def _lost_events(job: Job[IngestSettings], load: Load) -> list[tuple[str, int, int]]:
    """Counts the losses kind by kind, since all deaths together are a small share. An event that moved is no loss."""
    counts = Counter(
        {(row["kind"], row["outcome"]): row["count"] for row in load.rows.count_by("kind", "outcome")}
    )
    stored = scan_current(job.engine, job.warehouse, load.records.table, ["kind"]).count_by("kind")
    return [
        (f"events of kind {kind}", counts[kind, Outcome.RETRACTION] - counts[kind, Outcome.STORED], before)
        for kind, before in sorted((row["kind"], row["count"]) for row in stored)
    ]
