"""Opens Delta tables without a JVM, ours and those that are sources."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable

from noterep.core.locations import for_deltalake


class Description(NamedTuple):
    columns: list[str]
    contents: str  # changes with every commit
    stored_bytes: int


def open_delta(location: str) -> DeltaTable:
    uri, storage = for_deltalake(location)
    return DeltaTable(uri, storage_options=storage)


def describe(location: str) -> Description:
    table = open_delta(location)
    files = pa.table(table.get_add_actions())
    return Description(
        [field.name for field in table.schema().fields],
        f"{table.metadata().id}@{table.version()}",
        pc.sum(files["size_bytes"]).as_py() if len(files) else 0,
    )


def scan(location: str, columns: Mapping[str, str]) -> tuple[pa.Schema, Iterator[pa.Table]]:
    """Reads some columns a batch at a time, and gives their schema first. `columns` maps our names to the table's."""
    batches = open_delta(location).scan(columns=list(dict.fromkeys(columns.values())))
    types = {name: pa.schema(batches.schema).field(theirs).type for name, theirs in columns.items()}
    schema = pa.schema(
        {name: pa.string() if kind == pa.string_view() else kind for name, kind in types.items()}
    )
    tables = (
        pa.table(batch).select(list(columns.values())).rename_columns(list(columns)) for batch in batches
    )
    return schema, (table.cast(schema) for table in tables)
