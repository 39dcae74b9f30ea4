"""What was stored before a reload that lacks some files, such as an export that is overwritten every night.

A later file often has the same records. Each then keeps the arrival that it had, and the rest are counted as lost.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, greatest_by, joined, mask, microseconds, with_columns
from noterep.core.hashing import quick_digest
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.arrival import Arrival
from noterep.ingest.identity import NOTE_RECORDS, Records
from noterep.ingest.reading import with_every_key
from noterep.ingest.records import scan_versions, with_delivered
from noterep.ingest.times import latest
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

_VERSIONS = pa.schema(
    {
        "subject": pa.string(),  # a record's key, less the times that a setting may move
        "likeness": pa.int64(),  # likewise its content
        "former_time": TIME,
        "former_run": pa.int64(),
        "former_stated": TIME,
        "former_available": TIME,
    }
)
_BYTES = 100  # of each of those rows


class Former:
    def __init__(
        self, engine: Engine, before: Warehouse, records: Records, gone: Mapping[int, Arrival]
    ) -> None:
        self.gone, self._engine, self._records = gone, engine, records
        self._versions = _standing(engine, before, records).keep()
        self._size = _BYTES * before.count_rows(records.table) + 3 * before.stored_bytes(records.table)

    def stand_in(self, rows: Dataset, arrival: Arrival) -> Dataset:
        """Marks the rows of a delivery that stand in for those of a file that is gone."""
        described = rows.map(partial(_described, self._records), pa.unify_schemas([rows.schema, _VERSIONS]))
        versions = self._versions.filter(pc.field("former_run") <= arrival.run)
        kernel = partial(_standing_in, self._records, list(self.gone), arrival)
        return (
            with_every_key(described, "subject")
            .union(versions)
            .map_by_key("subject", kernel, rows.schema, self._size)
        )

    def count_lost(self, after: Warehouse) -> int:
        """Counts the versions from files that are gone of which the new tables have nothing."""
        new = _standing(self._engine, after, self._records).select(["subject", "likeness"])
        kernel, schema = partial(_count_lost, list(self.gone)), pa.schema({"lost": pa.int64()})
        return (
            pc.sum(
                self._versions.union(new).map_by_key("subject", kernel, schema, self._size).collect()["lost"]
            ).as_py()
            or 0
        )


def _standing(engine: Engine, warehouse: Warehouse, records: Records) -> Dataset:
    def describe(rows: pa.Table) -> pa.Table:
        rows = with_delivered(
            rows.filter(microseconds(rows["replaced_at"]) > microseconds(rows["available_time"]))
        )
        return with_columns(
            _described(records, rows),
            former_time=rows[records.time],
            former_run=rows["delivered"],
            former_stated=rows["stated_time"],
            former_available=rows["available_time"],
        )

    return scan_versions(engine, warehouse, records.table, [*records.table.schema.names, RUN]).map(
        describe, _VERSIONS
    )


def _described(records: Records, rows: pa.Table) -> pa.Table:
    if records is NOTE_RECORDS:
        rows, content = with_columns(rows, subject=rows["note_id"]), ("text",)
    else:
        given = with_columns(rows, patient_id=pc.coalesce(rows["filed_under"], rows["patient_id"]))
        subjects = pc.if_else(rows["kind"].is_valid(), joined(given, ["patient_id", "kind", "code"]), None)
        rows, content = with_columns(rows, subject=subjects), ("value",)
    return with_columns(rows, likeness=quick_digest(rows, ("subject", "deleted", *content)))


def _standing_in(records: Records, gone: list[int], arrival: Arrival, both: pa.Table) -> Iterator[pa.Table]:
    is_former = mask(both["former_run"].is_valid())
    rows, versions = both.filter(~is_former), both.filter(is_former)
    versions = versions.sort_by([("subject", "ascending"), ("former_available", "ascending")])
    own = versions.take(_nearest(rows, records.time, versions))
    stands_in = pc.and_(pc.is_in(own["former_run"], pa.array(gone)), pc.less(own["former_run"], arrival.run))
    runs = pc.if_else(stands_in, own["former_run"], None)
    rows = with_columns(rows, arrived_in=pc.coalesce(runs, rows["arrived_in"]), stored_in=runs)
    if records is NOTE_RECORDS:  # an edit must wait as it did, though what it edited may be gone
        edits = with_columns(
            versions, former_available=pc.if_else(_is_edit(versions), versions["former_available"], None)
        )
        waited = edits["former_available"].take(_nearest(rows, records.time, versions))
        had_other_text = pc.is_in(
            rows["subject"], pc.unique(versions.filter(pc.field("former_run").isin(gone))["subject"])
        )
        is_new_edit = pc.and_(had_other_text, own["former_run"].is_null())
        now = pc.if_else(is_new_edit, pa.scalar(arrival.time, TIME), None)
        rows = with_columns(rows, earliest=latest(rows["earliest"], waited, now))
    yield rows


def _nearest(rows: pa.Table, time: str, versions: pa.Table) -> pa.Array:
    """Finds for each row the version with its content that is nearest in time, and of those the last."""

    def frame(table: pa.Table, column: str) -> pd.DataFrame:
        times = microseconds(table[column].fill_null(0))
        found = pd.DataFrame(
            {"likeness": table["likeness"].to_numpy(), "time": times, "place": np.arange(len(table))}
        )
        return found.sort_values("time", kind="stable")

    wanted, known = (
        frame(rows, time),
        frame(versions, "former_time").drop_duplicates(["likeness", "time"], keep="last"),
    )
    pairs = pd.merge_asof(
        wanted, known, on="time", by="likeness", direction="nearest", suffixes=("", "_found")
    )
    return pa.array(pairs.sort_values("place")["place_found"].astype("Int64"), pa.int64())


def _is_edit(versions: pa.Table) -> np.ndarray:
    """Tells which versions followed another of their note, and had no time of their own for that."""
    available = microseconds(versions["former_available"])
    first_of_note = -greatest_by(versions["subject"], -available)
    first_of_time = -greatest_by(joined(versions, ["subject", "former_stated"]), -available)
    is_undated = microseconds(versions["former_stated"]) == NEVER
    return available > np.where(is_undated, first_of_note, first_of_time)


def _count_lost(gone: list[int], both: pa.Table) -> Iterator[pa.Table]:
    is_former, is_gone = (
        mask(both["former_run"].is_valid()),
        mask(pc.is_in(both["former_run"], pa.array(gone))),
    )
    _, groups = np.unique(both["likeness"].to_numpy(), return_inverse=True)
    fewer, at_risk = (np.bincount(groups, weights) for weights in (np.where(is_former, 1, -1), is_gone))
    yield pa.table({"lost": [int(np.clip(fewer, 0, at_risk).sum())]})
