"""Any supported file as blocks of rows under our column names."""

import codecs
import io
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.columns import Columns
from noterep.ingest.delimited import BLOCK_CHARACTERS, BLOCK_LINES, find_header, read_delimited
from noterep.ingest.files import Partition, format_of, open_input, reading
from noterep.ingest.flaws import Flaw, refuse_flaws
from noterep.ingest.limits import MAX_ROW_BYTES, Allowance, lexicon_allowance, refuse_if_too_long
from noterep.ingest.parquet import divide_parquet, read_parquet
from noterep.ingest.settings import Dialect
from noterep.ingest.values import as_text, is_blank
from noterep.ingest.workbooks import read_workbook

Block = tuple[pa.Table, list[str]]  # rows, and the lines that could not be split into columns


@dataclass(frozen=True)
class Piece:
    """What one task reads: a file, or some row groups of a Parquet file."""

    path: str
    row_groups: tuple[int, ...] | None = None
    least_bytes: int = 0  # what the file itself says that they take before compression
    until_byte: int | None = None  # of a text file, to read it as it was before it grew
    partition: Partition = ()
    from_byte: int = 0  # the start of a line, to read only what the file has gained


def plan_pieces(path: str, columns: Columns, dialect: Dialect, partition: Partition = ()) -> list[Piece]:
    """Checks the file's columns, and divides it where its format allows."""
    columns = replace(columns, partition=dict(partition))
    with reading(path):
        if format_of(path) == "parquet":
            shares = divide_parquet(path, columns)
            return [Piece(path, groups, size, partition=partition) for groups, size in shares]
        if format_of(path) != "workbook":  # which takes as long to check as to read
            with open_text(path, dialect) as text:
                if format_of(path) == "delimited":
                    columns.locate(find_header(text, columns)[0], path)
                else:
                    next(_read_json_lines(text, path, columns), None)
    return [Piece(path, partition=partition)]


