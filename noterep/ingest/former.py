"""What was stored before a reload that lacks some files, such as an export that is overwritten every night.

A later file often has the same records. Each then keeps the arrival that it had, and the rest are counted as lost.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, greatest_by, joined, mask, microseconds, with_columns
from noterep.core.hashing import quick_digest
from noterep.core.tokens import SEPARATOR
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.arrival import Arrival
from noterep.ingest.canonical import ANNOTATED_NOTE, add_up
from noterep.ingest.formats.rows import matching
from noterep.ingest.identity import EVENT_RECORDS, NOTE_RECORDS, Records, with_slots_in_keys
from noterep.ingest.likeness import Likeness
from noterep.ingest.reading import with_every_key
from noterep.ingest.records import GIVEN, NOTE_TOKENS, scan_versions, with_delivered
from noterep.ingest.times import latest
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

_VERSIONS = pa.schema(
    {
        "subject": pa.string(),  # a record's key, less the times and the id that a setting may move
        "likeness": pa.int64(),  # likewise its content
        "former_key": pa.string(),
        "former_time": TIME,
        "former_run": pa.int64(),
        "former_stated": TIME,
        "former_available": TIME,
        "former_wait": TIME,  # its `available_time`, if it was an edit
    }
)
_BYTES = 150  # of each of those rows


class Former:
    def __init__(
        self,
        engine: Engine,
        before: Warehouse,
        records: Records,
        gone: Mapping[int, Arrival],
        likeness: Likeness,
    ) -> None:
        self.gone, self.before = gone, before
        self._engine, self._records, self._likeness = engine, records, likeness
        self._describe = partial(_described, records, likeness.columns)
        self._size = _BYTES * before.count_rows(records.table) + 3 * before.stored_bytes(records.table)
        self._versions = (
            self._standing(before).map_by_key("former_key", _with_waits, _VERSIONS, self._size).keep()
        )

    def stand_in(self, rows: Dataset, arrival: Arrival, after: Warehouse, *, only: bool = False) -> Dataset:
        """Marks the rows of a delivery that stand in for those of a file that is gone, and those that edit them.

        With `only` it drops all that do not stand in. `after` has what has been replayed so far.
        """
        described = rows.map(self._describe, pa.unify_schemas([rows.schema, _VERSIONS]))
        versions = self._versions.filter(pc.field("former_run") <= arrival.run)
        both = with_every_key(described, "subject").union(versions)
        if not self._likeness.has_content:
            both = both.union(self._standing(after).select(["subject", "likeness", "former_key"]))
        kernel = partial(_standing_in, self._records, self._likeness, list(self.gone), arrival, only)
        rows = both.map_by_key("subject", kernel, rows.schema, self._size)
        # An edit may have another subject than what it edits, so the two meet by their record's key.
        key, is_gone = self._records.key, pc.field("former_run").isin(list(self.gone))
        keys = versions.filter(is_gone).map(
            lambda some: pa.table({key: some["former_key"], "former_run": some["former_run"]}),
            pa.schema({key: pa.string(), "former_run": pa.int64()}),
        )
        return (
            with_every_key(rows, key)
            .union(keys)
            .map_by_key(key, partial(_edits, key), rows.schema, self._size)
        )

    def count_lost(self, after: Warehouse) -> int:
        """Counts the versions from files that are gone of which the new tables have nothing."""
        new = self._standing(after).select(["subject", "likeness", "former_time"])
        kernel = partial(_count_lost, list(self.gone), self._likeness.most_shift)
        schema = pa.schema({"lost": pa.int64()})
        return (
            pc.sum(
                self._versions.union(new).map_by_key("subject", kernel, schema, self._size).collect()["lost"]
            ).as_py()
            or 0
        )

    def _standing(self, warehouse: Warehouse) -> Dataset:
        records, described = self._records, self._describe

        def describe(rows: pa.Table) -> pa.Table:
            rows = rows.filter(microseconds(rows["replaced_at"]) > microseconds(rows["available_time"]))
            rows = records.keyed(with_delivered(rows))
            return with_columns(
                described(rows),
                former_key=(with_slots_in_keys(rows) if records is EVENT_RECORDS else rows)[records.key],
                former_time=rows[records.time],
                former_run=rows["delivered"],
                former_stated=rows["stated_time"],
                former_available=rows["available_time"],
            )

        columns = [*records.table.schema.names, RUN]
        versions = scan_versions(self._engine, warehouse, records.table, columns)
        if "tokens" in self._likeness.columns:
            is_given = pc.field("annotator") == GIVEN
            tokens = warehouse.scan(self._engine, NOTE_TOKENS, ["note_id", "version", "tokens"], is_given)
            schema = versions.schema.append(pa.field("tokens", pa.string()))
            versions = versions.union(tokens).map_by_key("note_id", _with_tokens, schema, self._size)
        return versions.map(describe, _VERSIONS)


def _with_tokens(both: pa.Table) -> Iterator[pa.Table]:
    """Gives the stored versions of annotated notes their tokens, as one text, as a delivered row has them."""
    is_tokens = mask(both["tokens"].is_valid())
    versions, given = both.filter(~is_tokens), both.filter(is_tokens)
    tokens = matching(versions["version"], given.select(["version", "tokens"]), "version")["tokens"]
    yield with_columns(versions, tokens=pc.binary_join(tokens, SEPARATOR))


def _with_mentions_added_up(rows: pa.Table) -> pa.Table:
    """Gives each row all of its note's tokens, since a note's mentions may have been read in several blocks."""
    notes = add_up(rows.filter(pc.field("outcome").is_null() & pc.field("tokens").is_valid()))
    found = pc.index_in(joined(rows, ANNOTATED_NOTE), as_array(joined(notes, ANNOTATED_NOTE)))
    return with_columns(rows, tokens=notes["tokens"].take(found))


def _described(records: Records, content: tuple[str, ...], rows: pa.Table) -> pa.Table:
    known = with_columns(rows, given_id=pc.coalesce(rows["filed_under"], rows["patient_id"]))
    if records is NOTE_RECORDS:
        subjects = rows["note_id"]
    else:
        subjects = pc.if_else(rows["kind"].is_valid(), joined(known, ["given_id", "kind", "code"]), None)
    likeness = quick_digest(with_columns(known, subject=subjects), ("subject", "deleted", *content))
    return with_columns(rows, subject=subjects, likeness=likeness)


def _standing_in(
    records: Records, likeness: Likeness, gone: list[int], arrival: Arrival, only: bool, both: pa.Table
) -> Iterator[pa.Table]:
    is_former, is_row = mask(both["former_run"].is_valid()), mask(both["former_key"].is_null())
    rows, versions, replayed = both.filter(is_row), both.filter(is_former), both.filter(~is_former & ~is_row)
    versions = versions.sort_by([("subject", "ascending"), ("former_available", "ascending")])
    if "tokens" in likeness.columns:
        whole = _described(records, likeness.columns, _with_mentions_added_up(rows))
        rows = with_columns(rows, likeness=whole["likeness"])
    places = _nearest(rows, records.time, versions, likeness.most_shift)
    own = versions.take(places)
    stands_in = mask(
        pc.and_(pc.is_in(own["former_run"], pa.array(gone)), pc.less(own["former_run"], arrival.run))
    )
    if records is NOTE_RECORDS:  # once a note has its stand-in, another text is an edit
        stands_in = stands_in & ~mask(pc.is_in(rows["likeness"], as_array(replayed["likeness"])))
    runs = pc.if_else(stands_in, own["former_run"], None)
    rows = with_columns(
        rows,
        arrived_in=pc.coalesce(runs, rows["arrived_in"]),
        stored_in=runs,
        # An edit must wait as it did, though what it edited may be gone.
        earliest=latest(rows["earliest"], own["former_wait"]),
        is_edit=places.is_null(),
    )
    if only:
        times = (microseconds(each.fill_null(0)) for each in (rows[records.time], own["former_time"]))
        nearness = -np.abs(np.subtract(*times))
        rows = rows.filter(stands_in & (nearness == greatest_by(places, nearness)))
    yield rows


def _edits(key: str, both: pa.Table) -> Iterator[pa.Table]:
    """Keeps `is_edit` on the rows with new content whose record had a version from a file that is gone."""
    is_former = mask(both["former_run"].is_valid())
    rows, keys = both.filter(~is_former), as_array(both[key].filter(is_former))
    yield with_columns(rows, is_edit=pc.and_(rows["is_edit"], pc.is_in(rows[key], keys)))


def _nearest(rows: pa.Table, time: str, versions: pa.Table, most_shift: timedelta | None) -> pa.Array:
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
    tolerance = None if most_shift is None else most_shift // timedelta(microseconds=1)
    pairs = pd.merge_asof(
        wanted,
        known,
        on="time",
        by="likeness",
        direction="nearest",
        suffixes=("", "_found"),
        tolerance=tolerance,
    )
    return pa.array(pairs.sort_values("place")["place_found"].astype("Int64"), pa.int64())


def _with_waits(versions: pa.Table) -> Iterator[pa.Table]:
    """Finds the versions that followed another of their record, and had no time of their own for that."""
    available = microseconds(versions["former_available"])
    first_of_record = -greatest_by(versions["former_key"], -available)
    first_of_time = -greatest_by(joined(versions, ["former_key", "former_stated"]), -available)
    is_undated = microseconds(versions["former_stated"]) == NEVER
    is_edit = available > np.where(is_undated, first_of_record, first_of_time)
    yield with_columns(versions, former_wait=pc.if_else(is_edit, versions["former_available"], None))


def _count_lost(gone: list[int], most_shift: timedelta | None, both: pa.Table) -> Iterator[pa.Table]:
    is_former, is_gone = (
        mask(both["former_run"].is_valid()),
        mask(pc.is_in(both["former_run"], pa.array(gone))),
    )
    _, groups = np.unique(both["likeness"].to_numpy(), return_inverse=True)
    has_moved = is_gone & mask(_nearest(both, "former_time", both.filter(~is_former), most_shift).is_null())
    fewer, moved, at_risk = (
        np.bincount(groups, weights) for weights in (np.where(is_former, 1, -1), has_moved, is_gone)
    )
    yield pa.table({"lost": [int(np.clip(fewer, moved, at_risk).sum())]})
