"""What all tables have in common. Each package declares its own, and docs/tables.md describes them."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, as_array

RUN = "_run"
# Files are laid out by a hash of the patient id, so that Delta's log can locate a patient without naming one.
BUCKET = "_bucket"
BUCKETS = 4096
POSITION = "position"  # Delta keeps no order
_FEW_BUCKETS = 32  # up to this many are worth naming one by one

# Erasure deletes any stray file in these.
OWN_FOLDERS = (
    *("notes", "replacements", "mentions", "note_tokens", "events", "cohort", "quarantine", "runs"),
    *("vocabulary", "cooccurrence", "feature_sets", "answers", "adr_worklist", "adr", "_training"),
    *("event_replacements", "deliveries", "merges", "cohorts", "models", "encodings", "note_words"),
)
UNTRACEABLE = "adr/causality"  # holds note text that cannot be traced to a patient, so it is erased whole


class Table(str):
    """A table's name, with the columns that it has even before anything is written to it."""

    schema: pa.Schema

    def __new__(cls, name: str, fields: Iterable[Any] = ()) -> Self:
        table = super().__new__(cls, name)
        table.schema = pa.schema(fields)
        return table


RUNS = Table(
    "runs",
    [
        ("run", pa.int64()),
        ("command", pa.string()),
        ("started", TIME),
        ("finished", TIME),
        *((name, pa.string()) for name in ("counts", "seconds", "state")),
    ],
)


def table_properties(columns: Sequence[str]) -> dict[str, str]:
    """Gives a new table's settings. By default Delta's log would keep the range of every column, note text included."""
    return {
        "delta.dataSkippingStatsColumns": ",".join(name for name in (RUN, BUCKET) if name in columns),
        "delta.checkpointInterval": "100",
    }


def buckets_of(patient_ids: Column) -> np.ndarray:
    """Gives each patient's bucket, by the CRC-32 of their id."""
    encoded = as_array(patient_ids).fill_null("").dictionary_encode()
    buckets = [zlib.crc32(name.encode()) % BUCKETS for name in encoded.dictionary.to_pylist()]
    return np.array(buckets, np.int32)[encoded.indices.to_numpy()]


def in_buckets_of(patient_ids: Column) -> pc.Expression:
    """Makes a condition that these patients' rows meet, and that rules out files and row groups that lack them."""
    buckets = np.unique(buckets_of(patient_ids)).tolist()
    if not buckets:
        return pc.scalar(False)
    where = (pc.field(BUCKET) >= buckets[0]) & (pc.field(BUCKET) <= buckets[-1])
    return (
        where & pc.field(BUCKET).isin(pa.array(buckets, pa.int32()))
        if len(buckets) <= _FEW_BUCKETS
        else where
    )


def of_patients(patient_ids: pa.Array) -> pc.Expression:
    """Makes the condition that reads some patients' rows, and little else."""
    return pc.field("patient_id").isin(patient_ids) & in_buckets_of(patient_ids)
