"""When a delivery arrived, and so from when its undated rows and its edits count."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, microseconds
from noterep.warehouse.state import State


class Mode(StrEnum):
    HISTORY = "history"  # before the first refresh: a new undated record is available at its own time
    NIGHTLY = "nightly"  # it is available at its arrival
    BACKFILL = "backfill"  # as history, and what it changes is corrected in place


class Arrival(NamedTuple):
    run: int
    time: datetime
    clock: datetime  # the machine's; `time` may be an `--as-of`
    mode: Mode

    @classmethod
    def now(cls, state: State, as_of: datetime | None = None, *, backfill: bool = False) -> Self:
        """Gives the arrival of the run that is being written. It is never before an earlier refresh's."""
        clock, is_history = datetime.now(UTC), as_of is None and state.last_refresh is None
        mode = Mode.BACKFILL if backfill else Mode.HISTORY if is_history else Mode.NIGHTLY
        return cls(state.run + 1, max(as_of or clock, state.as_of or as_of or clock), clock, mode)


@dataclass(frozen=True)
class Arrivals:
    """A delivery's arrival, with what its rows need to know of others."""

    own: Arrival
    earlier: Mapping[int, Arrival] = field(default_factory=dict)  # that rows name in `arrived_in`
    newest: pa.Table | None = (
        None  # the `time` of each `patient_id`'s newest record, if that is past the clock
    )

    def of_rows(self, rows: pa.Table, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives each row's time of arrival, the time from which it would count as an edit, and its mode.

        Where dates are shifted past the clock, an edit counts from just after the patient's newest record.
        """
        runs, places = np.unique(rows["arrived_in"].fill_null(self.own.run).to_numpy(), return_inverse=True)
        arrivals = [self.own if run == self.own.run else self.earlier[run] for run in runs]
        arrived, clocks = (
            microseconds(pa.array([getattr(each, name) for each in arrivals], TIME))[places]
            for name in ("time", "clock")
        )
        modes = np.array([each.mode for each in arrivals], object)[places]
        # A backfill is for its own files, and not for the older ones that a format reads again.
        is_older = rows["delivered"].fill_null(self.own.run).to_numpy() < self.own.run
        modes[is_older & (modes == Mode.BACKFILL)] = Mode.NIGHTLY
        if self.newest is None:
            return arrived, arrived, modes
        found = pc.index_in(rows["patient_id"], as_array(self.newest["patient_id"]))
        newest = microseconds(self.newest["time"].take(found))
        is_shifted = (newest != NEVER) & (times > np.maximum(arrived, clocks))
        return arrived, np.where(is_shifted, newest + is_shifted, arrived), modes
