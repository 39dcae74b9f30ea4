"""Links a drug and an event across sentences, by the course that a note tells."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from noterep.adr.finding.grammar import GRAMMAR, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link, is_seldom_a_reaction, weigh
from noterep.adr.finding.note import Note
from noterep.adr.finding.sentences import VAGUE, Named, named
from noterep.adr.finding.sightings import Sightings

_WEIGHTS = data("patterns")["course"]
_TIME_PASSED = GRAMMAR.compile(data("patterns")["time_passed"])
_NEAR = 3  # sentences
_MOST_TERMS = 20  # of one event, that are weighed
_MOST_NEAR = 6  # drugs that are considered for one event because they are near it


@dataclass
class Exposure:
    """A drug's terms in a note, in order."""

    terms: list[int] = field(default_factory=list)
    begun: list[int] = field(default_factory=list)
    stopped: list[int] = field(default_factory=list)


class Courses:
    """Finds, in the notes of a run, events that a drug is known to cause or that follow its start."""

    def __init__(self, sightings: Sightings, known: KnownReactions) -> None:
        self._sightings, self._known = sightings, known
        self._is_taken = sightings.affirmed & sightings.is_drug & ~sightings.allergy
        self._is_taken &= ~sightings.planned | sightings.stopped
        self._is_current = sightings.affirmed & sightings.is_event & ~sightings.historical
        self._is_begun = sightings.started | sightings.given

    def rows(self) -> np.ndarray:
        """Gives the texts that have a drug and a current event, or a drug that was given and may be an antidote."""
        row = self._sightings.row
        return np.intersect1d(
            row[self._is_taken], row[self._is_current | self._is_taken & self._sightings.given]
        )

    def exposures(self, note: Note) -> dict[str, Exposure]:
        seen, found = self._sightings, {}
        for term in note.chosen(self._is_taken):
            exposure = found.setdefault(seen.name[term], Exposure())
            exposure.terms.append(term)
            if seen.stopped[term]:
                exposure.stopped.append(term)
            elif self._is_begun[term]:
                exposure.begun.append(term)
        return found

    def links(self, note: Note, exposures: dict[str, Exposure]) -> Iterator[Link]:
        seen, known = self._sightings, self._known
        events: dict[str, list[int]] = {}
        for term in note.chosen(self._is_current):
            events.setdefault(seen.name[term], []).append(term)
        pairs = {
            (drug, event) for drug in exposures for event in known.events_of(drug).keys() & events.keys()
        }
        acted = sorted(term for each in exposures.values() for term in each.begun + each.stopped)
        for event, terms in events.items() if acted else ():
            if seen.new[terms[0]] or known.is_telling(event):
                after = bisect_left(acted, terms[0])
                pairs.update(
                    (seen.name[term], event) for term in acted[max(after - _MOST_NEAR, 0) : after + 1]
                )
        for drug, event in sorted(pairs):
            if link := self._link(exposures, drug, event, events[event]):
                yield link
        yield from self._reversals(exposures)

    def _link(self, exposures: dict[str, Exposure], drug: str, event: str, terms: list[int]) -> Link | None:
        seen, exposure, terms = self._sightings, exposures[drug], terms[:_MOST_TERMS]
        term = next((each for each in terms if seen.new[each]), terms[0])
        if exposure.begun[:1] == exposure.terms[:1] and exposure.terms[0] > term and not exposure.stopped:
            return None  # the event came first
        sentence = seen.sentence[term]
        begun = exposure.begun[: bisect_left(exposure.begun, term)][-1:]
        stopped = exposure.stopped[bisect_right(exposure.stopped, terms[0]) :][:1]
        is_soon = bool(begun) and sentence - seen.sentence[begun[0]] <= _NEAR
        is_measured = any(seen.is_past_limit[each] for each in terms)
        fact = self._known(drug, event)
        holds = {
            "unlinked": True,
            "specific": fact and fact.specific,
            "known": fact and not fact.specific,
            "telling": not fact and self._known.is_telling(event),
            "seldom": not fact and is_seldom_a_reaction(event),
            "treats": self._known.treats(drug, event),
            "new": seen.new[term] and not is_measured,
            "measured": fact and (is_measured or (fact.serious and seen.is_result[term])),
            "soon_after_start": is_soon,
            "time_passed": is_soon and seen.sentence[begun[0]] < sentence and self._time_passed(term),
            "stopped": bool(stopped),
            "stopped_at_once": stopped
            and any(0 <= seen.sentence[stopped[0]] - seen.sentence[each] <= 1 for each in terms),
            "antidote": fact and not self._known.antidotes.get(drug, {}).keys().isdisjoint(exposures),
            "serious": fact and fact.specific and fact.serious,
            "explained": not (fact and fact.specific and stopped)
            and any(seen.explained[each] for each in terms),
        }
        score = weigh(holds, _WEIGHTS)
        nearest = (begun if is_soon else stopped) or exposure.terms[
            max(bisect_left(exposure.terms, term) - 1, 0) :
        ]
        return Link(score, named(seen, nearest[0]), named(seen, term), int(sentence), is_inferred=True)

    def _time_passed(self, term: int) -> bool:
        seen = self._sightings
        first, stop = seen.items.bounds[seen.sentence[term] : seen.sentence[term] + 2]
        return bool(_TIME_PASSED.search(seen.string, first, stop))

    def _reversals(self, exposures: dict[str, Exposure]) -> Iterator[Link]:
        """Yields a link for each drug whose antidote was given after it, which implies an event."""
        for drug, exposure in exposures.items():
            for antidote, event in self._known.antidotes.get(drug, {}).items():
                if event and antidote in exposures and exposures[antidote].begun:
                    given = named(self._sightings, exposures[antidote].begun[0])
                    if exposure.terms[0] < given.term:
                        implied = Named(event, given.span, given.sentence, basis=VAGUE)
                        yield Link(
                            _WEIGHTS["reversed"],
                            named(self._sightings, exposure.terms[0]),
                            implied,
                            given.sentence,
                        )
