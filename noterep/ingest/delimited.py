"""CSV and TSV as people save them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from noterep.core.errors import InputError
from noterep.ingest.columns import TITLE_LINES, Columns
from noterep.ingest.quoting import RowCutter
from noterep.ingest.settings import Dialect

BLOCK_CHARACTERS, BLOCK_LINES = 16 << 20, 250_000
_PIECE = 1 << 16
_MOST_MALFORMED_LINES = 200_000  # in one block


def find_header(text: IO[str], columns: Columns) -> tuple[list[str], str, int]:
    """Finds the header below any title, and gives it with its separator and its line number.

    If no line has all the columns, it gives the nearest miss.
    """
    nearest: tuple[list[str], str, int] = ([], ",", 0)
    for number in range(1, TITLE_LINES + 1):
        line = text.readline(1 << 17).rstrip("\r\n")
        for separator in ",\t;|":
            with suppress(csv.Error):
                header = next(csv.reader([line], delimiter=separator))
                if len(columns.missing(header)) < len(columns.missing(nearest[0])):
                    nearest = (header, separator, number)
        if not columns.missing(nearest[0]):
            break
    return nearest


def read_delimited(
    text: IO[str], path: str, columns: Columns, dialect: Dialect, rows: IO[str] | None = None
) -> Iterator[tuple[pa.Table, list[str]]]:
    """Reads a file as blocks of rows, each with the lines that have too few or too many fields.

    `rows` are a later stretch of the file, to be read in place of all that follows its header.
    """
    header, separator, line = find_header(text, columns)
    positions = columns.locate(header, path)
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    cutter = RowCutter(path, dialect, separator, len(header), padded, line + 1)
    for block in cutter.whole_rows(_chunks(rows or text)):
        table, malformed = _parse(block, len(header), separator, dialect.quoted)
        if len(malformed) > _MOST_MALFORMED_LINES:
            raise InputError(f"{path}: hundreds of thousands of its lines do not have the header's columns.")
        table = table.select(list(positions.values())).rename_columns(list(positions))
        # Files that were joined end to end repeat their header.
        repeats = [
            pc.equal(table[name], header[positions[name]].lstrip(" " * padded))
            for name in list(positions)[:2]
        ]
        is_header = pc.and_(repeats[0], repeats[-1])
        yield table.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else table, malformed


def _chunks(text: IO[str]) -> Iterator[bytes]:
    """Reads the text in chunks of bounded size and lines, since a short row takes far more room than its bytes."""
    pieces = iter(
        lambda: text.read(min(_PIECE, BLOCK_CHARACTERS)).encode(), b""
    )  # small ones are decoded within the processor's cache
    while chunk := b"".join(islice(pieces, -(-BLOCK_CHARACTERS // _PIECE))):
        line_ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n" if b"\n" in chunk else "\r"))
        for start, end in pairwise([0, *line_ends[BLOCK_LINES::BLOCK_LINES], len(chunk)]):
            yield chunk[start:end]


def _parse(block: bytes, width: int, separator: str, quoted: bool) -> tuple[pa.Table, list[str]]:
    malformed = []

    def set_aside(row: Any) -> str:
        if row.text.replace(separator, "").strip():
            malformed.append(row.text)
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, malformed
