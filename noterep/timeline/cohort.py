"""Keeps each cohort's table current: the user's file, or the rows that a rule gives."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.ingest.inventory import Inventory
from noterep.ingest.merges import MERGES, Merges
from noterep.ingest.outcomes import Outcome
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES, QUARANTINE
from noterep.ingest.sheets import find_sheets, list_sheets, read_sheets
from noterep.ingest.source_settings import refuse_changed_settings
from noterep.ingest.tally import Group, Tally
from noterep.ingest.times import read_moment
from noterep.ingest.twins import check_ids, stored_ids
from noterep.job import Job
from noterep.timeline import index_times
from noterep.timeline.cohort_file import COHORT_COLUMNS, CohortFile, read_cohort
from noterep.timeline.rows import BY_KEYS, COHORT, with_splits
from noterep.timeline.settings import TimelineSettings
from noterep.timeline.stored import CohortRows, save_rows, save_settings, stored_cohort
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom


def update_cohorts(job: Job[TimelineSettings]) -> None:
    refuse_changed_settings(job.config, job.warehouse.state)  # or rows and notes would be in different zones
    for name in job.config.all_cohorts:
        update_cohort(job, name)


def update_cohort(job: Job[TimelineSettings], name: str) -> None:
    config, warehouse = job.config, job.warehouse
    if store := prepare_cohort_file(job, name, lambda: stored_ids(warehouse, NOTES)):
        store()
    elif _is_stale(config, warehouse, name):
        save_rows(warehouse, _derived(job, warehouse, name), _inputs(config, warehouse, name))
    save_settings(warehouse.state, name, config.all_cohorts[name], split_time(config, name))


def current_cohort(job: Job[TimelineSettings], warehouse: Warehouse, name: str) -> CohortRows:
    """Gives a cohort as `update_cohort` would leave it, and writes nothing."""
    config, settings = job.config, job.config.all_cohorts[name]
    refuse_changed_settings(config, warehouse.state)
    if not _is_stale(config, warehouse, name):
        return replace(stored_cohort(warehouse, name), settings=settings)
    if settings.path:
        read = read_cohort_file(config, name, warehouse.erased(), merges=Merges.stored(warehouse))
        return _of_file(config, name, judged_cohort(config, name, *read))
    return _derived(job, warehouse, name)


def split_time(config: TimelineSettings, name: str) -> datetime | None:
    text = config.all_cohorts[name].test_after
    return read_moment(text, config.timezone, f"{config.key_of(name)}.test_after") if text else None


def check_cohort_times(config: TimelineSettings) -> list[str]:
    """Refuses a time in a cohort's settings that cannot be read, and gives any remarks on those that can."""
    remarks, notes = [], config.sources.notes
    for name in config.all_cohorts:
        split_time(config, name)
        if _index_date(config, name) and notes and notes.format in ("mimic3", "mimic4"):
            key = f"{config.key_of(name)}.index_time"
            remarks.append(f"MIMIC shifts each patient's dates, so one {key} for all means nothing")
    return remarks


def prepare_cohort_file(
    job: Job[TimelineSettings], name: str, with_notes: Callable[[], pa.Array]
) -> Callable[[], None] | None:
    """Reads and judges a cohort's file, unless it is the stored cohort, and gives the function that stores it."""
    config, warehouse, key = job.config, job.warehouse, job.config.key_of(name)
    if not (path := config.all_cohorts[name].path) or not _is_stale(config, warehouse, name):
        return None
    inputs, erased = _inputs(config, warehouse, name), warehouse.erased()
    cohort, tally = read_cohort_file(config, name, erased, merges=Merges.stored(warehouse))
    cohort = judged_cohort(config, name, cohort, tally)
    remarks = [f"{key}: {remark}" for remark in (*find_sheets(path).remarks(), *cohort.remarks)]
    if len(known := with_notes()):
        remarks += check_ids(key, pc.unique(cohort.rows["patient_id"]), known, "notes", is_whole=True)

    def store() -> None:
        if len(cohort.rejected):
            warehouse.write(QUARANTINE, with_columns(erased.blank_doubtful(cohort.rejected), source="cohort"))
        save_rows(warehouse, _of_file(config, name, cohort), inputs)
        job.counts[key] = tally.counts
        job.progress.say(str(tally))
        for remark in remarks:
            job.progress.say(remark)

    return store


