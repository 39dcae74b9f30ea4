"""A version's table `latest`. A refresh appends the vectors whose window changed, and a patient's newest row counts.

A row whose `n_notes` is null says that the patient no longer has any note.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, conform, mask, with_columns
from noterep.features.base import Representation
from noterep.features.encodings.encode import encode_new_notes
from noterep.features.settings import FeatureSettings
from noterep.features.vectors import vectors_of
from noterep.features.versions import join_of, load_model, sources_of, version_table
from noterep.job import Job
from noterep.text.annotate import catch_up
from noterep.timeline.changes import changed_and_present
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.state import State
from noterep.warehouse.tables import BUCKET, BUCKETS, RUN
from noterep.warehouse.writer import Writer

COLUMNS = ["patient_id", "n_notes", "vector"]
_BYTES_AT_ONCE = 128 << 20


@dataclass(frozen=True)
class Recomputed:
    model: Representation
    patients: pa.Array


def current_vectors(table: str) -> Selection:
    return Selection(table, last_run_by=["patient_id"], required="n_notes")


def measure_current(
    warehouse: Warehouse, table: str, measure: Callable[[pa.ChunkedArray], np.ndarray], since: int = 0
) -> pa.Table:
    """Gives `patient_id` and a `value` for each current vector that is newer than a run, a row group at a time."""
    schema = pa.schema({"patient_id": pa.string(), RUN: pa.int64(), "value": pa.float64()})
    parts = [schema.empty_table()]
    for rows in warehouse.stream(table, ["patient_id", RUN, "vector"], pc.field(RUN) > since):
        values = pa.array(measure(rows["vector"]), mask=mask(rows["vector"].is_null()))
        parts.append(pa.table([rows["patient_id"], rows[RUN], values], schema=schema))
    newest = Selection(table, last_run_by=["patient_id"], required="value")
    return newest.among(warehouse, pa.concat_tables(parts)).drop_columns(RUN)


def refreshed_as_of(state: State, name: str, number: int) -> datetime | None:
    """Tells the time of a version's current vectors, if it has any."""
    built_from = state.built_from.get(version_table(name, number, "latest"))
    return built_from.as_of if built_from else None


def update_latest(job: Job[FeatureSettings], name: str, number: int, as_of: datetime) -> Recomputed | None:
    """Brings a version's current vectors to a time. It gives None if they are there already."""
    warehouse, state = job.warehouse, job.warehouse.state
    version, table = state.version_of(name, number), version_table(name, number, "latest")
    encode_new_notes(job, version.encodings)
    if not state.is_stale(table, inputs := state.inputs(*sources_of(version), as_of=as_of)):
        return None
    catch_up(job, version.annotator)
    join = join_of(warehouse, version)
    with job.engine_step(f"Refreshing {name}") as engine:
        changed, present = changed_and_present(engine, join, state.built_from.get(table), as_of)
        is_present, model = pc.is_in(changed, present), load_model(warehouse, name, number)
        patients, gone = changed.filter(is_present), changed.filter(pc.invert(is_present))
        if len(patients) or not warehouse.has(table):
            rows = with_columns(pa.table({"patient_id": patients}), index_time=pa.scalar(as_of, TIME))
            warehouse.write(table, vectors_of(join, *join.sides(engine, rows), model).select(COLUMNS))
        if len(gone):
            warehouse.write(table, conform(pa.table({"patient_id": gone}), warehouse.schema(table)))
        if warehouse.count_rows(table) > 2 * len(present):
            drop_superseded(warehouse, table)
    state.record(table, inputs)
    job.counts[f"latest.{name}"] = {"patients": len(present), "recomputed": len(patients)}
    job.progress.say(f"{name} v{number}: {len(patients):,} of {len(present):,} patients recomputed")
    return Recomputed(model, patients)


def drop_superseded(warehouse: Writer, table: str) -> None:
    """Copies the older runs' current rows forward into this run, which then replaces them.

    It goes by ranges of buckets, which bounds the memory and brings each night's rows back into order.
    """
    ranges = 1 + warehouse.stored_bytes(table) // _BYTES_AT_ONCE
    edges = [BUCKETS * step // ranges for step in range(ranges + 1)]

    def older(start: int, end: int) -> pa.Table:
        in_range = (pc.field(BUCKET) >= start) & (pc.field(BUCKET) < end)
        rows = current_vectors(table).read(warehouse, [*COLUMNS, RUN], in_range)
        return rows.filter(pc.field(RUN) < warehouse.run).select(COLUMNS)

    warehouse.write(table, starmap(older, pairwise(edges)), replace=True)
