"""The worklist as a page: one file, with no script and nothing fetched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from noterep.adr.entries import Cell, Entry
from noterep.adr.knowledge import Knowledge
from noterep.adr.marking import DRUG_MARKS, MarkedNote, mark_notes
from noterep.adr.scale import CATEGORIES, QUESTIONS, category_of
from noterep.adr.spans import Span
from noterep.evaluation.report import render

_LONGEST_SHOWN = 50_000  # characters; of a longer note, only what is around its highlights is shown
_CONTEXT = 300
_MOST_NAMES = 50


@dataclass(frozen=True)
class Page:
    name: str
    names: list[str]  # of all the pages
    first: int  # how many pairs the pages before it have
    counts: Counter[str | None]  # of each category or none, on all the pages
    timezone: str


class Stretch(NamedTuple):
    text: str
    opens: list[Cell]  # the answers whose evidence starts here
    is_evidence: bool
    names: str  # "drug", "event" or nothing


def render_page(page: Page, entries: Sequence[Entry], knowledge: Knowledge) -> str:
    cases = mark_notes([(entry.text, entry.row["drug"], entry.row["event"]) for entry in entries], knowledge)
    return render(
        "noterep.adr",
        "worklist.html",
        page=page,
        pairs=[
            (entry.row, entry.cells, stretches(case, entry.cells))
            for entry, case in zip(entries, cases, strict=True)
        ],
        counts={category: page.counts[category] for category in (*reversed(CATEGORIES), None)},
        wordings=QUESTIONS,
        category_of=category_of,
        zone=ZoneInfo(page.timezone),
    )


def stretches(case: MarkedNote, cells: Sequence[Cell]) -> Iterator[Stretch]:
    """Cuts the note wherever a highlight starts or ends, since highlights may overlap."""
    text, evidence = case.text, [(cell.span, cell) for cell in cells if cell.span]
    marks = case.marks if len(text) <= _LONGEST_SHOWN else case.marks[:_MOST_NAMES]
    spans: list[Span] = [*(span for span, _ in evidence), *(mark[:2] for mark in marks)]
    for start, end in pairwise(sorted({0, len(text), *(edge for span in spans for edge in span)})):
        is_evidence = any(span[0] <= start < span[1] for span, _ in evidence)
        signs = next((mark.signs for mark in marks if mark.start <= start < mark.end), None)
        shown = text[start:end]
        if len(text) > _LONGEST_SHOWN and len(shown) > 3 * _CONTEXT and not is_evidence:
            shown = f"{shown[:_CONTEXT]}\n[{len(shown) - 2 * _CONTEXT:,} characters left out]\n{shown[-_CONTEXT:]}"
        opens = [cell for span, cell in evidence if span[0] == start]
        yield Stretch(
            shown, opens, is_evidence, "" if signs is None else "drug" if signs == DRUG_MARKS else "event"
        )
