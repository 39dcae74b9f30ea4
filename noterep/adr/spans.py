"""Stretches of a note, in code points with the end exclusive."""

import re
from collections.abc import Iterable

Span = tuple[int, int]

_LEAD_IN = re.compile(r"(?:\W{,4}\d{1,2}[.)](?!\d)|[^:.,;]{1,30}:){,3}")  # a list's number, or a heading


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def trimmed(text: str, span: Span) -> Span:
    """Shrinks a span to leave out the white space at its ends, unless that is all that it has."""
    words = text[span[0] : span[1]]
    start = span[1] - len(words.lstrip())
    return (start, start + len(words.strip())) if words.strip() else span


def wording_of(sentence: str | None, start: int | None, name_starts: Iterable[int | None]) -> str:
    """Gives a sentence less what changes when it is copied into another note: case, punctuation, number and heading.

    `start` is its place in its note, and `name_starts` are those of the drug and the event, which are never a heading.
    """
    if not sentence:
        return ""
    first = min((each - (start or 0) for each in name_starts if each is not None), default=0)
    lead_in = _LEAD_IN.match(sentence, 0, max(first, 0))
    return "".join(filter(str.isalnum, sentence[lead_in.end() if lead_in else 0 :].casefold()))


def locate(text: str, quote: str, near: int = 0) -> Span | None:
    """Finds a quotation in a text, whatever became of its white space and case.

    Of several places, it gives the nearest to `near`.
    """
    pattern = r"\s+".join(map(re.escape, quote.split()))
    places = (found.span() for found in re.finditer(pattern, text, re.IGNORECASE))
    return min(places, key=lambda span: abs(span[0] - near), default=None)
