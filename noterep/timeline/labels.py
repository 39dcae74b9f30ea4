"""What happened to each cohort row after its index time, and what was coded before it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from noterep.core.arrays import ALWAYS, NEVER, TIME, as_array, mask, microseconds, spans
from noterep.ingest import ccs
from noterep.ingest.records import EVENTS, Replacements
from noterep.timeline.coverage import Span
from noterep.timeline.settings import OUTCOME_KINDS, Task
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKETS, buckets_of, of_patients

EVENT_COLUMNS = [
    *("patient_id", "event_time", "date_only", "kind", "code_system", "code"),
    *("encounter_id", "available_time", "deleted"),
]
EVENT_TASKS = {"mortality": "death", "admission": "admission", "er_visit": "er_visit"}
PAPER_TASKS = (*EVENT_TASKS, "ccs_106", "ccs_49", "ccs_53", "ccs_98", "ccs_205", "ccs_48")

_MAPPED_SYSTEMS = pa.array(["icd9cm", "icd10cm"])
_MICROSECOND = timedelta(microseconds=1)
_EVENTS_AT_ONCE = 2_000_000
_DAWN_OF_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Labels:
    """One task's outcome for each row. `unknown` gives, by reason, the rows whose outcome is null."""

    outcome: np.ndarray
    unknown: dict[str, np.ndarray]

    @classmethod
    def from_column(cls, column: pa.ChunkedArray) -> "Labels":
        return cls(mask(column), {"The label is empty": mask(column.is_null())})

    @classmethod
    def of_any(cls, parts: Sequence["Labels"]) -> "Labels":
        """Joins outcomes with "or". A row is unknown if any part is, or only its positives would be left."""
        unknown: dict[str, np.ndarray] = {}
        for reason, rows in (item for part in parts for item in part.unknown.items()):
            unknown[reason] = rows | unknown.get(reason, False)
        return cls(np.any([part.outcome for part in parts], axis=0), unknown)

    def where(self, chosen: np.ndarray, other: "Labels") -> "Labels":
        """Gives these labels for the chosen rows, and the other's for the rest."""
        unknown = {why: np.where(chosen, rows, other.unknown[why]) for why, rows in self.unknown.items()}
        return Labels(np.where(chosen, self.outcome, other.outcome), unknown)

    @property
    def is_unknown(self) -> np.ndarray:
        return np.any(list(self.unknown.values()), axis=0)

    @classmethod
    def gathered(cls, parts: Sequence["Labels"], order: np.ndarray) -> "Labels":
        """Puts together the labels of some rows at a time. `order` gives each row's place among them."""
        unknown = {
            reason: np.concatenate([part.unknown[reason] for part in parts])[order]
            for reason in parts[0].unknown
        }
        return cls(np.concatenate([part.outcome for part in parts])[order], unknown)


def built_in_task(name: str) -> Task | None:
    """Gives the task that needs no definition, such as `mortality` or `ccs_49`, if the name is of one."""
    return Task(events=(EVENT_TASKS.get(name, name),)) if name in EVENT_TASKS or ccs.number_in(name) else None


def kind_of(event: str) -> str:
    """Gives the kind of one of a task's events."""
    return event if event in OUTCOME_KINDS else "diagnosis"


