"""`ingest`: stores what is new in every source. All sources are read and judged before any is written."""

from datetime import UTC, datetime

from noterep.errors import InputError
from noterep.pipeline.answers import prepare_answers
from noterep.pipeline.cohort import prepare_cohort_file, survey_cohort
from noterep.pipeline.extracts import refuse_overlap
from noterep.pipeline.job import Job
from noterep.pipeline.records import record_sources, survey_records


def ingest(job: Job, *, backfill: bool = False, as_of: datetime | None = None) -> None:
    """`as_of` makes this a refresh's delivery, which leaves the cohort alone."""
    config, state = job.config, job.warehouse.state
    state.timezone = config.timezone
    sources = record_sources(job)
    if not sources and not state.tables:
        raise InputError("The config names no sources. Add `sources: {notes: {path: notes.csv}}`.")
    for path in filter(None, [config.cohort.path, *(source.path for _, source in sources)]):
        refuse_overlap(path, config.warehouse)
    surveys = [survey_records(job, kind, source) for kind, source in sources]
    cohort = None if as_of else survey_cohort(job)
    writes = [prepare_cohort_file(job, cohort)] if cohort else []
    arrival = _arrival(state.as_of, as_of, backfill)
    for survey in surveys:
        if survey.fresh:
            from noterep.pipeline.deliveries import prepare_delivery

            writes.append(prepare_delivery(job, survey, arrival))
        state.sources[survey.reader.kind.name] = survey.state
    if store_answers := prepare_answers(job):  # last, since they are checked against the stored notes
        writes.append(store_answers)
    for write in writes:
        write()


def _arrival(last_refresh: datetime | None, as_of: datetime | None, backfill: bool) -> datetime | None:
    """When rows without an `available_time` become available. None means at their `note_time`, as history."""
    if as_of is None and (backfill or last_refresh is None):
        return None
    now = as_of or datetime.now(UTC)
    return max(now, last_refresh or now)
