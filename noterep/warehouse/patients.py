"""Some patients' rows, read without a JVM and without scanning the others' files."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import run_offsets, whole, with_columns
from noterep.cohort.windows import NOTE_COLUMNS, Windows
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, GIVEN, RUN, buckets_of

_PATIENTS_AT_ONCE = 4096
_NARROW = 32  # up to this many buckets are worth naming one by one


def of_patients(patient_ids: pa.Array) -> pc.Expression:
    buckets = np.unique(buckets_of(patient_ids)).tolist()
    where = pc.field("patient_id").isin(patient_ids)
    if len(buckets) <= _NARROW:
        return where & pc.field(BUCKET).isin(pa.array(buckets, pa.int32()))
    return where & (pc.field(BUCKET) >= buckets[0]) & (pc.field(BUCKET) <= buckets[-1])


def with_ends(warehouse: Warehouse, versions: pa.Table, where: pc.Expression | None = None) -> pa.Table:
    """Adds `replaced_at` to rows of note versions. `where` narrows the replacements that count."""
    ends = warehouse.read("replacements", ["version", "replaced_at"], where)
    ends = ends.group_by("version").aggregate([("replaced_at", "min")])
    return with_columns(
        versions,
        replaced_at=ends["replaced_at_min"].take(pc.index_in(versions["version"], whole(ends["version"]))),
    )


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
        tokens, ends = where & pc.field("annotator").isin([annotator, GIVEN]), where
        if run is not None:
            tokens, ends = tokens & (pc.field("ingested") <= run), ends & (pc.field(RUN) <= run)
        yield Windows(
            batch, with_ends(warehouse, warehouse.read("note_tokens", columns, tokens), ends), lookback
        )
