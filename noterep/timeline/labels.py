"""What happened to each cohort row after its index time, and what was coded before it."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from noterep.core.arrays import NEVER, TIME, mask, microseconds, spans
from noterep.ingest import ccs

EVENT_TASKS = {"mortality": "death", "admission": "admission", "er_visit": "er_visit"}
PAPER_TASKS = (*EVENT_TASKS, "ccs_106", "ccs_49", "ccs_53", "ccs_98", "ccs_205", "ccs_48")

_MICROSECOND = timedelta(microseconds=1)
_DAWN_OF_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Labels:
    """One task's outcome for each row. `unknown` gives, by reason, the rows whose outcome is null."""

    outcome: np.ndarray
    unknown: dict[str, np.ndarray]

    @classmethod
    def from_column(cls, column: pa.ChunkedArray) -> "Labels":
        return cls(mask(column), {"The label is empty": mask(column.is_null())})


def ccs_number(task: str) -> int | None:
    match = re.fullmatch(r"ccs_([1-9]\d{0,3})", task)
    return int(match[1]) if match and int(match[1]) in ccs.names() else None


def is_event_task(task: str) -> bool:
    return task in EVENT_TASKS or ccs_number(task) is not None


class Timeline:
    """The events of a cohort's patients, seen from each row's index time."""

    def __init__(self, cohort: pa.Table, events: pa.Table, timezone: str) -> None:
        patients = pc.unique(cohort["patient_id"])
        self._row_patient = _positions(cohort["patient_id"], patients)
        self._index_time = microseconds(cohort["index_time"])
        self._index_day = _local_days(cohort["index_time"], timezone)

        events = events.filter(pc.is_in(events["patient_id"], patients))
        self._patient = _positions(events["patient_id"], patients)
        self._time = microseconds(events["event_time"])
        self._day = _local_days(events["event_time"], timezone)
        self._date_only = mask(events["date_only"])
        self._kind = events["kind"]
        self._category = ccs.categories(events["code_system"], events["code"])

    def labels(self, task: str, horizon: timedelta, data_end: int) -> Labels:
        """Tells for each row whether the task's event falls in (index_time, index_time + horizon], or is unknown.

        `data_end` is in microseconds.
        """
        death = self._of_kind("death")
        if task in EVENT_TASKS:
            wanted = self._of_kind(EVENT_TASKS[task])
        else:
            wanted = self._of_kind("diagnosis") & (self._category == ccs_number(task))
        end = self._index_time + horizon // _MICROSECOND
        # No one can tell whether such an event came before the index time or after it.
        undated = (wanted | death) & self._date_only
        dated = self._patient[death & (self._time != NEVER)]  # a later export may date a death
        return Labels(
            self._any(wanted, self._time, self._index_time, end),
            {
                "The horizon passes the end of the data": end > data_end,
                "Already dead at the index time": self._any(
                    death, self._time, _DAWN_OF_TIME, self._index_time
                ),
                "Dead, with no date": np.isin(self._row_patient, np.setdiff1d(self._patient[death], dated)),
                "An event on the index day has no time": self._any(
                    undated, self._day, self._index_day - 1, self._index_day
                ),
            },
        )

    def prior_codes(self, lookback: timedelta) -> sparse.csr_array:
        """Tells which of `ccs.names` were coded in (index_time - lookback, index_time], in a column for each."""
        coded = self._of_kind("diagnosis") & (self._category > 0)
        order, first, last = self._spans(
            coded, self._time, self._index_time - lookback // _MICROSECOND, self._index_time
        )
        offsets, positions = spans(first, last)
        seen = order[positions]
        numbers = np.array(list(ccs.names()))
        columns = np.searchsorted(numbers, self._category[seen])
        matrix = sparse.csr_array(
            (np.ones(len(seen), np.float32), columns, offsets), (len(first), len(numbers))
        )
        matrix.sum_duplicates()
        return matrix.sign()

    def code_counts(self) -> dict[str, int]:
        found = self._category[self._of_kind("diagnosis")]
        return {
            "mapped": int((found > 0).sum()),
            "unmapped": int((found == ccs.UNMAPPED).sum()),
            "ambiguous": int((found == ccs.AMBIGUOUS).sum()),
        }

    def _of_kind(self, kind: str) -> np.ndarray:
        return mask(pc.equal(self._kind, kind))

    def _any(
        self, chosen: np.ndarray, clock: np.ndarray, after: np.ndarray | int, until: np.ndarray
    ) -> np.ndarray:
        _, first, last = self._spans(chosen, clock, after, until)
        return last > first

    def _spans(
        self, chosen: np.ndarray, clock: np.ndarray, after: np.ndarray | int, until: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sorts the chosen events by patient and time, and finds the slice of them in each row's (after, until]."""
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
        return events[order], first, last


def _positions(values: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return np.asarray(pc.index_in(values, among), np.int64)


def _local_days(times: pa.ChunkedArray, timezone: str) -> np.ndarray:
    # pandas, unlike Arrow, keeps daylight saving after 2037, where de-identified dates often lie.
    local = times.cast(TIME).to_pandas().dt.tz_convert(timezone).dt.tz_localize(None)
    return local.to_numpy().astype("datetime64[D]").astype(np.int64)
