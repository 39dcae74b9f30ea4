"""Keeps text as text in a CSV file that a spreadsheet will open."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

# What a spreadsheet would run as a formula, or save again as another number or a date.
_FORMULA = re.compile(r"\s*[=+\-@'＝＋－＠]|[\t\r\n]")  # noqa: RUF001
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(rf"(?![1-9]\d{{0,10}}$)(?=.*\d)([\d\s.,/:%$()eE+-]|{_MONTH}|[ap]m)+$|true$|false$", re.I)


def guarded(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula, or change when it saves."""
    return f"'{text}" if _FORMULA.match(text) or _VALUE.match(text[:64]) else text


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Writes a table for a spreadsheet to open. Any text from users or notes must be `guarded` already."""
    # Excel takes a file without a byte-order mark for Windows-1252, and may split a bare cell at a semicolon.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *rows])


def unguarded_text(cell: str) -> str:
    """Does to one cell what `unguarded` does to a column."""
    return cell.removeprefix("'") or cell


def unguarded(cells: pa.Array) -> pa.Array:
    """Removes the apostrophes that `guarded` added."""
    return pc.replace_substring_regex(cells, r"(?s)^'(.)", r"\1")