class Timeline:
    """The events of a cohort's patients, seen from each row's index time.

    Outcomes are what is known now. Inputs are the versions that were available at the index time.
    """

    def __init__(self, cohort: pa.Table, events: pa.Table, timezone: str, at: str | None = None) -> None:
        """Takes every version of the events, with `replaced_at`. `at` is the kind of event that the rows lie at."""
        patients = pc.unique(cohort["patient_id"])
        self._row_patient = _positions(cohort["patient_id"], patients)
        self._index_time = microseconds(cohort["index_time"])
        self._index_day = _local_days(cohort["index_time"], timezone)

        self._events = events = events.filter(pc.field("patient_id").isin(patients) & ~pc.field("deleted"))
        self._patient = _positions(events["patient_id"], patients)
        self._time = microseconds(events["event_time"])
        self._day = _local_days(events["event_time"], timezone)
        self._is_current = mask(events["replaced_at"].is_null())
        self._category = ccs.categories(events["code_system"], events["code"])
        self._at = at

    def as_known_at(self, time: datetime) -> "Timeline":
        """Gives the timeline whose outcomes are what was known at a time."""
        since, until = (microseconds(self._events[name]) for name in ("available_time", "replaced_at"))
        then, earlier = pa.scalar(time, TIME).value, copy(self)
        earlier._is_current = (since <= then) & (then < until)
        vars(earlier).pop("_stays", None)
        return earlier

    def labels(self, events: Sequence[str], horizon: timedelta, covered: Mapping[str, Span]) -> Labels:
        """Tells for each row whether any of the events falls in (index_time, index_time + horizon], or is unknown.

        `covered` gives the time for which the source has each kind of event.
        """
        return Labels.of_any([self._labels(event, horizon, covered.get(kind_of(event))) for event in events])

    def _labels(self, event: str, horizon: timedelta, span: Span | None) -> Labels:
        death, wanted = self._of_kind("death"), self._of_kind(kind_of(event))
        index, end = self._index_time, self._index_time + horizon // _MICROSECOND
        unknown = {"The source has no such events": np.full(len(index), span is None)}
        if category := ccs.number_in(event):
            is_foreign = wanted & ~mask(
                pc.is_in(self._events["code_system"].fill_null("icd9cm"), _MAPPED_SYSTEMS)
            )
            has_foreign, has_mapped = (
                self._any(chosen, self._time, index, end)
                for chosen in (is_foreign, wanted & (self._category > 0))
            )
            unknown["The horizon's diagnoses are in a system that is not mapped"] = has_foreign & ~has_mapped
            wanted &= self._category == category
        span = span or Span(ALWAYS, NEVER)
        # No one can tell whether such an event came before the index time or after it.
        undated = (wanted | death) & mask(self._events["date_only"])
        dated = self._patient[death & (self._time != NEVER)]  # a later export may date a death
        unknown |= {
            "The horizon passes the end of the data": end > span.end,
            "The horizon ends before the data begins": end < span.start,
            "Already dead at the index time": self._any(death, self._time, _DAWN_OF_TIME, index),
            "Dead, with no date": np.isin(self._row_patient, np.setdiff1d(self._patient[death], dated)),
            "An event on the index day has no time": self._any(
                undated, self._day, self._index_day - 1, self._index_day
            ),
        }
        return Labels(self._any(wanted, self._time, index, end), unknown)

    def prior_codes(self, lookback: timedelta) -> sparse.csr_array:
        """Tells which of `ccs.names` were coded in (index_time - lookback, index_time], in a column for each."""
        coded = mask(pc.equal(self._events["kind"], "diagnosis")) & (self._category > 0)
        rows, seen = self._pairs(
            coded, self._time, self._index_time - lookback // _MICROSECOND, self._index_time
        )
        since, until = (microseconds(self._events[name])[seen] for name in ("available_time", "replaced_at"))
        was_known = (since <= self._index_time[rows]) & (self._index_time[rows] < until)
        numbers = np.array(list(ccs.names()))
        cells = (rows[was_known], np.searchsorted(numbers, self._category[seen[was_known]]))
        shape = (len(self._index_time), len(numbers))
        return sparse.csr_array((np.ones(was_known.sum(), np.float32), cells), shape).sign()

    def code_counts(self) -> dict[str, int]:
        found = self._category[self._of_kind("diagnosis")]
        return {
            "mapped": int((found > 0).sum()),
            "unmapped": int((found == ccs.UNMAPPED).sum()),
            "ambiguous": int((found == ccs.AMBIGUOUS).sum()),
        }

    def _of_kind(self, kind: str) -> np.ndarray:
        return mask(pc.equal(self._events["kind"], kind)) & self._is_current

    def _any(
        self, chosen: np.ndarray, clock: np.ndarray, after: np.ndarray | int, until: np.ndarray
    ) -> np.ndarray:
        """Tells which rows have one of the chosen events in (after, until], other than of their own stay."""
        rows, events = self._pairs(chosen, clock, after, until)
        if self._at:
            stays, own_stays, own_ends = self._stays
            is_own = self._of_kind(self._at)[events] & (self._time[events] == self._index_time[rows])
            is_own |= (
                (stays[events] == own_stays[rows]) & (own_stays[rows] >= 0) & ~self._of_kind("death")[events]
            )
            is_unlinked = (stays[events] < 0) | (own_stays[rows] < 0)
            is_of_its_end = (self._of_kind("diagnosis") | self._of_kind("discharge"))[events]
            is_own |= is_unlinked & is_of_its_end & (self._time[events] <= own_ends[rows])
            rows = rows[~is_own]
        return np.bincount(rows, minlength=len(self._index_time)) > 0

    @cached_property
    def _stays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Numbers each event's encounter, and that of the event at which each row lies, with -1 for none.

        It also finds when each row's stay ends, for events that name no encounter.
        """
        stays = as_array(self._events["encounter_id"]).dictionary_encode().indices.fill_null(-1).to_numpy()
        rows, events = self._pairs(
            self._of_kind(str(self._at)), self._time, self._index_time - 1, self._index_time
        )
        own = np.full(len(self._index_time), -1)
        np.maximum.at(own, rows, stays[events])
        discharge, admission = self._next("discharge"), self._next("admission")
        has_end = (self._at == "admission") & (discharge <= admission) & (discharge != NEVER)
        return stays, own, np.where(has_end, discharge, self._index_time)

    def _next(self, kind: str) -> np.ndarray:
        """Finds the time of each row's first event of a kind after its index time."""
        times = np.full(len(self._index_time), NEVER)
        rows, events = self._pairs(self._of_kind(kind), self._time, self._index_time, times - 1)
        np.minimum.at(times, rows, self._time[events])
        return times

    def _pairs(
        self, chosen: np.ndarray, clock: np.ndarray, after: np.ndarray | int, until: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lists each row with each of its patient's chosen events that lies in the row's (after, until]."""
        events = np.flatnonzero(chosen)
        # Ranks stand in for times, so that patient and time fit in one sortable integer.
        times, ranks = np.unique(clock[events], return_inverse=True)
        keys = self._patient[events] * len(times) + ranks
        order = np.argsort(keys)
        first, last = (
            np.searchsorted(
                keys[order], self._row_patient * len(times) + np.searchsorted(times, bound, "right")
            )
            for bound in (after, until)
        )
        return np.repeat(np.arange(len(first)), last - first), events[order][spans(first, last)[1]]


def timelines(
    warehouse: Warehouse, cohort: pa.Table, at: str | None
) -> Iterator[tuple[np.ndarray, Timeline]]:
    """Gives some of the cohort's rows at a time, by their places, so that memory holds only their patients' events."""
    replacements = Replacements.read(warehouse, EVENTS)
    where = pc.field("kind").isin([*OUTCOME_KINDS, "diagnosis"])
    shares = (
        buckets_of(cohort["patient_id"]) * (1 + warehouse.count_rows(EVENTS) // _EVENTS_AT_ONCE) // BUCKETS
    )
    for share in np.unique(shares):
        rows = cohort.take(places := np.flatnonzero(shares == share))
        own = where & of_patients(pc.unique(rows["patient_id"]))
        events = warehouse.read(EVENTS, [*EVENT_COLUMNS, "version"], own)
        yield places, Timeline(rows, replacements.add_to(events), warehouse.state.timezone, at)


def _positions(values: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return np.asarray(pc.index_in(values, among), np.int64)


def _local_days(times: pa.ChunkedArray, timezone: str) -> np.ndarray:
    # pandas, unlike Arrow, keeps daylight saving after 2037, where de-identified dates often lie.
    local = times.cast(TIME).to_pandas().dt.tz_convert(timezone).dt.tz_localize(None)
    return local.to_numpy().astype("datetime64[D]").astype(np.int64)
