"""A version's table `latest`. A refresh appends the rows that changed, and a patient's newest row counts.

A row whose `n_notes` is null says that the patient no longer has any note.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import whole
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

COLUMNS = ["patient_id", "n_notes", "vector"]


def current_rows(warehouse: Warehouse, table: str, where: pc.Expression | None = None) -> Iterator[pa.Table]:
    newest = (
        warehouse.read(table, ["patient_id", RUN], where).group_by("patient_id").aggregate([(RUN, "max")])
    )
    patients, runs = whole(newest["patient_id"]), newest[f"{RUN}_max"]
    parts = warehouse.stream(
        table, [*COLUMNS, RUN], where
    )  # opened now: deltalake cannot be called while it writes
    yield warehouse.dataset(table).schema.empty_table().select(COLUMNS)
    for part in parts:
        is_newest = pc.equal(part[RUN], runs.take(pc.index_in(part["patient_id"], patients)))
        yield part.filter(pc.and_(is_newest, part["n_notes"].is_valid())).select(COLUMNS)
