"""Turns a note's links into the reactions that a pharmacist is shown."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from noterep.adr.finding.course import Exposure
from noterep.adr.finding.grammar import DRUG, EVENT, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link, weigh
from noterep.adr.finding.named import VAGUE
from noterep.adr.finding.names import Names
from noterep.adr.finding.note import Note
from noterep.adr.finding.questions import answer, passage_of
from noterep.adr.finding.results import Reaction
from noterep.adr.scale import YES
from noterep.adr.settings import BLEEDING, BLEEDING_SITES

_WEIGHTS = data("weights")["support"]
_CEILINGS = data("weights")["ceilings"]


def with_members(links: list[Link], exposures: Iterable[str], names: Names) -> list[Link]:
    """Names the drug in place of a class, as in "bled on anticoagulation", if the note has just one of that class."""
    members = defaultdict(list)
    for drug in exposures if any(names.is_class(link.drug.name) for link in links) else ():
        for name in names.classes(drug):
            members[name].append(drug)
    return [
        link._replace(drug=link.drug._replace(name=own[0]))
        if len(own := members[link.drug.name]) == 1
        else link
        for link in links
    ]


def ranked(
    links: list[Link], note: Note, exposures: dict[str, Exposure], names: Names, known: KnownReactions
) -> list[Reaction]:
    """Makes reactions of the links that are shown and that the config asks for, best first."""
    links, found = _shown(links, names), []
    counts = Counter(link.drug.name for link in links)
    for link in links:
        drug, event = link.drug.name, link.event.name
        if names.is_wanted(DRUG, drug) and names.is_wanted(EVENT, event):
            exposure, fact = exposures.get(drug, Exposure()), known(drug, event)
            holds = {
                "past": link.past,
                "class": names.is_class(drug),
                "result": link.event.term >= 0 and note.sightings.is_result[link.event.term],
                "serious": fact and fact.serious,
                "started": exposure.begun,
                "stopped": exposure.stopped,
                "named_again": len(exposure.terms) > 1,
                "several_events": counts[drug] > 2,
            }
            found.append(_reaction(link, note, holds, known))
    return sorted(found, key=lambda each: (-each.confidence, each.event_span, each.drug_span))


def _shown(links: Iterable[Link], names: Names) -> list[Link]:
    """Keeps the best link of each drug and event, unless the note says more or says otherwise elsewhere."""
    best: dict[tuple[str, str], Link] = {}
    indications = set()
    for link in links:
        pair = link.drug.name, link.event.name
        if link.score == -math.inf:
            indications.add(pair)
        elif link.score >= 0 and (pair not in best or _merit(link) > _merit(best[pair])):
            best[pair] = link
    blamed = {event for (_, event), link in best.items() if link.is_stated}
    kept = [
        link
        for pair, link in best.items()
        if link.is_stated or not (pair in indications or (link.event.name in blamed and link.is_inferred))
    ]
    events, drugs = defaultdict(set), defaultdict(set)
    for link in kept:
        if link.event.basis != VAGUE:
            events[link.drug.name, link.past].add(link.event.name)
        drugs[link.event.name].update(names.classes(link.drug.name))
    return [
        link
        for link in kept
        if not _says_less(link, events[link.drug.name, link.past])
        and link.drug.name not in drugs[link.event.name]
    ]


def _reaction(link: Link, note: Note, holds: dict[Any, object], known: KnownReactions) -> Reaction:
    """Answers a link's questions, and lets the answers and what else `holds` add to its confidence."""
    answers = answer(link, note, known)
    holds |= {number: said == YES for number, (said, _) in answers.items() if number in _WEIGHTS}
    score = link.score + weigh(holds, _WEIGHTS)
    ceiling = _CEILINGS["bare" if link.is_bare else "inferred"] if link.is_inferred else 1
    return Reaction(
        link.drug.name,
        link.event.name,
        link.drug.span,
        link.event.span,
        round(ceiling / (1 + math.exp(-score)), 3),
        {number: said for number, (said, _) in answers.items()},
        {number: span for number, (_, span) in answers.items() if span},
        passage_of(link, note),
        link.past,
    )


def _merit(link: Link) -> tuple[bool, float]:
    return link.is_stated, link.score


def _says_less(link: Link, events: set[str]) -> bool:
    """Tells whether a link's event is only a vaguer word for one of the drug's other events."""
    if link.event.basis == VAGUE:
        return bool(events) and link.event.name != "drug overdose"
    return link.event.name == BLEEDING and not events.isdisjoint(BLEEDING_SITES)
