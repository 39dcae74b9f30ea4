"""Which of the copies of a resource holds, and how rows meet what they refer to."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, greatest_by, mask
from noterep.ingest.formats.mapping import Fields
from noterep.ingest.formats.rows import Rows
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


def newest_of(table: pa.Table, name: str) -> pa.Table:
    """Gives the newest copies among the rows of a table that others refer to."""
    table = table.filter(pc.field("of_table") == name)
    return table.filter(is_newest(table, table["link"]))


def reasons_in(rows: Rows, column: str) -> Iterator[str]:
    return iter(pc.unique(rows[column]).drop_null().to_pylist())
