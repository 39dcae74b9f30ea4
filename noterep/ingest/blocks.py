"""Any supported file as blocks of rows under our column names."""

import codecs
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import TIME
from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.ingest.columns import Columns
from noterep.ingest.delimited import BLOCK_CHARACTERS, find_header, read_delimited
from noterep.ingest.files import format_of, open_input, reading
from noterep.ingest.settings import Dialect
from noterep.ingest.values import as_text, is_blank

_PIECE_BYTES = 128 << 20
_BLOCK_BYTES = 32 << 20
_BLOCK_ROWS = 500_000

Block = tuple[pa.Table, list[str]]  # rows, and the lines that could not be split into columns


@dataclass(frozen=True)
class Piece:
    """What one task reads: a file, or some row groups of a Parquet file."""

    path: str
    row_groups: tuple[int, ...] | None = None
    least_bytes: int = 0  # what the file itself says that they take before compression
    until_byte: int | None = None  # of a text file that is not zipped, to read it as it was before it grew


def plan_pieces(path: str, columns: Columns, dialect: Dialect) -> list[Piece]:
    """Checks the file's columns, and divides it where its format allows."""
    with reading(path):
        if format_of(path) == "parquet":
            file = _open_parquet(path)
            columns.locate(file.schema_arrow.names, path)
            groups = range(file.num_row_groups)
            step = max(1, _PIECE_BYTES * len(groups) // _unpacked_bytes(file))
            shares = [tuple(groups[start : start + step]) for start in groups[::step]]
            return [Piece(path, share, _unpacked_bytes(file) // len(shares)) for share in shares]
        with open_text(path, dialect) as text:
            if format_of(path) == "delimited":
                columns.locate(find_header(text, columns)[0], path)
            else:
                next(_read_json_lines(text, path, columns), None)
    return [Piece(path)]


def read_piece(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    with reading(piece.path):
        for table, malformed in _read(piece, columns, dialect):
            yield drop_empty_rows(table), malformed


def read_table(
    path: str, required: Sequence[str], optional: Sequence[str] = (), dialect: Dialect | None = None
) -> pa.Table:
    """Reads the whole of a small file, with every column as strings. Any malformed row is an error."""
    dialect = dialect or Dialect()
    tables = [pa.table({name: pa.array([], pa.string()) for name in required})]
    for table, malformed in read_piece(Piece(path), Columns(required, optional, dialect.columns), dialect):
        if malformed:
            raise InputError(f"{path}: {len(malformed):,} rows do not have the header's columns.")
        tables.append(pa.table({name: as_text(table[name]) for name in table.column_names}))
    return pa.concat_tables(tables, promote_options="default").combine_chunks()


def is_athena(path: str, dialect: Dialect) -> bool:
    """Tells whether a file is written as Athena ships OMOP's vocabularies.

    Those are tab-separated, whatever their name, with quotes as plain text.
    """
    if format_of(path) != "delimited":
        return False
    with reading(path), open_text(path, dialect) as text:
        header = text.readline(1 << 17)
    return "\t" in header and '"' not in header


def drop_empty_rows(table: pa.Table) -> pa.Table:
    empty = pa.repeat(True, len(table))
    for column in table.columns:
        empty = pc.and_(empty, is_blank(column))
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))


def _read(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    if format_of(piece.path) == "parquet":
        yield from _read_parquet(piece, columns)
        return
    with open_text(piece.path, dialect, piece.until_byte) as text:
        if format_of(piece.path) == "delimited":
            yield from read_delimited(text, piece.path, columns, dialect.quoted)
        else:
            yield from _read_json_lines(text, piece.path, columns)


def open_text(path: str, dialect: Dialect, until_byte: int | None = None) -> IO[str]:
    encoding = "utf-8-sig" if codecs.lookup(dialect.encoding).name == "utf-8" else dialect.encoding
    return io.TextIOWrapper(open_input(path, until_byte), encoding=encoding, newline="")


def _open_parquet(path: str) -> pq.ParquetFile:
    system, inner = filesystem(path)
    return pq.ParquetFile(inner, filesystem=system, coerce_int96_timestamp_unit="us", buffer_size=1 << 20)


def _unpacked_bytes(file: pq.ParquetFile) -> int:
    return 1 + sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))


def _read_parquet(piece: Piece, columns: Columns) -> Iterator[Block]:
    file = _open_parquet(piece.path)
    theirs = columns.names_in(file.schema_arrow.names, piece.path)
    rows = min(_BLOCK_ROWS, 1 + _BLOCK_BYTES * file.metadata.num_rows // _unpacked_bytes(file))
    # Spark's INT96 times are instants, though they name no zone.
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    for batch in file.iter_batches(rows, piece.row_groups, list(theirs.values()), use_threads=False):
        table = {
            ours: batch[name].cast(TIME) if name in instants else batch[name] for ours, name in theirs.items()
        }
        yield pa.table(table), []


def _read_json_lines(text: IO[str], path: str, columns: Columns) -> Iterator[Block]:
    first = True
    while lines := text.readlines(BLOCK_CHARACTERS):
        parsed = [(line, json_object(line)) for line in lines if line.strip()]
        rows = [row for _, row in parsed if row is not None]
        if first and parsed and not rows:
            raise InputError(f"{path}: not JSON Lines, which has one whole object on each line.")
        keys = list(dict.fromkeys(key for row in rows for key in row))
        if not (first and rows):
            keys += columns.missing(keys)  # writers leave out null values
        first = first and not rows
        table = {
            ours: pa.array([_json_text(row.get(keys[position])) for row in rows], pa.string())
            for ours, position in columns.locate(keys, path).items()
        }
        yield pa.table(table), [line.strip() for line, row in parsed if row is None]


def json_object(line: str) -> dict[str, Any] | None:
    try:
        value = json.loads(line, parse_int=str, parse_float=lambda number: number.removesuffix(".0"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _json_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
