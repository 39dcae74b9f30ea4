"""The rule that a code which is assigned after a stay is available at discharge at the earliest."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, greatest_by, joined, mask, microseconds, with_columns
from noterep.engine.dataset import Dataset
from noterep.ingest.records import EVENTS, scan_current
from noterep.ingest.times import latest
from noterep.warehouse.reader import Warehouse

_STAY = ["patient_id", "encounter_id"]
_IS_DISCHARGE = (pc.field("kind") == "discharge") & pc.field("encounter_id").is_valid()
_IS_CODED = (
    pc.field("kind").isin(["diagnosis", "procedure"])
    & pc.field("encounter_id").is_valid()
    & pc.field("stated_time").is_null()
    & pc.field("outcome").is_null()
)


def wait_for_discharge(events: Dataset, warehouse: Warehouse | None, size: float) -> Dataset:
    """Gives each undated diagnosis and procedure of a stay its end as `earliest`, whichever delivery that came in."""
    encounters = events.select(["encounter_id"]).filter(pc.field("encounter_id").is_valid())
    if not encounters.count():
        return events
    ends = [events.filter(_IS_DISCHARGE & ~pc.field("deleted")).select([*_STAY, "event_time"])]
    if warehouse:
        ends.append(scan_current(events.engine, warehouse, EVENTS, [*_STAY, "event_time"], _IS_DISCHARGE))
    coded = (
        events.filter(_IS_CODED).union(*ends).map_by_key("patient_id", _after_their_ends, events.schema, size)
    )
    return events.filter(~_IS_CODED).union(coded)


def _after_their_ends(rows: pa.Table) -> Iterator[pa.Table]:
    is_end = mask(rows["kind"].is_null())
    times = microseconds(pc.if_else(is_end, rows["event_time"], pa.scalar(-NEVER, TIME)))
    ends = greatest_by(joined(rows, _STAY), times)
    earliest = latest(rows["earliest"], pa.array(ends, TIME, mask=ends == -NEVER))
    yield with_columns(rows, earliest=earliest).filter(~is_end)
