"""Brings a version's current vectors to a time, by computing only those whose window changed."""

from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import TIME, with_columns
from noterep.cohort import changes
from noterep.pipeline.annotate import catch_up
from noterep.pipeline.job import Job
from noterep.pipeline.vectors import vectors_of
from noterep.warehouse import latest
from noterep.warehouse.patients import by_annotator, read_ends
from noterep.warehouse.state import Refreshed, Version
from noterep.warehouse.tables import RUN, version_table


def update_latest(job: Job, name: str, number: int, as_of: datetime) -> pa.Array:
    """Gives the patients whose vectors were computed."""
    warehouse, state = job.warehouse, job.warehouse.state
    version, table = state.feature_sets[name].versions[number], version_table(name, number, "latest")
    now = Refreshed(as_of=as_of, run=state.last_written("notes"))
    if version.refreshed == now:
        return pa.array([], pa.string())
    catch_up(job, version.annotator)
    with job.progress.step(f"Refreshing {name}"):
        changed, present = _changed_and_present(job, version, as_of)
        is_present = pc.is_in(changed, present)
        patients, gone = changed.filter(is_present), changed.filter(pc.invert(is_present))
        if len(patients) or not warehouse.has(table):
            rows = with_columns(pa.table({"patient_id": patients}), index_time=pa.scalar(as_of, TIME))
            warehouse.write(table, vectors_of(job, name, number, rows).select(latest.COLUMNS))
        if len(gone):
            latest.mark_gone(warehouse, table, gone)
        if warehouse.count_rows(table) > 2 * len(present):
            latest.drop_superseded(warehouse, table)
    version.refreshed = now
    job.counts[f"latest.{name}"] = {"patients": len(present), "recomputed": len(patients)}
    job.progress.say(f"{name} v{number}: {len(patients):,} of {len(present):,} patients recomputed")
    return patients


def _changed_and_present(job: Job, version: Version, as_of: datetime) -> tuple[pa.Array, pa.Array]:
    warehouse, before = job.warehouse, version.refreshed
    ends = read_ends(warehouse)
    notes = map(
        ends.add_to, warehouse.stream("note_tokens", changes.COLUMNS, by_annotator(version.annotator))
    )
    if before is None:
        (present,) = changes.patients_where(notes, changes.has_note(as_of))
        return present, present
    moved = changes.window_changed(before.as_of, as_of, version.lookback, before.run)
    changed, present = changes.patients_where(notes, moved, changes.has_note(as_of))
    amended = warehouse.read("replacements", ["patient_id"], pc.field(RUN) > before.run)["patient_id"]
    return pc.unique(pa.chunked_array([changed, *amended.chunks])), present
