"""Stretches of a note, in code points with the end exclusive."""

import re
from collections.abc import Iterable

Span = tuple[int, int]


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def trimmed(text: str, span: Span) -> Span:
    """Shrinks a span to leave out the white space at its ends, unless that is all that it has."""
    words = text[span[0] : span[1]]
    start = span[1] - len(words.lstrip())
    return (start, start + len(words.strip())) if words.strip() else span


def locate(text: str, quote: str, near: int = 0) -> Span | None:
    """Finds a quotation in a text, whatever became of its white space and case.

    Of several places, it gives the nearest to `near`.
    """
    pattern = r"\s+".join(map(re.escape, quote.split()))
    places = (found.span() for found in re.finditer(pattern, text, re.IGNORECASE))
    return min(places, key=lambda span: abs(span[0] - near), default=None)
