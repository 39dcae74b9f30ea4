"""Keeps the table `cohort` current: the user's file, or the rows that a rule gives."""

from collections.abc import Callable
from dataclasses import replace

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
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom


def update_cohort(job: Job[TimelineSettings]) -> None:
    refuse_changed_settings(job.config, job.warehouse.state)  # or rows and notes would be in different zones
    if not job.config.cohort.path:
        _derive_cohort(job)
    elif store := prepare_cohort_file(job, lambda: stored_ids(job.warehouse, NOTES)):
        store()


def cohort_inputs(config: TimelineSettings, warehouse: Warehouse) -> BuiltFrom:
    """Tells what the cohort would be built from now: its file, or its rule and the records."""
    cohort, state = config.cohort, warehouse.state
    if cohort.path:
        contents = Inventory(list_sheets(cohort.path), cohort, config.timezone).fingerprint
        return state.inputs(*[MERGES] * warehouse.has(MERGES), settings=contents)
    is_era = cohort.index_time == "record_end"
    settings = fingerprint(
        cohort.index_time or cohort.at, config.timezone, is_era and cohort.horizon.total_seconds()
    )
    return state.inputs(NOTES, *[EVENTS, EVENT_REPLACEMENTS] * bool(is_era or cohort.at), settings=settings)


def stored_cohort(warehouse: Warehouse) -> pa.Table:
    """Reads the cohort with its labels, by patient and time."""
    return warehouse.read(COHORT, [*COHORT.schema.names, *warehouse.state.labels]).sort_by(BY_KEYS)


def check_index_time(config: TimelineSettings) -> list[str]:
    """Refuses a `cohort.index_time` that cannot be read, and gives any remarks on one that can."""
    if config.cohort.index_time in (None, "record_end"):
        return []
    read_moment(config.cohort.index_time, config.timezone, "cohort.index_time")
    notes = config.sources.notes
    if notes and notes.format in ("mimic3", "mimic4"):
        return ["MIMIC shifts each patient's dates, so one cohort.index_time for all means nothing"]
    return []


def prepare_cohort_file(
    job: Job[TimelineSettings], with_notes: Callable[[], pa.Array]
) -> Callable[[], None] | None:
    """Reads and judges the cohort's file, unless it is the stored cohort, and gives the function that stores it."""
    config, warehouse = job.config, job.warehouse
    if not config.cohort.path:
        return None
    if not warehouse.state.is_stale(COHORT, inputs := cohort_inputs(config, warehouse)):
        return None
    cohort, tally = read_cohort_file(config, erased := warehouse.erased(), merges=Merges.stored(warehouse))
    cohort = judged_cohort(config, cohort, tally)
    remarks = [
        f"cohort: {remark}" for remark in (*find_sheets(config.cohort.path).remarks(), *cohort.remarks)
    ]
    if len(known := with_notes()):
        remarks += check_ids("cohort", pc.unique(cohort.rows["patient_id"]), known, "notes", is_whole=True)

    def store() -> None:
        if len(cohort.rejected):
            warehouse.write(QUARANTINE, with_columns(erased.blank_doubtful(cohort.rejected), source="cohort"))
        _store(job, cohort.rows, cohort.labels, inputs)
        job.counts["cohort"] = tally.counts
        job.progress.say(str(tally))
        for remark in remarks:
            job.progress.say(remark)

    return store


def read_cohort_file(
    config: TimelineSettings, erased: Erased, most_blocks: int | None = None, merges: Merges | None = None
) -> tuple[CohortFile, Tally]:
    """Reads the cohort's file, less the erased patients, and counts what became of its rows."""
    sheets = read_sheets(list_sheets(str(config.cohort.path)), COHORT_COLUMNS, config.cohort, most_blocks)
    cohort = read_cohort(sheets, config.timezone, config.cohort.date_order, merges)
    rows, rejected = (
        part.filter(~erased.covers(part)) if erased else part for part in (cohort.rows, cohort.rejected)
    )
    groups = [
        *(Group(Outcome.REJECTED, reason, 1) for reason in rejected["reason"].to_pylist()),
        Group(Outcome.STORED, None, len(rows)),
        Group(Outcome.DUPLICATE, None, cohort.duplicates),
        Group(Outcome.ERASED, None, len(cohort.rows) + len(cohort.rejected) - len(rows) - len(rejected)),
    ]
    return replace(cohort, rows=rows, rejected=rejected), Tally.of("cohort", groups)


def judged_cohort(config: TimelineSettings, cohort: CohortFile, tally: Tally) -> CohortFile:
    """Refuses a cohort that is empty or mostly rejects, and gives every row of any other its split."""
    tally.refuse_if_too_many_rejects(config.cohort)
    if len(cohort.rows) == 0:
        raise InputError(f"{config.cohort.path}: the cohort has no rows.")
    return replace(cohort, rows=with_splits(cohort.rows))


def _derive_cohort(job: Job[TimelineSettings]) -> None:
    config, warehouse = job.config, job.warehouse
    rule, is_era = config.cohort.index_time, config.cohort.index_time == "record_end"
    if not warehouse.state.is_stale(COHORT, inputs := cohort_inputs(config, warehouse)):
        return
    date = None if rule is None or is_era else read_moment(rule, config.timezone, "cohort.index_time")
    with job.engine_step("Finding index times") as engine:
        if date:
            rows = index_times.on_date(engine, warehouse, date)
        elif config.cohort.at:
            rows = index_times.at_events(engine, warehouse, config.cohort.at)
        elif is_era:
            rows = index_times.before_record_end(engine, warehouse, config.cohort.horizon)
        else:
            rows = index_times.at_last_note(engine, warehouse)
    if len(rows) == 0:
        raise InputError("The cohort is empty: no patient has a note that is available by their index time.")
    _store(job, with_splits(rows), [], inputs)


def _store(job: Job[TimelineSettings], rows: pa.Table, labels: list[str], inputs: BuiltFrom) -> None:
    """Writes the rows, unless they are the stored ones, whose vectors then stay current."""
    warehouse, rows = job.warehouse, rows.select([*COHORT.schema.names, *labels]).sort_by(BY_KEYS)
    if not rows.equals(stored_cohort(warehouse)):
        warehouse.write(str(COHORT), rows, replace=True)  # by its bare name, since it has the labels too
    warehouse.state.labels = labels
    warehouse.state.record(COHORT, inputs)
