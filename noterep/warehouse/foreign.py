"""Delta tables that are sources."""

from collections.abc import Iterator

import pyarrow as pa

from noterep.sources.columns import Columns
from noterep.warehouse.reader import open_delta


def describe_foreign(location: str) -> tuple[list[str], str]:
    """The table's columns, and a name for its current contents."""
    table = open_delta(location)
    return [field.name for field in table.schema().fields], f"{table.metadata().id}@{table.version()}"


def scan_foreign(location: str, wanted: Columns) -> Iterator[pa.Table]:
    """Without a JVM, and under our column names."""
    columns = wanted.names_in(describe_foreign(location)[0], location)
    for batch in open_delta(location).scan(columns=list(dict.fromkeys(columns.values()))):
        rows = pa.record_batch(batch)
        yield pa.table({ours: _plain(rows[theirs]) for ours, theirs in columns.items()})


def _plain(column: pa.Array) -> pa.Array:
    return column.cast(pa.string()) if column.type == pa.string_view() else column
