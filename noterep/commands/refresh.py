"""`refresh`: the nightly job. It takes in what changed, and updates vectors, scores and the ADR worklist."""

from datetime import UTC, datetime

from noterep.adr.tables import CASES
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.tracking import check_tracking
from noterep.features.encodings.encode import encode_all
from noterep.features.featurize import expect_vectors, require_fitted
from noterep.features.latest import update_latest
from noterep.features.monitoring import measure_refresh
from noterep.features.versions import served_numbers
from noterep.ingest.records import NOTES
from noterep.ingest.times import read_moment
from noterep.job import Job
from noterep.models.scores import update_scores
from noterep.models.trained import info_of
from noterep.text.annotate import catch_up_all, expect_annotation
from noterep.timeline.cohort import update_cohort
from noterep.timeline.coverage import refuse_far_future


def refresh(job: Job[Config], as_of: str | None = None) -> None:
    config = job.config
    moment = read_moment(as_of, config.timezone, "--as-of") if as_of else datetime.now(UTC)
    check_tracking(config.tracking, config.warehouse)
    state = job.warehouse.state
    has_nothing_fitted = not set(config.feature_sets) & set(state.feature_sets) and not state.models
    keeps_cases = bool(config.adr) or (has_nothing_fitted and job.warehouse.has(CASES))
    if has_nothing_fitted and not keeps_cases:
        require_fitted(state, config.expected_in(state))
    if state.feature_sets:
        expect_annotation(job)
        expect_vectors(job)
    if keeps_cases:
        from noterep.adr.score import expect_scoring, update_worklist  # its rules take a moment to load

        expect_scoring(job)
    refuse_far_future(job.warehouse, moment)
    is_first_load = not job.warehouse.has(NOTES)
    ingest(job, as_of=moment)
    if is_first_load:
        refuse_far_future(job.warehouse, moment)
    state.as_of, state.last_refresh = max(moment, state.as_of or moment), moment
    catch_up_all(job)
    encode_all(job)
    metrics = _update_vectors(job, moment, keeps_cases)
    for name in state.models:
        with job.failing_alone():
            if (info := info_of(state, name)).covariates and info.cohort in config.all_cohorts:
                update_cohort(job, info.cohort)
            metrics |= {
                f"model.{name}.{key}": value for key, value in update_scores(job, name, moment).items()
            }
    for name in config.models.keys() - state.models.keys():
        job.progress.say(f"model {name}: passed over, since it is not trained yet. Run `noterep train`.")
    if keeps_cases:
        update_worklist(job, moment if as_of else None)
    elif job.warehouse.has(CASES):
        job.progress.say(
            "cases: passed over, since the config has no `adr`. Add `adr: {}` to keep them current."
        )
    for source, counts in ({"notes": {"read": 0, "stored": 0, "quarantined": 0}} | job.counts).items():
        metrics |= {f"{source}.{key}": count for key, count in counts.items() if isinstance(count, int)}
    job.track("refresh", metrics=metrics)


def _update_vectors(job: Job[Config], moment: datetime, keeps_cases: bool) -> dict[str, float]:
    """Refreshes the config's promoted versions, and every version that has been served. It measures the former."""
    config, state = job.config, job.warehouse.state
    metrics: dict[str, float] = {}
    # A config for ADR alone names no feature set, and so has the default one, which it never means to fit.
    if "feature_sets" in config.model_fields_set or not keeps_cases:
        for name in config.feature_sets.keys() - state.feature_sets.keys():
            job.progress.say(f"{name}: passed over, since it is not fitted yet. Run `noterep run`.")
    for name, stored in state.feature_sets.items():
        for number in sorted(
            {*served_numbers(state, name), *[stored.promoted] * (name in config.feature_sets)}
        ):
            recomputed = update_latest(job, name, number, moment)
            if number == stored.promoted:
                measured = measure_refresh(job.warehouse, name, number, recomputed)
                metrics |= {f"{name}.{key}": value for key, value in measured.items()}
    return metrics
