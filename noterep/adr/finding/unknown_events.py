"""Finds the events that the lexicon lacks, and names them by their own words."""

import re

from noterep.adr.finding.grammar import GRAMMAR, WORD, data, patterns
from noterep.adr.finding.named import CLINICAL, GUESSED, VAGUE, Named
from noterep.adr.finding.sightings import Sightings
from noterep.adr.settings import LONGEST_NAME, plain_name

_FRAMES = patterns("unknown_events")
_OPENS_CLAUSE, _AFFECTS, _MADE_FEEL, _INTOLERANT = map(
    GRAMMAR.characters, ("COMMA COLON DASH SYMBOL", "AFFECTS", "MADE_FEEL", "INTOLERANT")
)
_NO_PART_OF_A_NAME = "".join(GRAMMAR.characters("DETERMINER DEGREE QUOTE"))
_CLINICAL, _NOT_CLINICAL = (
    re.compile("|".join(data("events")[key].replace("-", r"\w+").split()))
    for key in ("clinical", "not_clinical")
)
_PROPER_NAME = re.compile(r"\b[A-Z][a-z]")


def unknown_event(seen: Sightings, text: str, before: str, first: int, stop: int) -> Named | None:
    """Takes the noun phrase of the items first:stop for an event, if it sounds like one or stands where one would.

    `before` is the sentence's outline up to the phrase.
    """
    phrase = seen.string[first:stop]
    if WORD not in phrase:
        return None
    opening = first
    first, stop = (
        stop - len(phrase.lstrip(_NO_PART_OF_A_NAME)),
        first + len(phrase.rstrip(_NO_PART_OF_A_NAME)),
    )
    words = text[slice(*seen.items.span(first, stop))]
    head = words.lower().replace("-", " ").split()[-1]
    if _FRAMES["trouble"].search(phrase) or (_CLINICAL.fullmatch(head) and not _NOT_CLINICAL.fullmatch(head)):
        basis = CLINICAL
    elif _is_framed(before, seen.string, stop) and not (before and _PROPER_NAME.search(words)):
        basis = GUESSED
    else:
        return None
    if len(words) > LONGEST_NAME or seen.items.is_negated(first):
        return None
    start, end = seen.items.span(opening - 1 if before[-1:] in _AFFECTS else first, stop)
    name = "feeling " * (basis == GUESSED and before[-1:] in _MADE_FEEL) + plain_name(text[start:end])
    return Named(name, (start, end), int(seen.items.sentence[first]), basis=basis)


def vague_event(seen: Sightings, text: str, item: int) -> Named | None:
    """Makes an event of a word of harm, such as "side effects" or "did not tolerate", unless it is denied."""
    if seen.string[item] not in _INTOLERANT and seen.items.is_negated(item):
        return None
    start, end = seen.items.span(item, item + 1)
    words, names = text[start:end].lower(), data("events")["vague"]
    name = next((name for name in names if any(stem in words for stem in names[name])), "adverse reaction")
    return Named(name, (start, end), int(seen.items.sentence[item]), basis=VAGUE)


def _is_framed(before: str, string: str, stop: int) -> bool:
    """Tells whether the words before a phrase, or those from `stop` on, call for an event."""
    opens_clause = not before or before[-1] in _OPENS_CLAUSE
    return bool(
        _FRAMES["before"].search(before)
        or (opens_clause and _FRAMES["after_a_clause_start"].match(string, stop))
        or (not before and _FRAMES["after_a_sentence_start"].match(string, stop))
    )
