"""The worklist as a sheet in the format of the source `answers`, with the column `answer` left to the reviewer."""

import csv
from collections.abc import Iterable
from typing import IO

from noterep.adr.entries import MODEL, RULES, Entry
from noterep.adr.scale import QUESTIONS
from noterep.core.spreadsheets import guarded

HEADER = (
    *("patient_id", "note_id", "drug", "event", "question", "asks", "answer"),
    *("suggested", "confidence", "on_record", "evidence", "start", "end"),
)
_CELL_CHARACTERS = 32_000  # Excel's limit


def write_sheet(file: IO[str], entries: Iterable[Entry]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # so that no reader splits a cell at a semicolon
    writer.writerow(HEADER)
    for entry in entries:
        pair = [entry.row[name] for name in ("patient_id", "note_id", "drug", "event")]
        for cell in entry.cells:
            is_guess = cell.source in (MODEL, RULES)
            span = cell.span if len(cell.quote) <= _CELL_CHARACTERS else None
            row = [
                *pair,
                cell.question,
                QUESTIONS[cell.question].about(*pair[2:]),
                "",
                cell.answer if is_guess else "",
                round(cell.confidence or 0, 2) if cell.source == MODEL else "",
                cell.answer if cell.source and not is_guess else "",
                *((cell.quote, *span) if span else ("", "", "")),
            ]
            writer.writerow(guarded(value) if isinstance(value, str) else value for value in row)