def read_cohort_file(
    config: TimelineSettings,
    name: str,
    erased: Erased,
    most_blocks: int | None = None,
    merges: Merges | None = None,
) -> tuple[CohortFile, Tally]:
    """Reads a cohort's file, less the erased patients, and counts what became of its rows."""
    settings = config.all_cohorts[name]
    sheets = read_sheets(list_sheets(str(settings.path)), COHORT_COLUMNS, settings, most_blocks)
    cohort = read_cohort(sheets, config.timezone, settings.date_order, merges)
    rows, rejected = (
        part.filter(~erased.covers(part)) if erased else part for part in (cohort.rows, cohort.rejected)
    )
    groups = [
        *(Group(Outcome.REJECTED, reason, 1) for reason in rejected["reason"].to_pylist()),
        Group(Outcome.STORED, None, len(rows)),
        Group(Outcome.DUPLICATE, None, cohort.duplicates),
        Group(Outcome.ERASED, None, len(cohort.rows) + len(cohort.rejected) - len(rows) - len(rejected)),
    ]
    return replace(cohort, rows=rows, rejected=rejected), Tally.of(config.key_of(name), groups)


def judged_cohort(config: TimelineSettings, name: str, cohort: CohortFile, tally: Tally) -> CohortFile:
    """Refuses a cohort that is empty or mostly rejects, and gives every row of any other its split."""
    settings = config.all_cohorts[name]
    tally.refuse_if_too_many_rejects(settings)
    if len(cohort.rows) == 0:
        raise InputError(f"{settings.path}: the cohort has no rows.")
    if taken := [task for task in settings.tasks if task in cohort.rows.column_names]:
        raise InputError(f"{config.key_of(name)}.tasks: the file has a column {taken[0]} too. Rename either.")
    return replace(cohort, rows=with_splits(cohort.rows, split_time(config, name)))


def _is_stale(config: TimelineSettings, warehouse: Warehouse, name: str) -> bool:
    stored = warehouse.state.cohorts.get(name)
    return not (stored and stored.settings) or warehouse.state.is_stale(
        stored.table, _inputs(config, warehouse, name)
    )


def _inputs(config: TimelineSettings, warehouse: Warehouse, name: str) -> BuiltFrom:
    """Tells what a cohort would be built from now: its file, or its rule and the records."""
    cohort, state, split_at = config.all_cohorts[name], warehouse.state, str(split_time(config, name))
    if cohort.path:
        contents = Inventory(list_sheets(cohort.path), cohort, config.timezone).fingerprint
        settings = fingerprint(contents, split_at, list(cohort.tasks))
        return state.inputs(*[MERGES] * warehouse.has(MERGES), settings=settings)
    is_era = cohort.index_time == "record_end"
    settings = fingerprint(
        cohort.index_time or cohort.at, config.timezone, is_era and cohort.horizon.total_seconds(), split_at
    )
    reads_events = bool(is_era or cohort.at or not warehouse.has(NOTES))
    return state.inputs(NOTES, *[EVENTS, EVENT_REPLACEMENTS] * reads_events, settings=settings)


def _index_date(config: TimelineSettings, name: str) -> datetime | None:
    if (rule := config.all_cohorts[name].index_time) in (None, "record_end"):
        return None
    return read_moment(rule, config.timezone, f"{config.key_of(name)}.index_time")


def _derived(job: Job[TimelineSettings], warehouse: Warehouse, name: str) -> CohortRows:
    config, settings = job.config, job.config.all_cohorts[name]
    date, split_at = _index_date(config, name), split_time(config, name)
    with job.engine_step("Finding index times") as engine:
        if date:
            rows = index_times.on_date(engine, warehouse, date)
        elif settings.at:
            rows = index_times.at_events(
                engine, warehouse, settings.at, f"{config.key_of(name)}.at", split_at
            )
        elif settings.index_time:
            rows = index_times.before_record_end(engine, warehouse, settings.horizon)
        else:
            rows = index_times.at_last_note(engine, warehouse)
    if len(rows) == 0:
        raise InputError("The cohort is empty: no patient has a note that is available by their index time.")
    return CohortRows(name, with_splits(rows, split_at).sort_by(BY_KEYS), settings, split_at)


def _of_file(config: TimelineSettings, name: str, file: CohortFile) -> CohortRows:
    rows = file.rows.select([*COHORT.schema.names, *file.labels, *file.others]).sort_by(BY_KEYS)
    return CohortRows(
        name, rows, config.all_cohorts[name], split_time(config, name), file.labels, file.others
    )
