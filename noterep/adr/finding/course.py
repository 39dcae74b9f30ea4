"""Links a drug and an event across sentences, by the course that a note tells."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from noterep.adr.finding.grammar import GRAMMAR, PATTERNS, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link, is_seldom_a_reaction, weigh
from noterep.adr.finding.named import VAGUE, Named, named
from noterep.adr.finding.note import Note
from noterep.adr.finding.sightings import Sightings

_WEIGHTS = data("weights")["course"]
_TIME_PASSED = GRAMMAR.compile(PATTERNS["time_passed"])
_NEAR = 3  # sentences
_MOST_TERMS = 20  # of one event, that are weighed
_MOST_NEAR = 6  # drugs that are considered for one event because they are near it


@dataclass
class Exposure:
    """A drug's terms in a note, in order."""

    terms: list[int] = field(default_factory=list)
    begun: list[int] = field(default_factory=list)
    stopped: list[int] = field(default_factory=list)
    in_excess: list[int] = field(default_factory=list)  # the results that show too much of it


class Courses:
    """Finds, in the notes of a run, events that a drug is known to cause or that follow its start."""

    def __init__(self, sightings: Sightings, known: KnownReactions) -> None:
        self._sightings, self._known = sightings, known
        self._is_taken = sightings.affirmed & sightings.is_drug & ~sightings.allergy
        self._is_taken &= ~sightings.planned | sightings.stopped
        self._is_current = sightings.affirmed & sightings.is_event & ~sightings.historical
        self._is_high = sightings.is_result & (sightings.is_event | (sightings.level > 0))
        self._is_begun = sightings.started | sightings.given

    def rows(self) -> np.ndarray:
        """Gives the texts that have a drug or its high level, and a current event or what may be an antidote."""
        row, name = self._sightings.row, self._sightings.name
        levels = [term for term in np.flatnonzero(self._is_high) if name[term].endswith(" level")]
        with_drug = np.append(row[self._is_taken], row[levels])
        return np.intersect1d(with_drug, row[self._is_current | self._is_taken & self._sightings.given])

    def exposures(self, note: Note) -> dict[str, Exposure]:
        """Gives each drug that the patient of a note took."""
        seen, found = self._sightings, defaultdict[str, Exposure](Exposure)
        for term in note.chosen(self._is_taken):
            exposure = found[seen.name[term]]
            exposure.terms.append(term)
            if seen.stopped[term]:
                exposure.stopped.append(term)
            elif self._is_begun[term]:
                exposure.begun.append(term)
        for term in note.chosen(self._is_high):
            for drug in self._known.measured_by.get(seen.shown_by(term), ()):
                if drug in found or drug in seen.name[term]:  # an INR does not tell that warfarin is taken
                    found[drug].in_excess.append(term)
                    found[drug].terms = found[drug].terms or [term]
        return dict(found)

    def links(self, note: Note, exposures: dict[str, Exposure]) -> Iterator[Link]:
        """Yields a link for each drug and current event of a note that may belong together."""
        events = defaultdict(list)
        for term in note.chosen(self._is_current):
            events[self._sightings.name[term]].append(term)
        for drug, event in sorted(self._candidates(exposures, events)):
            exposure, terms = exposures[drug], events[event][:_MOST_TERMS]
            term = next((each for each in terms if self._sightings.new[each]), terms[0])
            came_first = term < exposure.terms[0] and exposure.begun[:1] == exposure.terms[:1]
            if exposure.stopped or not came_first:
                yield self._link(note, exposures, drug, term, terms)
        yield from self._reversals(exposures)

    def _candidates(
        self, exposures: dict[str, Exposure], events: dict[str, list[int]]
    ) -> set[tuple[str, str]]:
        """Pairs each drug with its known events, and each new or telling event with the drugs changed near it."""
        seen, known = self._sightings, self._known
        pairs = {
            (drug, event) for drug in exposures for event in known.events_of(drug).keys() & events.keys()
        }
        changed = sorted(term for each in exposures.values() for term in each.begun + each.stopped)
        for event, terms in events.items() if changed else ():
            if seen.new[terms[0]] or known.is_telling(event):
                after = bisect_left(changed, terms[0])
                near = changed[max(after - _MOST_NEAR, 0) : after + 1]
                pairs.update((seen.name[term], event) for term in near)
        return pairs

    def _link(
        self, note: Note, exposures: dict[str, Exposure], drug: str, term: int, terms: list[int]
    ) -> Link:
        """Weighs a drug as the cause of an event, which has some `terms`. `term` is the one that tells of its onset."""
        seen, known, exposure = self._sightings, self._known, exposures[drug]
        event, sentence = seen.name[term], int(seen.sentence[term])
        fact = known(drug, event)
        is_specific = fact and fact.specific
        begun = exposure.begun[: bisect_left(exposure.begun, term)][-1:]
        stopped = exposure.stopped[bisect_right(exposure.stopped, terms[0]) :][:1]
        since_start = sentence - seen.sentence[begun[0]] if begun else math.inf
        until_stop = [seen.sentence[stop] - seen.sentence[each] for stop in stopped for each in terms]
        is_measured = any(seen.is_past_limit[each] for each in terms)
        holds = {
            "unlinked": True,
            "specific": is_specific,
            "serious": fact and fact.specific and fact.serious,
            "known": fact and not is_specific,
            "telling": not fact and known.is_telling(event),
            "seldom": not fact and is_seldom_a_reaction(event),
            "treats": known.treats(drug, event),
            "new": seen.new[term] and not is_measured,
            "measured": fact and (is_measured or (fact.serious and seen.is_result[term])),
            "soon_after_start": since_start <= _NEAR,
            "time_passed": 0 < since_start <= _NEAR and _TIME_PASSED.search(note.items_of(sentence)),
            "stopped": stopped,
            "stopped_at_once": 0 in until_stop or 1 in until_stop,
            "antidote": fact and any(each in exposures for each in known.antidotes.get(drug, ())),
            "in_excess": fact and any(seen.name[each] != event for each in exposure.in_excess),
            "explained": not (is_specific and stopped) and any(seen.explained[each] for each in terms),
        }
        last_before = exposure.terms[max(bisect_left(exposure.terms, term) - 1, 0)]
        drug_term = next(iter(begun if since_start <= _NEAR else stopped), last_before)
        taken = named(seen, drug_term)._replace(name=drug)
        is_bare = not any(holds[name] for name in ("soon_after_start", "stopped", "antidote", "in_excess"))
        return Link(
            weigh(holds, _WEIGHTS), taken, named(seen, term), sentence, is_inferred=True, is_bare=is_bare
        )

    def _reversals(self, exposures: dict[str, Exposure]) -> Iterator[Link]:
        """Yields a link for each drug whose antidote was given after it, which implies an event."""
        for drug, exposure in exposures.items():
            for antidote, event in self._known.antidotes.get(drug, {}).items():
                if event and antidote in exposures and exposures[antidote].begun:
                    taken, given = (
                        named(self._sightings, each)
                        for each in (exposure.terms[0], exposures[antidote].begun[0])
                    )
                    if taken.term < given.term:
                        implied = Named(event, given.span, given.sentence, basis=VAGUE)
                        yield Link(_WEIGHTS["reversed"], taken._replace(name=drug), implied, given.sentence)
