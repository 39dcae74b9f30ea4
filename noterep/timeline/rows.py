"""Rows of a cohort: their keys, and their splits into training, validation and test patients."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.ingest.times import TimeReader
from noterep.ingest.values import as_text, tidy
from noterep.warehouse.tables import Table

COHORT = Table("cohort", [("patient_id", pa.string()), ("index_time", TIME), ("split", pa.string())])
ROWS = pa.schema({"patient_id": pa.string(), "index_time": TIME})
KEYS = ("patient_id", "index_time")
BY_KEYS = [(key, "ascending") for key in KEYS]
SPLITS = ("train", "validation", "test")
_CUMULATIVE_PERCENT = (60, 70)


def read_keys(given: Sequence[pa.Array], timezone: str) -> pa.Table:
    """Reads the rows that a notebook asks about: ids of any type as text, and times of any type as instants."""
    patient_ids, index_times = given
    patients = tidy(as_text(patient_ids))
    times = TimeReader(timezone).read(tidy(index_times), "index_time", late=False)
    for name, column in zip(KEYS, (patients, times), strict=True):
        if column.null_count:
            raise InputError(f"{column.null_count:,} rows have a missing or unreadable {name}.")
    return pa.table([patients, times], KEYS)


def hashed_split(patient_ids: pa.Array) -> pa.Array:
    """Splits patients by their ids alone, so that a split never changes with the data or the seed."""
    return pc.take(
        SPLITS, np.searchsorted(_CUMULATIVE_PERCENT, hash_strings(patient_ids) % 100, side="right")
    )


def with_splits(rows: pa.Table, test_after: datetime | None = None) -> pa.Table:
    """Gives every row its patient's split: the one that any of their rows states, or else the hashed one.

    With `test_after`, a row's own time settles its split.
    """
    if test_after:
        is_later = pc.greater_equal(rows["index_time"], pa.scalar(test_after, TIME))
        return with_columns(rows, split=pc.if_else(is_later, "test", "train"))
    patients = as_array(rows["patient_id"])
    split = hashed_split(patients)
    if "split" in rows.column_names:
        stated = (
            rows.filter(pc.field("split").is_valid()).group_by("patient_id").aggregate([("split", "min_max")])
        )
        first, last = as_array(stated["split_min_max"]).flatten()
        if torn := pc.sum(pc.not_equal(first, last)).as_py():
            raise InputError(
                f"The cohort puts {torn:,} patients in more than one split, which would leak test patients into "
                "training. Give all of a patient's rows the same split."
            )
        split = pc.coalesce(first.take(pc.index_in(patients, as_array(stated["patient_id"]))), split)
    return with_columns(rows, split=split)
