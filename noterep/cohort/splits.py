"""Training, validation and test patients."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import whole, with_columns
from noterep.errors import InputError
from noterep.hashing import hash_strings

SPLITS = ("train", "validation", "test")
_CUMULATIVE_PERCENT = (60, 70)


def hashed_split(patient_ids: pa.Array) -> pa.Array:
    """Depends on the id alone, so a patient's split never changes with the data or the seed."""
    return pc.take(
        SPLITS, np.searchsorted(_CUMULATIVE_PERCENT, hash_strings(patient_ids) % 100, side="right")
    )


def with_splits(rows: pa.Table) -> pa.Table:
    """Gives every row its patient's split: the one that any of their rows states, or else the hashed one."""
    patients = whole(rows["patient_id"])
    split = hashed_split(patients)
    if "split" in rows.column_names:
        stated = (
            rows.filter(pc.field("split").is_valid()).group_by("patient_id").aggregate([("split", "min_max")])
        )
        first, last = whole(stated["split_min_max"]).flatten()
        if torn := pc.sum(pc.not_equal(first, last)).as_py():
            raise InputError(
                f"The cohort puts {torn:,} patients in more than one split, which would leak test patients into "
                "training. Give all of a patient's rows the same split."
            )
        split = pc.coalesce(first.take(pc.index_in(patients, whole(stated["patient_id"]))), split)
    return with_columns(rows, split=split)
