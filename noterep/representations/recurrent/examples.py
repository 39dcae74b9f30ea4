"""From windows to the network's examples: a row's newest notes, and the CCS categories coded in the same window."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import microseconds, whole, with_columns
from noterep.cohort.labels import Timeline
from noterep.cohort.windows import Windows
from noterep.hashing import hash_strings
from noterep.representations.recurrent.batches import to_nested

EXAMPLES = pa.schema(
    [
        ("example", pa.int64()),
        ("validation", pa.bool_()),
        ("notes", pa.list_(pa.list_(pa.int32()))),
        ("categories", pa.list_(pa.int32())),
    ]
)


def coded_examples(windows: Windows, tokens: pa.Array, max_notes: int) -> Iterator[pa.Table]:
    """The rows have `validation`, and in `diagnoses` all of their patient's. A row without notes gives nothing."""
    for rows, histories, _ in windows.histories(tokens):
        kept = np.flatnonzero(histories.n_notes)
        rows = rows.take(kept)
        codes = Timeline(rows, _events(rows), "UTC").prior_codes(windows.lookback)
        keys = pc.binary_join_element_wise(
            rows["patient_id"], pa.array(microseconds(rows["index_time"])).cast(pa.string()), "\t"
        )
        yield pa.table(
            {
                "example": hash_strings(keys).view(np.int64),
                "validation": rows["validation"],
                "notes": to_nested(histories.take(kept, max_notes)),
                "categories": pa.ListArray.from_arrays(codes.indptr.astype(np.int32), codes.indices),
            }
        )


def _events(rows: pa.Table) -> pa.Table:
    patients = whole(rows["patient_id"])
    firsts = pc.index_in(pc.unique(patients), patients)
    diagnoses = whole(rows["diagnoses"]).take(firsts)
    owners = patients.take(firsts).take(pc.list_parent_indices(diagnoses))
    return with_columns(pa.Table.from_struct_array(diagnoses.flatten()), patient_id=owners)
