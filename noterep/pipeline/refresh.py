"""`refresh`: the nightly job. It takes in what changed and updates each patient's vector and the ADR worklist."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import whole
from noterep.evaluation.tracking import check_tracking
from noterep.pipeline.annotate import catch_up_all
from noterep.pipeline.featurize import require_fitted
from noterep.pipeline.ingest import ingest
from noterep.pipeline.job import Job
from noterep.pipeline.latest import update_latest
from noterep.representations.vectors import mean_cosine_distance
from noterep.sources.times import read_moment
from noterep.tokens import split_tokens
from noterep.warehouse.latest import current_rows
from noterep.warehouse.patients import by_annotator, of_patients
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, buckets_of, version_table

_DRIFT_SAMPLE = 1000


def refresh(job: Job, as_of: str | None = None) -> None:
    config = job.config
    moment = read_moment(as_of, config.timezone, "--as-of") if as_of else datetime.now(UTC)
    check_tracking(config.tracking, config.warehouse)
    state = job.warehouse.state
    # A config for ADR alone names no feature set, and so has the default one, which it has never fitted.
    is_adr_alone = config.adr and "feature_sets" not in config.model_fields_set and not state.feature_sets
    if not is_adr_alone:
        require_fitted(job)
    ingest(job, as_of=moment)
    state.as_of, state.last_refresh = max(moment, state.as_of or moment), moment
    catch_up_all(job)
    metrics: dict[str, float] = {}
    for name in () if is_adr_alone else config.feature_sets:
        number = state.feature_sets[name].promoted
        recomputed = update_latest(job, name, number, moment)
        measured = _token_rates(job, name, number) | _drift(
            job, version_table(name, number, "latest"), recomputed
        )
        metrics |= {f"{name}.{key}": value for key, value in measured.items()}
    if config.adr:
        from noterep.pipeline.adr.score import update_worklist

        update_worklist(job)
    volumes = {"notes": {"read": 0, "stored": 0, "quarantined": 0}} | job.counts
    metrics |= {
        f"{source}.{key}": count
        for source, counts in volumes.items()
        for key, count in counts.items()
        if isinstance(count, int)
    }
    job.track("refresh", metrics=metrics)


def _token_rates(job: Job, name: str, number: int) -> dict[str, float]:
    """Over the notes that this run stored. A jump in either usually means that the extract has changed."""
    warehouse = job.warehouse
    if warehouse.state.last_written("note_tokens") < warehouse.run:
        return {}
    annotator = warehouse.state.feature_sets[name].versions[number].annotator
    known = job.model(name, number).tokens
    total = negated = unknown = 0
    for notes in warehouse.stream(
        "note_tokens", ["tokens"], (pc.field(RUN) == warehouse.run) & by_annotator(annotator)
    ):
        tokens, counts = pc.value_counts(pc.list_flatten(notes["tokens"])).flatten()
        total += counts.to_numpy().sum()
        negated += counts.filter(split_tokens(tokens)["negated"]).to_numpy().sum()
        unknown += counts.filter(pc.invert(pc.is_in(tokens, known))).to_numpy().sum()
    return {"negation_rate": negated / total, "unknown_token_rate": unknown / total} if total else {}


def _drift(job: Job, table: str, recomputed: pa.Array) -> dict[str, float]:
    """How far the recomputed vectors moved, on a sample."""
    warehouse = job.warehouse
    if table not in warehouse.published.tables:
        return {}
    if len(recomputed) == 0:
        return {"vector_drift": 0.0}
    sample = of_patients(recomputed.take(np.argsort(buckets_of(recomputed), kind="stable")[:_DRIFT_SAMPLE]))
    old, new = (
        current_rows(view, table, sample).filter(pc.field("n_notes") > 0)
        for view in (Warehouse(warehouse.location), warehouse)
    )
    before = old["vector"].take(pc.index_in(new["patient_id"], whole(old["patient_id"])))
    return {"vector_drift": mean_cosine_distance(before.drop_null(), new["vector"].filter(before.is_valid()))}
