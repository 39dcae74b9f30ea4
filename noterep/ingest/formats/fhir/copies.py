"""Which of the copies of a resource holds, and how rows meet what they refer to."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, as_array, greatest_by, mask, with_columns
from noterep.core.hashing import digest
from noterep.ingest.formats.mapping import Fields
from noterep.ingest.formats.rows import Rows
from noterep.ingest.iso_times import latest_reading
from noterep.ingest.times import TimeReader
from noterep.ingest.values import unless

OLDER = "an older version"
# What puts the copies of one delivery in order, the surest first.
ORDER = [("edited_time", TIME), ("version", pa.int64()), ("exported", pa.int64())]


def fields(texts: str, times: str) -> Fields:
    return [
        *((name, pa.string()) for name in texts.split()),
        *((name, TIME) for name in times.split()),
        *ORDER,
    ]


def ordered(rows: Rows) -> Rows:
    """Defines the columns that put copies in order."""
    numbers = {name: unless(rows.as_given(name), r"\D|\d{19}|^$") for name in ("version", "exported")}
    return rows.define(
        edited_time=rows.time("updated"), **{name: text.cast(pa.int64()) for name, text in numbers.items()}
    )


def is_newest(table: pa.Table, keys: Column) -> np.ndarray:
    """Tells which rows have no newer one with their key. A copy that states no time or version loses to none by it."""
    newest = np.ones(len(table), bool)
    for name in ("delivered", *dict(ORDER)):
        if name in table.column_names and table[name].null_count < len(table):
            values = table[name].cast(pa.int64()).fill_null(0).to_numpy()
            competes = newest & mask(table[name].is_valid())
            newest &= ~competes | (values == greatest_by(keys, np.where(competes, values, values.min())))
    return newest


def changes(table: pa.Table, keys: list[str], contents: list[str]) -> pa.Table:
    """Tells which copies have changed since the first of their delivery, in `is_changed`.

    Those get the `edited_time` and `exported` of the copy that first had their content.
    """
    is_changed, firsts = np.zeros(len(table), bool), np.arange(len(table))
    if pc.count_distinct(table[keys[0]]).as_py() < len(table):
        order = ["exported", "version", "edited_time"]
        own = with_columns(
            table.select(order), key=digest(table, [*keys, "delivered"]), content=digest(table, contents)
        )
        rows = pc.sort_indices(own, [(name, "ascending") for name in ("key", *order)]).to_numpy()
        own = own.take(rows)
        first, first_alike = _run_starts(own, ["key"]), _run_starts(own, ["key", "content"])
        # Of first copies that differ and have no order, any may be the later one.
        is_rival = (_run_starts(own, ["key", *order]) == first) & (first_alike != first)
        is_changed[rows] = (first_alike != first) | np.isin(first, first[is_rival])
        firsts[rows] = rows[first_alike]
    origins = table.select(["edited_time", "exported"]).take(pa.array(firsts, mask=~is_changed))
    return with_columns(origins, is_changed=is_changed)


def _run_starts(table: pa.Table, columns: list[str]) -> np.ndarray:
    """Gives for each row the place at which its run of rows with the same values begins."""
    values = digest(table, columns)
    return np.maximum.accumulate(np.where(values != np.roll(values, 1), np.arange(len(values)), 0))


def time_of(copies: pa.Table, times: TimeReader) -> pa.Array:
    """Gives the time by which each copy was written: its update, or the end of the date in its export's name."""
    numbers = as_array(copies["exported"]).dictionary_encode()
    dates = [
        latest_reading(f"{number // 10_000}-{number // 100 % 100:02}-{number % 100:02}".removesuffix("-00"))
        for number in numbers.dictionary.to_pylist()
    ]
    ends = times.read(pa.array(dates, pa.string()), "exported", late=True).take(numbers.indices)
    return as_array(pc.coalesce(copies["edited_time"], ends))


def newest_of(table: pa.Table, name: str) -> pa.Table:
    """Gives the newest copies among the rows of a table that others refer to."""
    table = table.filter(pc.field("of_table") == name)
    return table.filter(is_newest(table, table["link"]))


def one_for_each(rows: pa.Table, separator: str) -> pa.Table:
    """Splits the last column, and gives a row for each of its parts, with a `rank` that keeps their order."""
    name = rows.column_names[-1]
    parts = pc.split_pattern(as_array(rows[name]), separator)
    rows = with_columns(rows.take(pc.list_parent_indices(parts)), **{name: parts.flatten()})
    return with_columns(rows, rank=np.arange(len(rows))).filter(pc.field(name) != "")


def reasons_in(rows: Rows, column: str) -> Iterator[str]:
    return iter(pc.unique(rows[column]).drop_null().to_pylist())