def read_piece(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    """Reads a piece as blocks. Its partition gives the columns that the file itself lacks."""
    columns = replace(columns, partition=dict(piece.partition))
    with reading(piece.path):
        constants = {
            name: pa.scalar(value, pa.string()) for name, value in columns.constants(piece.path).items()
        }
        for table, malformed in _read(piece, columns, dialect):
            table = drop_empty_rows(table)
            for name in [name for name in constants if name not in table.column_names]:
                table = table.append_column(name, pa.repeat(constants[name], len(table)))
            yield table, malformed


def within(allowance: Allowance, blocks: Iterable[Block], path: str) -> Iterator[Block]:
    """Passes blocks on, until they are more than an input that is held whole may be."""
    for table, malformed in blocks:
        allowance.spend(path, len(table) + len(malformed), table.nbytes + sum(map(len, malformed)))
        yield table, malformed


def sound_tables(blocks: Iterable[Block], path: str) -> Iterator[pa.Table]:
    """Gives the rows of an input that has no quarantine, as strings. Any bad row is an error."""
    for table, malformed in blocks:
        if malformed:
            raise InputError(f"{path}: {len(malformed):,} rows do not have the header's columns.")
        refuse_flaws(table, path)
        yield pa.table({name: as_text(table[name]) for name in table.column_names})


def read_table(
    path: str, required: Sequence[str], optional: Sequence[str] = (), dialect: Dialect | None = None
) -> pa.Table:
    """Reads the whole of a small file, with every column as strings. Any malformed row is an error."""
    dialect = dialect or Dialect()
    blocks = read_piece(Piece(path), Columns(required, optional, dialect.columns), dialect)
    tables = [pa.table({name: pa.array([], pa.string()) for name in required})]
    tables += sound_tables(within(lexicon_allowance(), blocks, path), path)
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
        yield from ((table, []) for table in read_parquet(piece.path, piece.row_groups, columns))
    elif format_of(piece.path) == "workbook":
        yield from ((table, []) for table in read_workbook(piece.path, columns))
    elif piece.from_byte:
        try:
            yield from _read_gained(piece, columns, dialect)
        except InputError:  # from the file's start, the error has its line's true number
            deque(_read(replace(piece, from_byte=0), columns, dialect), maxlen=0)
            raise
    else:
        with open_text(piece.path, dialect, piece.until_byte) as text:
            if format_of(piece.path) == "delimited":
                yield from read_delimited(text, piece.path, columns, dialect)
            else:
                yield from _read_json_lines(text, piece.path, columns)


def _read_gained(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    stream = open_input(piece.path, piece.until_byte, piece.from_byte)
    with io.TextIOWrapper(stream, encoding=_inner_encoding(piece.path, dialect), newline="") as gained:
        if format_of(piece.path) == "delimited":
            with open_text(piece.path, dialect) as text:
                yield from read_delimited(text, piece.path, columns, dialect, gained)
        else:
            yield from _read_json_lines(gained, piece.path, columns, first=False)


def _inner_encoding(path: str, dialect: Dialect) -> str:
    """Names the encoding of a file's text past its start, where no mark tells the order of bytes."""
    name = codecs.lookup(dialect.encoding).name
    if name not in ("utf-16", "utf-32"):
        return name.removesuffix("-sig")
    with open_input(path) as stream:
        return f"{name}-le" if stream.read(2) == codecs.BOM_LE else f"{name}-be"


def ends_a_line(path: str, dialect: Dialect, size: int) -> bool:
    """Tells whether a file's first bytes stop just before or after a line break."""
    with reading(path):
        breaks = [each.encode(_inner_encoding(path, dialect)) for each in "\r\n"]
        width = len(breaks[0])
        with open_input(path, size + width, max(size - width, 0)) as stream:
            return size % width == 0 and (stream.read(width) in breaks or stream.read(width) in breaks)


def open_text(path: str, dialect: Dialect, until_byte: int | None = None) -> IO[str]:
    encoding = "utf-8-sig" if codecs.lookup(dialect.encoding).name == "utf-8" else dialect.encoding
    return io.TextIOWrapper(open_input(path, until_byte), encoding=encoding, newline="")


def line_blocks(text: IO[str], path: str) -> Iterator[list[str]]:
    """Reads the lines that are not blank, in blocks of bounded size. Too long a line is refused."""
    lines, size = list[str](), 0
    while line := text.readline(MAX_ROW_BYTES + 1):
        if line.isspace():
            continue
        lines.append(line)
        if (size := size + len(line)) >= BLOCK_CHARACTERS or len(lines) == BLOCK_LINES:
            refuse_if_too_long(path, "a line", len(line))
            yield lines
            lines, size = [], 0
    if lines:
        yield lines


def _read_json_lines(text: IO[str], path: str, columns: Columns, *, first: bool = True) -> Iterator[Block]:
    for lines in line_blocks(text, path):
        parsed = [(line, json_object(line)) for line in lines]
        rows = [row for _, row in parsed if row is not None]
        if first and not rows:
            raise InputError(f"{path}: not JSON Lines, which has one whole object on each line.")
        keys = list(dict.fromkeys(key for row in rows for key in row))
        if not first:
            keys += columns.missing(keys)  # writers leave out null values
        first = False
        table = {
            ours: _as_strings([_json_text(row.get(keys[position])) for row in rows])
            for ours, position in columns.locate(keys, path).items()
        }
        yield pa.table(table), [line.strip() for line, row in parsed if row is None]


def json_object(line: str) -> dict[str, Any] | None:
    try:
        value = json.loads(line, parse_int=str, parse_float=lambda number: number.removesuffix(".0"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _as_strings(cells: list[str | None]) -> pa.Array:
    """Makes a column of cells, and marks those with a lone surrogate, which JSON can spell and UTF-8 cannot."""
    try:
        return pa.array(cells, pa.string())
    except UnicodeEncodeError:
        spelled = [cell and cell.encode(errors="backslashreplace").decode() for cell in cells]
        pairs = zip(cells, spelled, strict=True)
        return pa.array([old if old == new else Flaw.HALF_A_CHARACTER.marked(str(new)) for old, new in pairs])


def _json_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
