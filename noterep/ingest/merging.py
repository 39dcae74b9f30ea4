"""Keeps the stored records in step with `sources.merges`."""

from collections.abc import Sequence

import pyarrow as pa

from noterep.ingest.identity import EVENT_RECORDS, NOTE_RECORDS, records_of
from noterep.ingest.merges import MERGES, Merges
from noterep.ingest.restating import refile
from noterep.ingest.settings import IngestSettings
from noterep.ingest.sheets import list_sheets
from noterep.job import Job
from noterep.warehouse.writer import Writer


def changed_merges(job: Job[IngestSettings]) -> Merges | None:
    """Gives the merges if they are not the stored ones. A config that has notes and no merges withdraws them all."""
    sources, warehouse = job.config.sources, job.warehouse
    if not sources.merges and not (warehouse.has(MERGES) and (sources.notes or sources.mentions)):
        return None
    merges = Merges.read(list_sheets(sources.merges.path), sources.merges) if sources.merges else Merges()
    is_changed = _of_the_living(warehouse, merges) != Merges.stored(warehouse)
    return merges if is_changed or len(erased_by_merge(warehouse, merges)) else None


def erased_by_merge(warehouse: Writer, merges: Merges) -> pa.Array:
    """Finds the ids that have not been erased, of patients who were erased under another."""
    if not (erased := warehouse.erased()):
        return pa.array([], pa.string())
    gone = erased.among("patient_id", merges.every_id_of(merges.survivors)).to_pylist()
    return pa.array(sorted(set(merges.every_id_of(gone).to_pylist()) - set(gone)), pa.string())


def follow_merges(job: Job[IngestSettings], merges: Merges, reloading: Sequence[str] = ()) -> None:
    """Stores the merges, and moves the records of the ids that are newly merged, or no longer are."""
    warehouse = job.warehouse
    before, after = Merges.stored(warehouse), _of_the_living(warehouse, merges)
    if before == after:
        return
    with job.progress.step("Merging patients"):
        notes, events = (
            0 if records in map(records_of, reloading) else refile(warehouse, records, before, after)
            for records in (NOTE_RECORDS, EVENT_RECORDS)
        )
        warehouse.write(MERGES, after.table, replace=True)
    new, withdrawn = (
        len(one.survivors.keys() - other.survivors.keys())
        for one, other in ((after, before), (before, after))
    )
    job.counts["merges"] = {"new": new, "withdrawn": withdrawn, "notes_moved": notes, "events_moved": events}
    job.progress.say(
        f"merges: {new:,} new, {withdrawn:,} withdrawn; {notes:,} versions of notes and {events:,} of events moved"
    )


def _of_the_living(warehouse: Writer, merges: Merges) -> Merges:
    """Leaves out the erased patients, whose ids must not be stored."""
    if not (erased := warehouse.erased()):
        return merges
    gone = set(erased.among("patient_id", merges.table["merged_into"]).to_pylist())
    return Merges({old: new for old, new in merges.survivors.items() if new not in gone})
