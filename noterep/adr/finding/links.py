"""Links a drug and an event within one sentence, by how the sentence is worded."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from noterep.adr.finding.grammar import GRAMMAR, D, E, data, patterns
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.sentences import CLINICAL, GUESSED, TERM, VAGUE, Group, Named, Sentence
from noterep.adr.finding.sightings import Sightings

_PATTERNS = data("patterns")
_LINKS = [(link["weight"], GRAMMAR.compile(link["patterns"])) for link in _PATTERNS["links"].values()]
_NEVER = GRAMMAR.compile([pattern for own in _PATTERNS["never"].values() for pattern in own])
_INDICATION, _DOUBT, _VAGUE = (
    GRAMMAR.compile(_PATTERNS[name]) for name in ("indications", "doubts", "vague")
)
_HINTS = patterns("hints")
_ALLERGY = min(
    GRAMMAR.characters("ALLERGY")
)  # opens the outline for a drug that the annotator calls an allergy
_SELDOM = frozenset(data("events")["seldom"].split())
_EMPTY = frozenset(data("events")["empty"])
_WEIGHTS = _PATTERNS["weights"]
_BY_BASIS = {TERM: 0, CLINICAL: _WEIGHTS["clinical"], GUESSED: _WEIGHTS["guessed"], VAGUE: _WEIGHTS["vague"]}

BLAMED, ACTED_ON = _LINKS[0][0], _LINKS[1][0]
_MOST_APART = 6  # lists, between a drug and an event
_MOST_MEMBERS = 10  # of a list


class Link(NamedTuple):
    """A drug and an event, with the log odds that it is a reaction. Those of an indication are minus infinity."""

    score: float
    drug: Named
    event: Named
    sentence: int  # the one to quote
    past: bool = False
    is_stated: bool = False  # the text itself blames the drug
    is_inferred: bool = False  # no sentence connects the two


class Wording(NamedTuple):
    """What a sentence's outline says of one list of drugs and one of events."""

    weight: float
    is_stated: bool = False
    past: bool = False
    is_report: bool = False  # where "children" are no relatives


def worth_reading(sightings: Sightings) -> np.ndarray:
    """Chooses the sentences that may link a drug and an event."""
    having = sightings.items.having
    has_drug = having("DRUG")
    follows_drug = np.append(False, has_drug[:-1])[: len(has_drug)]
    follows_drug[1:] |= follows_drug[:-1].copy()
    may_refer = having("THAT_DRUG") | having("PRONOUN") & having("CAUSE MADE STOP RESTART INTOLERANT")
    may_have_event = having(
        "EVENT INDUCED DUE_TO CAUSE MADE HARM INTOLERANT ONSET ASSOCIATED REPORTING from ALLERGY AFTER WHILE"
    )
    return np.flatnonzero((has_drug | follows_drug & may_refer) & may_have_event)


def links_in(sentence: Sentence, sightings: Sightings, known: KnownReactions) -> Iterator[Link]:
    """Yields a link for each drug and event that the sentence's wording connects."""
    groups = sentence.groups
    for number, drugs in enumerate(groups):
        if not drugs.is_drug:
            continue
        opening = _ALLERGY if sightings.allergy[drugs.members[0].term] else ""
        for events in groups[max(number - _MOST_APART, 0) : number + _MOST_APART + 1]:
            if events.is_drug or (drugs.refers_back and events.refers_back):
                continue
            outline = list(sentence.outline)
            outline[drugs.place], outline[events.place] = D, E
            if wording := _read(opening + "".join(outline), events.members[0].basis == VAGUE):
                yield from _of_members(wording, drugs, events, sentence, sightings, known)


def is_seldom_a_reaction(event: str) -> bool:
    return not _SELDOM.isdisjoint(event.split())


@lru_cache(1 << 12)
def _read(outline: str, is_vague: bool) -> Wording | None:
    if is_vague:
        weight = ACTED_ON if _VAGUE.search(outline) else None
    else:
        weight = next((weight for weight, link in _LINKS if link.search(outline)), None)
    if weight != BLAMED and _INDICATION.search(outline):
        return Wording(-np.inf)
    if weight is None or _NEVER.search(outline):
        return None
    is_stated = weight >= ACTED_ON
    hints = {name for name, hint in _HINTS.items() if hint.search(outline)}
    if weight != BLAMED and _DOUBT.search(outline):
        hints.add("doubt")
    weight += sum(_WEIGHTS[name] for name in hints if not (is_stated and name == "report"))
    return Wording(weight, is_stated, "past" in hints, "report" in hints)


def _of_members(
    wording: Wording,
    drugs: Group,
    events: Group,
    sentence: Sentence,
    sightings: Sightings,
    known: KnownReactions,
) -> Iterator[Link]:
    weight = wording.weight + _WEIGHTS["refers_back"] * (drugs.refers_back or events.refers_back)
    has_rival = sum(len(group.members) for group in sentence.groups if not group.is_drug) > 1
    nearest_first = events.members[:: 1 if drugs.place < events.place else -1]
    for rank, event in enumerate(nearest_first[:_MOST_MEMBERS]):
        if event.term >= 0 and (
            sightings.negated[event.term] or (sightings.family[event.term] and not wording.is_report)
        ):
            continue
        is_old = event.term >= 0 and sightings.historical[event.term]
        for drug in drugs.members[:: -1 if drugs.place < events.place else 1][:_MOST_MEMBERS]:
            score = weight + (_WEIGHTS["empty"] if event.name in _EMPTY else _BY_BASIS[event.basis])
            if not wording.is_stated and known.treats(drug.name, event.name):
                score += _WEIGHTS["treats"]
            elif fact := known(drug.name, event.name):
                score += _WEIGHTS["specific" if fact.specific else "known"]
            elif known.is_telling(event.name):
                score += _WEIGHTS["telling"]
            elif is_seldom_a_reaction(event.name):
                score += _WEIGHTS["seldom"] + _WEIGHTS["seldom_in_a_list"] * (rank > 0)
                score += _WEIGHTS["seldom_beside_another"] * (has_rival and not wording.is_stated)
            elif rank and events.place < drugs.place and (is_old or not events.has_and):
                score += _WEIGHTS["in_a_list_of_problems"]
            elif rank:
                score += _WEIGHTS["in_a_list"]
            past = wording.past or is_old or sightings.in_allergies[drug.term]
            yield Link(score, drug, event, sentence.number, bool(past), wording.is_stated)
