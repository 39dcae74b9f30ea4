"""A drug or an event at a place in a text."""

from typing import NamedTuple

from noterep.adr.finding.sightings import Sightings
from noterep.adr.spans import Span

# How an event came to be one.
TERM, CLINICAL, GUESSED, VAGUE = "term", "clinical", "guessed", "vague"


class Named(NamedTuple):
    """A drug or an event in a text. `term` is its number among the sightings, or -1 if the lexicon lacks it."""

    name: str
    span: Span
    sentence: int
    term: int = -1
    basis: str = TERM


def named(sightings: Sightings, term: int) -> Named:
    span = int(sightings.start[term]), int(sightings.end[term])
    return Named(sightings.name[term], span, int(sightings.sentence[term]), term)
