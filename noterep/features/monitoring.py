"""What a refresh measures, so that a change in the extract or in the patients shows in MLflow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array
from noterep.core.tokens import split_tokens
from noterep.features.latest import COLUMNS, Recomputed, current_vectors
from noterep.features.vectors import mean_cosine_distance
from noterep.features.versions import version_table
from noterep.ingest.records import NOTE_TOKENS
from noterep.timeline.join import by_annotator
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, buckets_of, of_patients
from noterep.warehouse.writer import Writer

_DRIFT_SAMPLE = 1000


def measure_refresh(
    warehouse: Writer, name: str, number: int, recomputed: Recomputed | None
) -> dict[str, float]:
    if recomputed is None:
        return {"vector_drift": 0.0}
    version = warehouse.state.version_of(name, number)
    rates = (
        _token_rates(warehouse, version.annotator, recomputed.model.tokens)
        if "concepts" in version.tokens and len(recomputed.model.tokens)
        else {}
    )
    return rates | _drift(warehouse, version_table(name, number, "latest"), recomputed.patients)


def _token_rates(warehouse: Writer, annotator: str, known: pa.Array) -> dict[str, float]:
    """Measures the notes that this run stored. A jump in either rate usually means that the extract has changed."""
    if warehouse.state.last_written(NOTE_TOKENS) < warehouse.run:
        return {}
    total = negated = unknown = 0
    for notes in warehouse.stream(
        NOTE_TOKENS, ["tokens"], (pc.field(RUN) == warehouse.run) & by_annotator(annotator)
    ):
        tokens, counts = pc.value_counts(pc.list_flatten(notes["tokens"])).flatten()
        total += counts.to_numpy().sum()
        negated += counts.filter(split_tokens(tokens)["negated"]).to_numpy().sum()
        unknown += counts.filter(pc.invert(pc.is_in(tokens, known))).to_numpy().sum()
    return {"negation_rate": negated / total, "unknown_token_rate": unknown / total} if total else {}


def _drift(warehouse: Writer, table: str, recomputed: pa.Array) -> dict[str, float]:
    """Measures how far the recomputed vectors moved, on a sample."""
    if table not in warehouse.published.tables:
        return {}
    if len(recomputed) == 0:
        return {"vector_drift": 0.0}
    sample = of_patients(recomputed.take(np.argsort(buckets_of(recomputed), kind="stable")[:_DRIFT_SAMPLE]))
    old, new = (
        current_vectors(table).read(view, COLUMNS, sample).filter(pc.field("n_notes") > 0)
        for view in (Warehouse(warehouse.location), warehouse)
    )
    before = old["vector"].take(pc.index_in(new["patient_id"], as_array(old["patient_id"])))
    return {"vector_drift": mean_cosine_distance(before.drop_null(), new["vector"].filter(before.is_valid()))}
