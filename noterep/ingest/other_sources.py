"""Keeps, through a reload, the notes of a source that the config no longer has: `mentions` before `notes`, or after."""

from collections.abc import Sequence
from itertools import groupby

import pyarrow.compute as pc

from noterep.core.arrays import with_columns
from noterep.core.hashing import KeyFilter
from noterep.engine.dataset import Dataset
from noterep.ingest.identity import NOTE_RECORDS, records_of
from noterep.ingest.log import read_log
from noterep.ingest.records import GIVEN, NOTE_TOKENS, NOTES, REPLACEMENTS, with_delivered
from noterep.ingest.settings import IngestSettings
from noterep.job import Job
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, Table


def runs_of_other_sources(before: Warehouse, names: Sequence[str]) -> list[list[int]]:
    """Finds the stretches of runs in which the notes came from another source than the one that is reloaded."""
    if NOTE_RECORDS not in map(records_of, names) or not before.has(NOTES):
        return []
    log = [entry for entry in read_log(before) if records_of(entry.source) is NOTE_RECORDS]
    stretches = groupby(log, lambda entry: entry.source in names)
    return [sorted({entry.run for entry in entries}) for is_own, entries in stretches if not is_own]


def restore(job: Job[IngestSettings], before: Warehouse, runs: list[int]) -> None:
    """Stores again, as they were, the versions that some runs delivered and ended."""
    warehouse, run = job.warehouse, job.warehouse.run

    def of_the_runs(table: Table, columns: Sequence[str]) -> Dataset:
        rows = before.scan(job.engine, table, [*columns, RUN]).map(with_delivered)
        return rows.filter(pc.field("delivered").isin(runs))

    for table in (NOTES, REPLACEMENTS):
        if before.has(table):
            warehouse.write(table, of_the_runs(table, table.schema.names))
    if before.has(NOTE_TOKENS):
        kept = job.engine.share(
            KeyFilter(of_the_runs(NOTES, ["version", "delivered"]).select(["version"]).collect())
        )
        tokens = before.scan(
            job.engine, NOTE_TOKENS, NOTE_TOKENS.schema.names, pc.field("annotator") == GIVEN
        )
        warehouse.write(NOTE_TOKENS, tokens.map(lambda rows: with_columns(kept.value(rows), ingested=run)))
    if of_the_runs(NOTES, ["text", "delivered"]).filter(pc.field("text").is_valid()).count():
        warehouse.state.last_prose = run
