"""From windows to the network's examples: a row's newest notes, and the CCS categories coded in the same window."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, microseconds
from noterep.core.hashing import hash_strings
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest import ccs
from noterep.ingest.records import EVENTS, scan_versions
from noterep.timeline.histories import to_nested
from noterep.timeline.join import Join, with_patients_of
from noterep.timeline.labels import EVENT_COLUMNS, Timeline
from noterep.timeline.windows import Windows

EXAMPLES = pa.schema(
    [
        ("example", pa.int64()),
        ("validation", pa.bool_()),
        ("notes", pa.list_(pa.list_(pa.int32()))),
        ("categories", pa.list_(pa.int32())),
    ]
)


def make_examples(engine: Engine, join: Join, rows: pa.Table, tokens: pa.Array, max_notes: int) -> Dataset:
    """Makes an example of each row that has notes. The rows have their keys and `validation`."""
    diagnoses = scan_versions(engine, join.warehouse, EVENTS, EVENT_COLUMNS, pc.field("kind") == "diagnosis")
    shared = engine.share(tokens)
    return join.map_windows(
        *join.sides(engine, rows),
        lambda windows: coded_examples(windows, shared.value, max_notes),
        EXAMPLES,
        with_patients_of(rows, diagnoses),
    )


def count_categories(examples: Dataset) -> tuple[int, np.ndarray]:
    """Counts the training examples, and those among them with each category."""
    size = len(ccs.names())

    def count(rows: pa.Table) -> pa.Table:
        categories = as_array(rows.filter(~pc.field("validation"))["categories"])
        counts = np.bincount(categories.flatten().to_numpy(), minlength=size)
        return pa.table({"counts": [np.append(counts, len(categories))]})

    schema = pa.schema({"counts": pa.list_(pa.int64())})
    parts = as_array(examples.select(["validation", "categories"]).map(count, schema).collect()["counts"])
    totals = parts.flatten().to_numpy().reshape(-1, size + 1).sum(axis=0)
    return int(totals[-1]), totals[:-1]


def coded_examples(windows: Windows, tokens: pa.Array, max_notes: int) -> Iterator[pa.Table]:
    """Makes the examples of some patients, whose diagnoses are the windows' events."""
    assert windows.events is not None
    for rows, histories, _ in windows.histories(tokens):
        kept = np.flatnonzero(histories.n_notes)
        rows = rows.take(kept)
        codes = Timeline(rows, windows.events, "UTC").prior_codes(windows.lookback)
        keys = pc.binary_join_element_wise(
            rows["patient_id"], pa.array(microseconds(rows["index_time"])).cast(pa.string()), "\t"
        )
        yield pa.table(
            {
                "example": hash_strings(keys).view(np.int64),
                "validation": rows["validation"],
                "notes": to_nested(histories.take(kept, max_notes)),
                "categories": pa.ListArray.from_arrays(
                    codes.indptr.astype(np.int32), codes.indices.astype(np.int32)
                ),
            }
        )
