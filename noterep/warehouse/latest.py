"""A version's table `latest`. A refresh appends the rows that changed, and a patient's newest row counts.

A row whose `n_notes` is null says that the patient no longer has any note.
"""

from itertools import pairwise, starmap

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import conform, whole
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, BUCKETS, RUN
from noterep.warehouse.writer import Writer

COLUMNS = ["patient_id", "n_notes", "vector"]
_BYTES_AT_ONCE = 128 << 20


def current_rows(warehouse: Warehouse, table: str, where: pc.Expression | None = None) -> pa.Table:
    """`where` must choose whole patients."""
    return _newest(warehouse.read(table, [*COLUMNS, RUN], where))


def _newest(rows: pa.Table) -> pa.Table:
    newest = rows.group_by("patient_id").aggregate([(RUN, "max")])
    runs = newest[f"{RUN}_max"].take(pc.index_in(rows["patient_id"], whole(newest["patient_id"])))
    is_current = pc.and_(pc.equal(rows[RUN], runs), rows["n_notes"].is_valid())
    return (rows if pc.all(is_current).as_py() else rows.filter(is_current)).select(COLUMNS)


def mark_gone(warehouse: Writer, table: str, patients: pa.Array) -> None:
    warehouse.write(table, conform(pa.table({"patient_id": patients}), warehouse.schema(table)))


def drop_superseded(warehouse: Writer, table: str) -> None:
    """Copies the older runs' current rows forward into this run, which then replaces them.

    It goes by ranges of buckets, which bounds the memory and brings each night's rows back into order.
    """
    ranges = 1 + sum(warehouse.data_files(table).values()) // _BYTES_AT_ONCE
    edges = [BUCKETS * step // ranges for step in range(ranges + 1)]
    rows = warehouse.dataset(table)  # opened now: deltalake cannot be called while it writes

    def older(start: int, end: int) -> pa.Table:
        part = rows.to_table([*COLUMNS, RUN], (pc.field(BUCKET) >= start) & (pc.field(BUCKET) < end))
        fresh = part.filter(pc.field(RUN) == warehouse.run)["patient_id"]
        return _newest(part.filter(~pc.field("patient_id").isin(whole(fresh))))

    warehouse.write(table, starmap(older, pairwise(edges)), replace=True)
