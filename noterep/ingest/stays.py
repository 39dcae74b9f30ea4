"""The rule that a code which is assigned after a stay or a visit is available at its end at the earliest."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, greatest_by, joined, mask, microseconds, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.records import EVENTS, scan_current
from noterep.ingest.times import latest
from noterep.warehouse.reader import Warehouse

_BOUNDS = ["patient_id", "encounter_id", "kind", "event_time"]
_ENDS, _CODES = ["discharge", "visit_end"], ["diagnosis", "procedure"]
_HAS_ENCOUNTER = pc.field("encounter_id").is_valid()
_IS_BOUND = _HAS_ENCOUNTER & pc.field("kind").isin(["admission", *_ENDS])
_IS_CODE = _HAS_ENCOUNTER & pc.field("kind").isin(_CODES) & pc.field("stated_time").is_null()


def wait_for_discharge(
    events: Dataset, warehouse: Warehouse | None, arrival: datetime, size: float
) -> Dataset:
    """Gives each undated diagnosis and procedure its encounter's end as `earliest`, whichever delivery that came in.

    Those of a stay that is still open count from their arrival, in a source that has discharges at all.
    """
    found = events.select(["kind", "encounter_id"]).filter(_HAS_ENCOUNTER).count_by("kind")
    kinds = {row["kind"] for row in found}
    if kinds.isdisjoint(_CODES):
        return events
    bounds = [events.filter(_IS_BOUND & ~pc.field("deleted")).select(_BOUNDS)]
    has_discharges = "discharge" in kinds
    if warehouse:
        bounds.append(scan_current(events.engine, warehouse, EVENTS, _BOUNDS, _IS_BOUND))
        stored = warehouse.stream(EVENTS, ["kind"], _HAS_ENCOUNTER & (pc.field("kind") == "discharge"))
        has_discharges = has_discharges or any(map(len, stored))
    is_waiting = _IS_CODE & pc.field("outcome").is_null()
    kernel = partial(_after_their_ends, pa.scalar(arrival, TIME).value if has_discharges else -NEVER)
    codes = events.filter(is_waiting).union(*bounds).map_by_key("patient_id", kernel, events.schema, size)
    return events.filter(~is_waiting).union(codes)


def _after_their_ends(while_open: int, rows: pa.Table) -> Iterator[pa.Table]:
    encounters, times = joined(rows, _BOUNDS[:2]), microseconds(rows["event_time"])
    is_end, is_code = (mask(pc.is_in(rows["kind"], pa.array(kinds))) for kinds in (_ENDS, _CODES))
    ends = greatest_by(encounters, np.where(is_end, times, -NEVER))
    is_stay = greatest_by(encounters, (~is_end & ~is_code).astype(np.int64)) > 0
    ends = np.where(is_stay & (ends == -NEVER), while_open, ends)
    yield with_columns(
        rows, earliest=latest(rows["earliest"], pa.array(ends, TIME, mask=ends == -NEVER))
    ).filter(is_code)
