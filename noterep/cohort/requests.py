"""The rows that a notebook asks vectors for."""

from collections.abc import Sequence

import pyarrow as pa

from noterep.errors import InputError
from noterep.sources.times import TimeReader
from noterep.sources.values import as_text, tidy

KEYS = ("patient_id", "index_time")
BY_KEYS = [(key, "ascending") for key in KEYS]


def read_keys(given: Sequence[pa.Array], timezone: str) -> pa.Table:
    """Ids of any type as text, and times of any type as instants."""
    patient_ids, index_times = given
    patients, times = (
        tidy(as_text(patient_ids)),
        TimeReader(timezone).read(tidy(index_times), "index_time", late=False),
    )
    for name, column in zip(KEYS, (patients, times), strict=True):
        if column.null_count:
            raise InputError(f"{column.null_count:,} rows have a missing or unreadable {name}.")
    return pa.table([patients, times], KEYS)
