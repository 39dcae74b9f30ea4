"""`ingest`: stores what is new in every source. All sources are read and judged before any is written."""

from datetime import UTC, datetime

from noterep.errors import InputError
from noterep.pipeline.cohort import prepare_cohort_file, survey_cohort
from noterep.pipeline.extracts import refuse_overlap, survey
from noterep.pipeline.job import Job
from noterep.sources.canonical import EVENTS, MENTIONS, NOTES


def ingest(job: Job, *, backfill: bool = False, as_of: datetime | None = None) -> None:
    """`as_of` makes this a refresh's delivery, which leaves the cohort alone."""
    config, state = job.config, job.warehouse.state
    state.timezone = config.timezone
    sources = [
        (kind, source) for kind in (NOTES, MENTIONS, EVENTS) if (source := getattr(config.sources, kind.name))
    ]
    if not sources and not state.tables:
        raise InputError("The config names no sources. Add `sources: {notes: {path: notes.csv}}`.")
    for path in filter(None, [config.cohort.path, *(source.path for _, source in sources)]):
        refuse_overlap(path, config.warehouse)
    extracts = [
        survey(
            source.path,
            source,
            kind.columns_in(source),
            config.timezone,
            state.sources.get(kind.name),
            whole=getattr(source, "snapshot", False),
        )
        for kind, source in sources
    ]
    cohort = None if as_of else survey_cohort(job)
    writes = [prepare_cohort_file(job, cohort)] if cohort else []
    arrival = _arrival(state.as_of, as_of, backfill)
    for (kind, source), extract in zip(sources, extracts, strict=True):
        if extract.is_news:
            from noterep.pipeline.deliveries import prepare_delivery

            writes.append(prepare_delivery(job, kind, source, extract, arrival))
        state.sources[kind.name] = extract.state
    for write in writes:
        write()


def _arrival(last_refresh: datetime | None, as_of: datetime | None, backfill: bool) -> datetime | None:
    """When rows without an `available_time` become available. None means at their `note_time`, as history."""
    if as_of is None and (backfill or last_refresh is None):
        return None
    now = as_of or datetime.now(UTC)
    return max(now, last_refresh or now)
