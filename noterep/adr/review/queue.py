"""The queue: the cases that match a search and its filters, best first."""

from datetime import date, datetime, time
from functools import reduce
from operator import and_
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from noterep.adr.overlay import STATUSES, Row, notes_by_case
from noterep.adr.review.desk import Published
from noterep.adr.review.views import SENTENCE, marks_of
from noterep.core.arrays import TIME, mask

MOST_ROWS = 5000
_CHOSEN = ("drug", "drug_class", "event", "status")
_SEARCHED = (
    "patient_id",
    "case_id",
    "note_id",
    "drug",
    "drug_class",
    "event",
    "sentence",
    "reviewer",
    "comment",
)
_SHOWN = (
    *("case_id", "patient_id", "drug", "event", "total", "category", "past", "linked", "added"),
    *("found", "status", "reopened_from", "decision_id", "reviewer"),
)


class Query(BaseModel):
    search: str = Field("", max_length=200)
    drug: str = ""
    drug_class: str = ""
    event: str = ""
    status: Literal["", "new", "confirmed", "dismissed", "duplicate"] = "new"
    since: date | None = None  # of a case's first day
    until: date | None = None
    limit: int = Field(50, ge=1, le=MOST_ROWS)


def queue(published: Published, query: Query) -> Row:
    """Gives the first matching cases, and for each filter how many cases each of its choices would leave."""
    cases = published.book.cases
    found = _searched(cases, query.search) & _dated(published, query)
    chosen = {name: mask(pc.equal(cases[name], value)) for name in _CHOSEN if (value := getattr(query, name))}

    def matching(but: str = "") -> np.ndarray:
        return reduce(and_, (rows for name, rows in chosen.items() if name != but), found)

    matches = np.flatnonzero(matching())
    shown = cases.take(matches[: query.limit])
    notes = notes_by_case(published.book.notes, shown["case_id"])
    return {
        "rows": [_line(published, case, notes[case["case_id"]]) for case in shown.to_pylist()],
        "matches": len(matches),
        "most_rows": MOST_ROWS,
        "choices": {name: _counted(cases[name].filter(matching(but=name))) for name in _CHOSEN},
        "totals": list((dict.fromkeys(STATUSES, 0) | dict(_counted(cases["status"]))).items()),
    }


def _searched(cases: pa.Table, search: str) -> np.ndarray:
    """Tells which cases have every word, each in any of the searched columns."""
    found = np.ones(len(cases), bool)
    if words := set(pc.utf8_lower(search).as_py().split()):
        columns = (cases[name] for name in _SEARCHED)
        texts = pc.utf8_lower(pc.binary_join_element_wise(*columns, " ", null_handling="replace"))
        for word in words:
            found[found] = mask(pc.match_substring(texts.filter(found), word))
    return found


def _dated(published: Published, query: Query) -> np.ndarray:
    times = published.book.cases["first_time"]
    within = np.ones(len(times), bool)
    for day, clock, test in (
        (query.since, time.min, pc.greater_equal),
        (query.until, time.max, pc.less_equal),
    ):
        if day:
            within &= mask(test(times, pa.scalar(datetime.combine(day, clock, published.zone), TIME)))
    return within


def _counted(values: pa.ChunkedArray) -> list[tuple[str, int]]:
    counts = pc.value_counts(values.drop_null())
    return sorted(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True))


def _line(published: Published, case: Row, notes: list[Row]) -> Row:
    # The note's own row has the sentence with its line breaks, which the offsets count.
    quoted = next((note for note in notes if note["note_id"] == case["note_id"] and note["sentence"]), None)
    return {name: case[name] for name in _SHOWN} | {
        "first_time": published.local(case["first_time"]),
        "sentence": (quoted or case)["sentence"] or "",
        "marks": _names_in_sentence(quoted) if quoted else [],
        "note_ids": [note["note_id"] for note in notes],
    }


def _names_in_sentence(note: Row) -> list[Row]:
    start, end = note["start"], note["end"]
    return [
        mark | {"start": mark["start"] - start, "end": mark["end"] - start}
        for mark in marks_of(note)
        if mark["kind"] != SENTENCE and start <= mark["start"] and mark["end"] <= end
    ]
