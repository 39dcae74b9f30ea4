"""The worklist as a sheet in the format of the source `answers`, with the column `answer` left to the reviewer."""

import csv
import re
from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.entries import MODEL, Entry
from noterep.adr.scale import QUESTIONS

HEADER = (
    *("patient_id", "note_id", "drug", "event", "question", "asks", "answer"),
    *("suggested", "confidence", "on_record", "evidence", "start", "end"),
)
# What a spreadsheet would run as a formula, or save again as another number or a date.
_FORMULA = re.compile(r"\s*[=+\-@'＝＋－＠]|[\t\r\n]")  # noqa: RUF001
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(rf"(?![1-9]\d{{0,10}}$)(?=.*\d)([\d\s.,/:%$()eE+-]|{_MONTH}|[ap]m)+$|true$|false$", re.I)
_CELL_CHARACTERS = 32_000  # Excel's limit


def write_sheet(file: IO[str], entries: Iterable[Entry]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # so that no reader splits a cell at a semicolon
    writer.writerow(HEADER)
    for entry in entries:
        pair = [entry.row[name] for name in ("patient_id", "note_id", "drug", "event")]
        for cell in entry.cells:
            is_guess = cell.source == MODEL
            span = cell.span if len(cell.quote) <= _CELL_CHARACTERS else None
            row = [
                *pair,
                cell.question,
                QUESTIONS[cell.question].about(*pair[2:]),
                "",
                cell.answer if is_guess else "",
                round(cell.confidence or 0, 2) if is_guess else "",
                cell.answer if cell.source and not is_guess else "",
                *((cell.quote, *span) if span else ("", "", "")),
            ]
            writer.writerow(guarded(value) if isinstance(value, str) else value for value in row)


def guarded(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula, or change when it saves."""
    return f"'{text}" if _FORMULA.match(text) or _VALUE.match(text[:64]) else text


def unguarded(cells: pa.Array) -> pa.Array:
    """Removes the apostrophes that `guarded` added."""
    return pc.replace_substring_regex(cells, r"(?s)^'(.)", r"\1")
