"""CSV and TSV as people save them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numba import njit

from noterep.core.errors import InputError
from noterep.ingest.columns import Columns

BLOCK_CHARACTERS = 16 << 20
MAX_ROW_BYTES = 64 << 20
_TITLE_LINES = 50
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '


def find_header(text: IO[str], columns: Columns) -> tuple[list[str], str, int]:
    """Finds the header below any title, and gives it with its separator and its line number.

    If no line has all the columns, it gives the nearest miss.
    """
    nearest: tuple[list[str], str, int] = ([], ",", 0)
    for number in range(1, _TITLE_LINES + 1):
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
    text: IO[str], path: str, columns: Columns, quoted: bool
) -> Iterator[tuple[pa.Table, list[str]]]:
    """Reads a file as blocks of rows, each with the lines that have too few or too many fields."""
    header, separator, line = find_header(text, columns)
    positions = columns.locate(header, path)
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    for block in _complete_rows(text, path, separator, quoted, padded, line + 1):
        table, malformed = _parse(block, len(header), separator, quoted)
        table = table.select(list(positions.values())).rename_columns(list(positions))
        # Files that were joined end to end repeat their header.
        repeats = [
            pc.equal(table[name], header[positions[name]].lstrip(" " * padded))
            for name in columns.required[:2]
        ]
        is_header = pc.and_(repeats[0], repeats[-1])
        yield table.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else table, malformed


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


def _complete_rows(
    text: IO[str], path: str, separator: str, quoted: bool, padded: bool, line: int
) -> Iterator[bytes]:
    """Cuts the text between rows, and refuses broken quoting: Arrow would join two patients' notes."""
    pending = b""
    more = True
    while more:
        fresh = text.read(BLOCK_CHARACTERS).encode()
        more = bool(fresh)
        pending += fresh or b"\n"
        data = np.frombuffer(pending, np.uint8)
        padding = np.zeros(len(data) * padded, bool)
        end, broken = _end_of_last_row(data, ord(separator), quoted, padding)
        line += pending.count(b"\n", 0, end)
        if broken or (end < len(pending) and not more):
            raise InputError(
                f"{path}: the row at line {line} has a quote that is not closed, or not doubled inside a field. "
                "If quotes in this file are plain text, set `quoted: false`."
            )
        if len(pending) - end > MAX_ROW_BYTES:
            raise InputError(f"{path}: the row at line {line} is longer than {MAX_ROW_BYTES >> 20} MB.")
        if end:
            yield data[:end][~padding[:end]].tobytes() if padded else pending[:end]
            pending = pending[end:]


@njit(cache=True, nogil=True)
def _end_of_last_row(data: np.ndarray, separator: int, quoted: bool, padding: np.ndarray) -> tuple[int, bool]:
    """Finds where the last whole row ends, and tells whether the next one has text after a closing quote.

    It also marks the spaces that start fields in `padding`, unless that is empty.
    """
    end = 0
    at_field_start, in_quotes, closed = True, False, False
    for position, byte in enumerate(data):
        if in_quotes:
            in_quotes, closed = byte != _QUOTE, byte == _QUOTE
        elif byte == _QUOTE and quoted and (at_field_start or (closed and data[position - 1] == _QUOTE)):
            in_quotes, at_field_start = True, False
        elif byte == _LF or byte == _CR:  # noqa: SIM109 (a tuple is slower in numba)
            end, at_field_start, closed = position + 1, True, False
        elif byte == separator:
            at_field_start, closed = True, False
        elif at_field_start and byte == _SPACE and len(padding):
            padding[position] = True
        elif closed and byte != _SPACE:
            return end, True
        else:
            at_field_start = False
    return end, False
