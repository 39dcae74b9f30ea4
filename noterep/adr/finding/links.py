"""Links a drug and an event within one sentence, by how the sentence is worded."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from noterep.adr.finding.grammar import GRAMMAR, PATTERNS, D, E, data, patterns
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.named import VAGUE, Named
from noterep.adr.finding.sentences import Group, Sentence
from noterep.adr.finding.sightings import Sightings

_LINKS = [(link["weight"], GRAMMAR.compile(link["patterns"])) for link in PATTERNS["links"].values()]
_NEVER = GRAMMAR.compile([pattern for own in PATTERNS["never"].values() for pattern in own])
_INDICATION, _DOUBT, _VAGUE = (GRAMMAR.compile(PATTERNS[name]) for name in ("indications", "doubts", "vague"))
_HINTS = patterns("hints")
# Opens the outline for a drug that the annotator calls an allergy.
_ALLERGY = min(GRAMMAR.characters("ALLERGY"))
_SELDOM = frozenset(data("events")["seldom"].split())
_EMPTY = frozenset(data("events")["empty"])
_WEIGHTS = data("weights")["sentence"]

_BLAMED, _ACTED_ON, _ASSOCIATED = (
    PATTERNS["links"][name]["weight"] for name in ("blamed", "acted on", "associated")
)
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
    is_bare: bool = False  # nor is the drug started, stopped, reversed or in excess


class Wording(NamedTuple):
    """What a sentence's outline says of one list of drugs and one of events."""

    weight: float
    kind: float = 0  # the weight of its kind of link, before the hints
    hints: frozenset[str] = frozenset()


def worth_reading(sightings: Sightings) -> np.ndarray:
    """Chooses the sentences that may link a drug and an event."""
    having = sightings.items.having
    has_drug = having("DRUG")
    follows_drug = np.append(False, has_drug[:-1])[: len(has_drug)]
    follows_drug[1:] |= follows_drug[:-1].copy()
    may_refer = having("THAT_DRUG") | having("PRONOUN") & having("CAUSE MADE STOP RESTART INTOLERANT")
    may_have_event = having(
        "EVENT INDUCED DUE_TO CAUSE MADE AFFECTS HARM INTOLERANT ONSET ASSOCIATED REPORTING from ALLERGY AFTER WHILE "
        "SETTING CULPRIT SUSPECT DRUG_RELATED"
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
        weight = _ACTED_ON if _VAGUE.search(outline) else None
    else:
        weight = next((weight for weight, link in _LINKS if link.search(outline)), None)
    if weight != _BLAMED and _INDICATION.search(outline):
        return Wording(-np.inf)
    if weight is None or _NEVER.search(outline):
        return None
    hints = {name for name, hint in _HINTS.items() if hint.search(outline)}
    holds = dict.fromkeys(hints, True)
    holds["report"] = "report" in hints and weight < _ACTED_ON
    holds["doubt"] = weight < _ACTED_ON and bool(_DOUBT.search(outline))
    return Wording(weight + weigh(holds, _WEIGHTS), weight, frozenset(hints))


def _of_members(
    wording: Wording, drugs: Group, events: Group, sentence: Sentence, seen: Sightings, known: KnownReactions
) -> Iterator[Link]:
    """Yields a link for each drug and event of two lists, weighed by what they are and where they stand."""
    is_stated = wording.kind >= _ACTED_ON
    event_is_first = events.place < drugs.place
    is_of_last_drug = "last_drug" in wording.hints and not event_is_first
    has_rival = (
        events.place > 1 and sum(len(group.members) for group in sentence.groups if not group.is_drug) > 1
    )
    nearest = events.members[:: -1 if event_is_first else 1][:_MOST_MEMBERS]
    for is_further, event in enumerate(nearest):
        is_term = event.term >= 0
        # The "children" of a case report are no relatives.
        if is_term and (
            seen.negated[event.term] or (seen.family[event.term] and "report" not in wording.hints)
        ):
            continue
        is_old = is_term and seen.historical[event.term]
        is_lasting = is_term and seen.lasting[event.term]
        is_seldom = is_seldom_a_reaction(event.name)
        for is_earlier, drug in enumerate(drugs.members[:: 1 if event_is_first else -1][:_MOST_MEMBERS]):
            fact = known(drug.name, event.name)
            is_usual = fact or known.is_telling(event.name)
            holds: dict[str, object] = {
                "empty" if event.name in _EMPTY else event.basis: True,
                "refers_back": drugs.refers_back or events.refers_back,
                "not_the_last_drug": is_of_last_drug and is_earlier and not fact,
                "not_taken": seen.negated[drug.term]
                and not (drugs.refers_back or wording.kind >= _ASSOCIATED),
                "treats": wording.kind not in (_BLAMED, _ASSOCIATED)
                and any(known.treats(drug.name, each.name) for each in ([event] if is_usual else nearest)),
                "not_helped": "switched" in wording.hints and is_lasting and not fact,
                "complication": "of_the_disease" in wording.hints and not fact,
                "specific": fact and fact.specific,
                "known": fact and not fact.specific,
                "telling": is_usual and not fact,
            }
            if not is_usual:
                holds |= {
                    "seldom": is_seldom,
                    "seldom_in_a_list": is_seldom and is_further,
                    "seldom_beside_another": is_seldom and has_rival and not is_stated,
                    "in_a_list": is_further,
                    "in_a_list_of_problems": is_further and event_is_first and (is_old or not events.has_and),
                }
            past = "past" in wording.hints or is_old or seen.in_allergies[drug.term]
            score = wording.weight + weigh(holds, _WEIGHTS)
            yield Link(score, drug, event, sentence.number, bool(past), is_stated)


def weigh(circumstances: Mapping[Any, object], weights: Mapping[Any, float]) -> float:
    """Adds up the weights of the circumstances that hold."""
    return sum(weights[name] for name, holds in circumstances.items() if holds)
