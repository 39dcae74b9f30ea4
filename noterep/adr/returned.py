"""The rows of the source `answers` that could not be used, and that are still for their reviewers to mend."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.compute as pc

from noterep.adr.answer_file import Row
from noterep.adr.decisions import CaseBook
from noterep.adr.tables import ANSWERS, ANSWERS_READ
from noterep.core.hashing import fingerprint
from noterep.core.spreadsheets import guarded, unguarded_text, write_csv
from noterep.ingest.records import QUARANTINE
from noterep.ingest.versions import OUTRANKED
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN

KEPT_FOR = timedelta(days=30)
_NAMING = ("patient_id", "case_id", "note_id", "drug", "event")
_UNSHOWN = ("stamp", "suggested", "on_record")


def marks_of_reading(files: Iterable[str]) -> list[Row]:
    """Makes the rows of `ANSWERS_READ` which say that these files were read, so that their earlier faults are void."""
    return [{"place": fingerprint(file), "cells": ""} for file in files]


def read_returned(book: CaseBook) -> list[Row]:
    """Reads the rows that were rejected when their file was last read, with their `cells` and any `case_id`.

    A row drops out once its case or question is decided some other way, or after `KEPT_FOR`.
    """
    warehouse = book.warehouse
    where = (pc.field("source") == "answers") & (pc.field("reason") != OUTRANKED)
    rows = warehouse.read(QUARANTINE, ["file", "reason", "patient_id", "row", RUN], where).to_pylist()
    if not rows:
        return []
    times = dict(zip(*warehouse.runs().select(["run", "finished"]).to_pydict().values(), strict=True))
    last_read, last_answered = (
        _last_runs(warehouse, ANSWERS_READ, "place"),
        _last_runs(warehouse, ANSWERS, "note_id", "question"),
    )
    decided = dict(zip(*book.cases.select(["case_id", "decided_at"]).to_pydict().values(), strict=True))
    ids = {case_id.casefold(): case_id for case_id in decided}
    for row in rows:
        row["cells"] = _cells(row["row"])
        row["case_id"] = ids.get(row["cells"].get("case_id", "").casefold())

    def is_open(row: Row) -> bool:
        cells, time = row["cells"], times[row[RUN]]
        question = cells.get("question", "").lower().strip("q ")
        return (
            time > datetime.now(UTC) - KEPT_FOR
            and last_read.get((fingerprint(row["file"]),), 0) <= row[RUN]
            and last_answered.get((cells.get("note_id", ""), question), 0) <= row[RUN]
            and (decided.get(row["case_id"]) or time) <= time
        )

    return sorted(filter(is_open, rows), key=lambda row: row["file"])


def write_returned(path: Path, rows: list[Row]) -> None:
    """Writes each row's file and reason, what it is about, and in one cell all else that it says."""

    def line(row: Row) -> list[str]:
        cells = row["cells"] | ({"patient_id": row["patient_id"]} if row["patient_id"] else {})
        rest = "; ".join(
            f"{name}: {cell}" for name, cell in cells.items() if name not in (*_NAMING, *_UNSHOWN)
        )
        return [
            guarded(text)
            for text in (row["file"], row["reason"], *(cells.get(name, "") for name in _NAMING), rest)
        ]

    write_csv(path, ["file", "reason", *_NAMING, "cells"], map(line, rows))


def _cells(row: str | None) -> dict[str, str]:
    """Reads the filled cells of a quarantined row, which may be a line that had no columns, or blanked by erasure."""
    try:
        return {name: unguarded_text(cell.strip()) for name, cell in json.loads(row or "{}").items() if cell}
    except (ValueError, AttributeError):
        return {"line": str(row)}


def _last_runs(warehouse: Warehouse, table: str, *keys: str) -> dict[tuple[str, ...], int]:
    rows = warehouse.read(table, [*keys, RUN]).sort_by(RUN).to_pylist()
    return {tuple(str(row[key]) for key in keys): row[RUN] for row in rows}
