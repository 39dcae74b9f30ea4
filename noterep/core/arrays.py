"""Small moves between Arrow and NumPy that the kernels share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TIME = pa.timestamp("us", "UTC")
NEVER = np.iinfo(np.int64).max
ALWAYS = -2_208_988_800_000_000  # the start of 1900, which is before any time that is read

Column: TypeAlias = pa.Array | pa.ChunkedArray


def as_array(column: Column) -> pa.Array:
    """Joins a column's chunks into one array."""
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def where(rows: pa.Table, kept: np.ndarray) -> pa.Table:
    """Filters rows, without the copy that Arrow makes even when all of them are kept."""
    return rows if kept.all() else rows.filter(kept)


def mask(column: Column) -> np.ndarray:
    """Gives booleans for NumPy, with null as false."""
    return as_array(column).fill_null(False).to_numpy(zero_copy_only=False)


def microseconds(times: Column) -> np.ndarray:
    """Gives times as microseconds since 1970, with null as `NEVER`."""
    return as_array(times).cast(TIME).cast(pa.int64()).fill_null(NEVER).to_numpy()


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lists the positions of each span, one span after another. It gives the spans' offsets among them first."""
    offsets = offsets_of(ends - starts)
    return offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)


def run_offsets(column: Column) -> np.ndarray:
    """Finds where each run of equal values starts, and adds the end."""
    if len(column) == 0:
        return np.zeros(1, np.int64)
    changes = np.flatnonzero(mask(pc.not_equal(column[1:], column[:-1]))) + 1
    return np.concatenate([[0], changes, [len(column)]])


def string_bytes(strings: Column) -> tuple[np.ndarray, np.ndarray]:
    """Gives the offsets and UTF-8 bytes of strings, without a copy of the bytes."""
    array = as_array(strings).cast(pa.large_string())
    _, offsets, data = array.buffers()
    return (
        np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1],
        np.frombuffer(data or b"", np.uint8),
    )


def to_lists(matrix: np.ndarray, missing: np.ndarray | None = None) -> pa.ListArray:
    """Makes a list of each row of a matrix, or a null where `missing`."""
    if missing is None:
        missing = np.zeros(len(matrix), bool)
    offsets = offsets_of(np.where(missing, 0, matrix.shape[1])).astype(np.int32)
    present = matrix[~missing] if missing.any() else matrix
    return pa.ListArray.from_arrays(offsets, present.ravel(), mask=pa.array(missing))


def to_matrix(lists: Column) -> np.ndarray:
    """Undoes `to_lists`, for at least one list and no nulls."""
    return as_array(lists).flatten().to_numpy().reshape(len(lists), -1)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Gives the schema's columns, in its order and types. One that the table lacks is null."""
    if table.schema.equals(schema, check_metadata=True):
        return table
    names = set(table.column_names)
    lacking = {field.type for field in schema if field.name not in names}
    nulls = {kind: pa.nulls(len(table), kind) for kind in lacking}  # columns of one type share them
    columns = [
        table[field.name].cast(field.type) if field.name in names else nulls[field.type] for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def with_columns(table: pa.Table, /, **columns: Any) -> pa.Table:
    """Adds or replaces columns. A single value fills its column."""
    for name, column in columns.items():
        if isinstance(column, np.ndarray | list):
            column = pa.array(column)
        elif not isinstance(column, Column):
            column = pa.repeat(column, len(table))
        if name in table.column_names:
            table = table.set_column(table.column_names.index(name), name, column)
        else:
            table = table.append_column(name, column)
    return table


def slices(rows: pa.Table, length: int) -> Iterator[pa.Table]:
    return (rows[start : start + length] for start in range(0, len(rows), length))


def complete_groups(tables: Iterable[pa.Table], key: str) -> Iterator[pa.Table]:
    """Cuts tables that are sorted by a key again, so that no key spans two."""
    held: list[pa.Table] = []
    for table in filter(len, tables):
        last_run = run_offsets(table[key])[-2]
        if last_run > 0 or (held and held[-1][key][-1] != table[key][0]):
            yield pa.concat_tables([*held, table[:last_run]])
            held = []
        held.append(table[last_run:])
    if held:
        yield pa.concat_tables(held)


def sums_by(rows: pa.Table, keys: Sequence[str], *columns: str) -> pa.Table:
    """Adds some columns up for each combination of the keys' values. The sums keep the columns' names."""
    sums = rows.group_by(list(keys), use_threads=False).aggregate([(name, "sum") for name in columns])
    return sums.rename_columns([*keys, *columns])


def greatest_by(keys: Column, values: np.ndarray) -> np.ndarray:
    """Gives, for each row, the greatest value among the rows with its key."""
    encoded = as_array(keys).dictionary_encode(null_encoding="encode")
    groups = encoded.indices.to_numpy()
    greatest = np.full(len(encoded.dictionary), np.iinfo(np.int64).min)
    np.maximum.at(greatest, groups, values)
    return greatest[groups]


def joined(rows: pa.Table, names: Sequence[str]) -> Column:
    """Makes one key of several columns."""
    columns = [rows[name].cast(pa.int64()) if rows[name].type == TIME else rows[name] for name in names]
    return pc.binary_join_element_wise(
        *(column.cast(pa.string()) for column in columns), "\0", null_handling="replace"
    )


def in_utc(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Labels instants with UTC, where Spark labels them with its session's zone."""
    zoned = [pa.types.is_timestamp(field.type) and field.type.tz for field in batch.schema]
    columns = [
        column.cast(TIME) if has_zone else column
        for column, has_zone in zip(batch.columns, zoned, strict=True)
    ]
    return pa.record_batch(columns, batch.schema.names)


def to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()


def in_microseconds(rows: pa.Table) -> pa.Table:
    """Turns the times into whole numbers, which Python reads and compares much faster."""
    return with_columns(
        rows, **{field.name: rows[field.name].cast(pa.int64()) for field in rows.schema if field.type == TIME}
    )
