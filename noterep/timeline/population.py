"""The rows on which feature sets are fitted: every training patient's, in a cohort or not."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, greatest_by, mask, microseconds, with_columns
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.records import EVENTS, NOTES
from noterep.ingest.times import read_moment
from noterep.timeline.codes import IS_CODE_OF_A_DAY
from noterep.timeline.cohort import split_time
from noterep.timeline.rows import BY_KEYS, KEYS, ROWS, hashed_split
from noterep.timeline.settings import TimelineSettings
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse

_MICROSECOND = timedelta(microseconds=1)
_TIMES = pa.schema({"patient_id": pa.string(), "note_time": TIME, "available_time": TIME})
_BYTES_PER_RECORD = 50  # of those


def population_end(config: TimelineSettings) -> datetime | None:
    """Tells the time from which nothing may shape a fit, if there is one."""
    if config.population.until:
        return read_moment(config.population.until, config.timezone, "population.until")
    return min(filter(None, (split_time(config, name) for name in config.all_cohorts)), default=None)


def held_out(cohorts: Sequence[CohortRows], splits: Sequence[str] = ("validation", "test")) -> pa.Array:
    """Lists the patients whom a cohort holds out. One that is split in time holds out nobody."""
    is_held = pc.field("split").isin(splits)
    held = [each.rows.select([*KEYS, "split"]).filter(is_held) for each in cohorts if not each.test_after]
    return pc.unique(_keys(held)["patient_id"])


def population_rows(
    engine: Engine,
    warehouse: Warehouse,
    cohorts: Sequence[CohortRows],
    lookback: timedelta,
    until: datetime | None,
    *,
    codes: bool = False,
) -> pa.Table:
    """Gives the rows whose windows hold what may be learned from, by patient and time.

    A cohort's patient gives the cohort's rows. Any other training patient gives rows that cover their whole record:
    their notes, and with `codes` those too.
    """
    # Where a record ends depends on what came after `until`.
    narrowing = [
        each for each in cohorts if not (each.test_after or (until and each.settings.is_in_hindsight))
    ]
    rows = _keys([_before(each, until) for each in narrowing])
    if not any(each.settings.is_in_hindsight for each in narrowing):  # such a cohort has everyone
        whole = _whole_records(engine, warehouse, lookback, until, codes)
        rows = _keys([rows, whole.filter(~pc.field("patient_id").isin(as_array(rows["patient_id"])))])
    rows = rows.filter(~pc.field("patient_id").isin(held_out(cohorts)))
    return rows.group_by(list(KEYS)).aggregate([]).sort_by(BY_KEYS)


def covering_rows(notes: pa.Table, lookback: timedelta) -> pa.Table:
    """Lays windows end to end, back from each patient's last note, and gives the rows of those that hold a note."""
    written = microseconds(notes["note_time"])
    last = greatest_by(notes["patient_id"], np.maximum(written, microseconds(notes["available_time"])))
    length = lookback // _MICROSECOND
    rows = pa.table([notes["patient_id"], last - (last - written) // length * length], schema=ROWS)
    return rows.group_by(list(KEYS), use_threads=False).aggregate([])


def _before(cohort: CohortRows, until: datetime | None) -> pa.Table:
    rows = cohort.rows.select(KEYS)
    if until is None:
        return rows
    last = pa.scalar(until - _MICROSECOND, TIME)
    if cohort.settings.at:  # a later event must not make a row, even an earlier one
        return rows.filter(pc.field("index_time") <= last)
    return with_columns(
        rows, index_time=pa.array(np.minimum(microseconds(rows["index_time"]), last.value), TIME)
    )


def _whole_records(
    engine: Engine, warehouse: Warehouse, lookback: timedelta, until: datetime | None, codes: bool
) -> pa.Table:
    end = pa.scalar(until or NEVER, TIME)

    def known(table: str, time: str, where: pc.Expression) -> Dataset:
        where &= (pc.field("available_time") < end) & (pc.field(time) < end)
        records = warehouse.scan(engine, table, ["patient_id", time, "available_time"], where)
        return records.map(lambda rows: rows.rename_columns(_TIMES.names), _TIMES)

    def of_training_patients(notes: pa.Table) -> Iterator[pa.Table]:
        rows = covering_rows(notes, lookback)
        yield rows.filter(mask(pc.equal(hashed_split(as_array(rows["patient_id"])), "train")))

    records, count = known(NOTES, "note_time", ~pc.field("deleted")), warehouse.count_rows(NOTES)
    if codes:
        records = records.union(known(EVENTS, "event_time", IS_CODE_OF_A_DAY))
        count += warehouse.count_rows(EVENTS)
    return records.map_by_key("patient_id", of_training_patients, ROWS, _BYTES_PER_RECORD * count).collect()


def _keys(parts: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables([ROWS.empty_table(), *(part.select(KEYS).cast(ROWS) for part in parts)])
