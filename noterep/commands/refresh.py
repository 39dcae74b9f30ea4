"""`refresh`: the nightly job. It takes in what changed, and updates each patient's vector and the ADR worklist."""

from datetime import UTC, datetime

from noterep.adr.score import expect_scoring, update_worklist
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.tracking import check_tracking
from noterep.features.featurize import expect_vectors, require_fitted
from noterep.features.latest import update_latest
from noterep.features.monitoring import measure_refresh
from noterep.ingest.records import NOTES
from noterep.ingest.times import read_moment
from noterep.job import Job
from noterep.text.annotate import catch_up_all, expect_annotation
from noterep.timeline.coverage import refuse_far_future


def refresh(job: Job[Config], as_of: str | None = None) -> None:
    config = job.config
    moment = read_moment(as_of, config.timezone, "--as-of") if as_of else datetime.now(UTC)
    check_tracking(config.tracking, config.warehouse)
    state = job.warehouse.state
    # A config for ADR alone names no feature set, and so has the default one, which it has never fitted.
    is_adr_alone = config.adr and "feature_sets" not in config.model_fields_set and not state.feature_sets
    if not is_adr_alone:
        require_fitted(job)
        expect_annotation(job)
        expect_vectors(job)
    if config.adr:
        expect_scoring(job)
    refuse_far_future(job.warehouse, moment)
    is_first_load = not job.warehouse.has(NOTES)
    ingest(job, as_of=moment)
    if is_first_load:
        refuse_far_future(job.warehouse, moment)
    state.as_of, state.last_refresh = max(moment, state.as_of or moment), moment
    catch_up_all(job)
    metrics: dict[str, float] = {}
    for name in () if is_adr_alone else config.feature_sets:
        number = state.feature_sets[name].promoted
        measured = measure_refresh(job.warehouse, name, number, update_latest(job, name, number, moment))
        metrics |= {f"{name}.{key}": value for key, value in measured.items()}
    if config.adr:
        update_worklist(job)
    for source, counts in ({"notes": {"read": 0, "stored": 0, "quarantined": 0}} | job.counts).items():
        metrics |= {f"{source}.{key}": count for key, count in counts.items() if isinstance(count, int)}
    job.track("refresh", metrics=metrics)
