"""Some patients' rows, read without a JVM and without scanning the others' files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import run_offsets, whole, with_columns
from noterep.cohort.windows import NOTE_COLUMNS, Windows
from noterep.representations.base import Representation
from noterep.representations.vectors import featurize, vector_fields
from noterep.threads import map_in_threads
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import Version
from noterep.warehouse.tables import BUCKET, GIVEN, RUN, buckets_of

_PATIENTS_AT_ONCE = 4096
_NARROW = 32  # up to this many buckets are worth naming one by one


def of_patients(patient_ids: pa.Array) -> pc.Expression:
    buckets = np.unique(buckets_of(patient_ids)).tolist()
    where = pc.field("patient_id").isin(patient_ids)
    if not buckets:
        return where
    if len(buckets) <= _NARROW:
        where &= pc.field(BUCKET).isin(pa.array(buckets, pa.int32()))
    return where & (pc.field(BUCKET) >= buckets[0]) & (pc.field(BUCKET) <= buckets[-1])


def by_annotator(annotator: str) -> pc.Expression:
    return pc.field("annotator").isin([annotator, GIVEN])


@dataclass(frozen=True)
class Ends:
    """When note versions were replaced."""

    versions: pa.Array
    times: pa.Array

    def add_to(self, rows: pa.Table) -> pa.Table:
        return with_columns(rows, replaced_at=self.times.take(pc.index_in(rows["version"], self.versions)))


def read_ends(warehouse: Warehouse, where: pc.Expression | None = None) -> Ends:
    ends = warehouse.read("replacements", ["version", "replaced_at"], where)
    return Ends(*map(whole, ends.group_by("version").aggregate([("replaced_at", "min")]).columns))


def read_windows(
    warehouse: Warehouse, rows: pa.Table, annotator: str, lookback: timedelta, run: int | None = None
) -> Iterator[Windows]:
    """The rows, some patients at a time, with those patients' notes as they were stored after `run`."""
    rows = with_columns(rows, **{BUCKET: buckets_of(rows["patient_id"])})
    rows = rows.sort_by([(name, "ascending") for name in (BUCKET, "patient_id", "index_time")]).drop_columns(
        BUCKET
    )
    starts = run_offsets(rows["patient_id"])
    cuts = [*starts[:-1:_PATIENTS_AT_ONCE], starts[-1]]
    for start, end in pairwise(cuts):
        batch = rows[start:end]
        where = of_patients(pc.unique(batch["patient_id"]))
        columns = ["version" if name == "replaced_at" else name for name in NOTE_COLUMNS]
        tokens, ends = where & by_annotator(annotator), where
        if run is not None:
            tokens, ends = tokens & (pc.field("ingested") <= run), ends & (pc.field(RUN) <= run)
        yield Windows(
            batch, read_ends(warehouse, ends).add_to(warehouse.read("note_tokens", columns, tokens)), lookback
        )


def vectors_on_driver(
    warehouse: Warehouse, rows: pa.Table, version: Version, model: Representation, run: int | None = None
) -> pa.Table:
    """The rows, in another order, with `n_notes` and `vector`."""
    batches = read_windows(warehouse, rows, version.annotator, version.lookback, run)
    parts = map_in_threads(lambda windows: list(featurize(windows, model)), batches)
    nothing = pa.schema([*rows.schema, *vector_fields(model)]).empty_table()
    return pa.concat_tables([nothing, *chain.from_iterable(parts)])
