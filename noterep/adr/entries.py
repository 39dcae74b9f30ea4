"""A row of the worklist with its note, as the page and the sheet show it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from noterep.adr.scale import QUESTIONS
from noterep.adr.spans import Span
from noterep.adr.tables import ANSWER_PARTS

RULES, MODEL, REVIEWER, CONFIG = "rules", "model", "reviewer", "config"  # who gave an answer


class Cell(NamedTuple):
    question: int
    answer: str
    span: Span | None
    quote: str
    confidence: float | None
    source: str | None


@dataclass(frozen=True)
class Entry:
    row: dict[str, Any]
    text: str

    @property
    def cells(self) -> list[Cell]:
        cells = []
        for number in QUESTIONS:
            answer, start, end, confidence, source = (self.row[f"q{number}{part}"] for part in ANSWER_PARTS)
            span = None if start is None else (start, end)
            quote = " ".join(self.text[start:end].split()) if span else ""
            cells.append(Cell(number, answer, span, quote, confidence, source))
        return cells
