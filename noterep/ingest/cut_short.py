"""Takes back what a file gave while it was half copied, once it has grown and so shows which row was cut."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask, with_columns
from noterep.core.hashing import KeyFilter
from noterep.engine.dataset import Dataset
from noterep.ingest.arrival import Mode
from noterep.ingest.growth import Cut, cut_at
from noterep.ingest.identity import EVENT_RECORDS, records_of, with_slots_in_keys
from noterep.ingest.judging import Circumstances, held_versions, judge
from noterep.ingest.outcomes import KEPT
from noterep.ingest.pending import Pending
from noterep.ingest.restating import take_back
from noterep.ingest.settings import IngestSettings
from noterep.job import Job


def mend_cuts(job: Job[IngestSettings], pending: Pending, given: Circumstances) -> Circumstances:
    """Takes back the stored versions that the files gave as they were, and do not give whole.

    In the circumstances that it gives, those records' whole rows count from when the cut ones arrived.
    """
    warehouse, records = job.warehouse, records_of(pending.reader.kind.name)
    if not pending.cuts or not warehouse.has(records.table):
        return given
    names = [records.id, "stated_time", "digest"]

    def records_in(files: Pending) -> Dataset:
        return judge(job, files, None, given).rows.filter(pc.field("outcome").isin(KEPT))

    in_whole = job.engine.share(KeyFilter(records_in(pending).select(names).collect()))

    def lost_by(cuts: list[Cut]) -> pa.Table:
        parts = cut_at(pending.fresh, {cut.path: cut.size for cut in cuts})
        if notes := [cut.note_id for cut in cuts if cut.note_id]:  # their first rows came in an earlier run
            paths = {cut.path for cut in cuts}
            parts = [
                replace(part, delivered=given.arrival.run) if part.piece.path in paths else part
                for part in parts
            ]
        as_they_were = records_in(replace(pending, fresh=parts))
        if notes:  # other notes may have gained an addendum
            as_they_were = as_they_were.filter(pc.field("note_id").isin(notes))
        return as_they_were.map(lambda rows: rows.filter(~in_whole.value.matches(rows))).collect()

    kinds = ([cut for cut in pending.cuts if bool(cut.note_id) == between] for between in (False, True))
    cut = pa.concat_tables(map(lost_by, filter(None, kinds)))
    versions = held_versions(job, warehouse, records, job.engine.from_table(cut)).collect()
    first = min((each.arrival for each in pending.cuts), key=lambda arrival: arrival.run)
    is_cut = KeyFilter(cut.select(names)).matches(versions) & (versions["delivered"].to_numpy() >= first.run)
    if not is_cut.any():
        return given
    keys = versions[records.key].filter(is_cut).combine_chunks()
    versions = with_slots_in_keys(versions) if records is EVENT_RECORDS else versions
    take_back(warehouse, records, versions, is_cut, given.arrival.run)
    job.progress.say(
        f"{pending.reader.kind.name}: {is_cut.sum():,} rows had been cut short, and are taken back"
    )
    if given.arrival.mode == Mode.BACKFILL:
        return given
    last = max((each.arrival for each in pending.cuts), key=lambda arrival: arrival.run)
    stand_in = partial(_arrived_in, last.run, records.key, keys)
    return replace(
        given,
        earlier={**given.earlier, last.run: last},
        standing_in=lambda rows: given.standing_in(rows).map(stand_in),
    )


def _arrived_in(run: int, key: str, keys: pa.Array, rows: pa.Table) -> pa.Table:
    return with_columns(rows, arrived_in=pc.if_else(mask(pc.is_in(rows[key], keys)), run, rows["arrived_in"]))
