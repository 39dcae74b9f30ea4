"""Keeps the table `cohort` current: the user's file, or the rows that a rule gives."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from noterep.arrays import with_columns
from noterep.cohort.requests import BY_KEYS
from noterep.cohort.splits import with_splits
from noterep.config import Config
from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.pipeline.extracts import Extract, survey
from noterep.pipeline.job import Job
from noterep.pipeline.tally import Tally
from noterep.sources.cohort import COHORT_COLUMNS, CohortFile, read_cohort
from noterep.sources.times import read_moment
from noterep.warehouse.state import CohortState
from noterep.warehouse.tables import SCHEMAS


def update_cohort(job: Job) -> None:
    if extract := survey_cohort(job):
        prepare_cohort_file(job, extract)()
    elif not job.config.cohort.path:
        _derive_cohort(job)


def check_index_time(config: Config) -> None:
    if config.cohort.index_time not in (None, "record_end"):
        read_moment(config.cohort.index_time, config.timezone, "cohort.index_time")


def survey_cohort(job: Job) -> Extract | None:
    """The cohort's file, if there is one and it is not the stored cohort."""
    cohort = job.config.cohort
    check_index_time(job.config)
    if not cohort.path:
        return None
    before = job.warehouse.state.sources.get("cohort")
    extract = survey(cohort.path, cohort, COHORT_COLUMNS, job.config.timezone, before, whole=True)
    return extract if extract.news else None


def prepare_cohort_file(job: Job, extract: Extract) -> Callable[[], None]:
    """Reads and judges the file, and gives the function that stores it."""
    config = job.config
    cohort = read_cohort(extract.read(), config.timezone, config.cohort.date_order)
    erased = job.warehouse.erased()
    rows, rejected = (
        part.filter(~erased.covers(part)) if erased else part for part in (cohort.rows, cohort.rejected)
    )
    tally = tally_cohort(replace(cohort, rows=rows, rejected=rejected))
    tally.outcomes["erased"] = len(cohort.rows) + len(cohort.rejected) - len(rows) - len(rejected)
    tally.refuse_if_mostly_rejects(config.cohort.max_rejected_share)
    rows = with_splits(rows)
    if len(rows) == 0:
        raise InputError(f"{extract.location}: the cohort has no rows.")

    def store() -> None:
        if len(rejected):
            job.warehouse.write(
                "quarantine",
                with_columns(erased.blank_doubtful(rejected), source="cohort").select(
                    SCHEMAS["quarantine"].names
                ),
            )
        _store(job, rows, cohort.labels, made_from="file")
        job.warehouse.state.sources["cohort"] = extract.state
        job.counts["cohort"] = tally.counts
        job.progress.say(str(tally))
        if cohort.ignored:
            job.progress.say(
                f"cohort: not taken as labels, since they hold more than 0 and 1: {', '.join(cohort.ignored)}"
            )

    return store


def tally_cohort(cohort: CohortFile) -> Tally:
    groups = [("rejected", reason, 1) for reason in cohort.rejected["reason"].to_pylist()]
    return Tally.of(
        "cohort", [*groups, ("stored", None, len(cohort.rows)), ("duplicate", None, cohort.duplicates)]
    )


def _derive_cohort(job: Job) -> None:
    rule, state = job.config.cohort, job.warehouse.state
    data = [state.last_written("notes")]
    if rule.index_time == "record_end":
        data += [state.last_written("events"), int(rule.horizon.total_seconds())]
    made_from = fingerprint(rule.index_time, job.config.timezone, data)
    if state.cohort and state.cohort.made_from == made_from:
        return
    from noterep.stages import index_times
    from noterep.stages.arrow import to_arrow
    from noterep.warehouse.frames import read_frame, read_versions

    notes = read_versions(job.warehouse, job.spark, "notes")
    with job.progress.step("Finding index times"):
        if rule.index_time is None:
            frame = index_times.at_last_note(notes)
        elif rule.index_time == "record_end":
            frame = index_times.before_record_end(
                notes, read_frame(job.warehouse, job.spark, "events"), rule.horizon
            )
        else:
            frame = index_times.on_date(
                notes, read_moment(rule.index_time, job.config.timezone, "cohort.index_time")
            )
        rows = with_splits(to_arrow(frame))
    if len(rows) == 0:
        raise InputError("The cohort is empty: no patient has a note that is available by their index time.")
    _store(job, rows, [], made_from)
    state.sources.pop("cohort", None)


def _store(job: Job, rows: pa.Table, labels: list[str], made_from: str) -> None:
    state = job.warehouse.state
    rows = rows.sort_by(BY_KEYS)
    digest = hashlib.sha256(rows.to_pandas().to_csv(index=False).encode()).hexdigest()[:16]
    if not state.cohort or state.cohort.digest != digest:
        job.warehouse.write("cohort", rows, replace=True)
    state.cohort = CohortState(made_from=made_from, digest=digest, labels=labels)
