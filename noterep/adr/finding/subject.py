"""A link's drug and event, wherever their note names them."""

from bisect import bisect_left
from functools import cached_property

from noterep.adr.finding.grammar import ANTIDOTE, ITS_LEVEL, D, E
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link
from noterep.adr.finding.note import Note
from noterep.adr.finding.sentences import Group
from noterep.adr.settings import covers

_MOST_TERMS = 6  # of one name, around the link, that are looked at


class Subject:
    """Finds a link's drug and event in a note, with the drug's level and antidotes and the event's results."""

    def __init__(self, link: Link, note: Note, known: KnownReactions) -> None:
        self.link, self.note = link, note
        self.drugs = [link.drug.name, *known.classes(link.drug.name)]
        self.antidotes = known.antidotes.get(link.drug.name, {})
        self.levels, self.findings = known.levels(link.drug.name), known.findings(link.event.name)
        self._outlines: dict[int, str] = {}

    @property
    def sentences(self) -> list[int]:
        """The link's sentence, and those that name its drug, its event, an antidote or the drug's level."""
        terms = self.terms(self.link.drug.name, self.link.event.name, *self.antidotes, *self.levels)
        return sorted({self.link.sentence, *self.note.sightings.sentence[terms].tolist()})

    @cached_property
    def onset(self) -> int:
        """The first sentence that tells of the event."""
        seen = self.note.sightings
        told = [int(seen.sentence[term]) for term in self.terms(self.link.event.name) if seen.affirmed[term]]
        return min([self.link.event.sentence, *told])

    def passage(self, most: int) -> list[int]:
        """Gives the link's sentence and the event's first, each with at most some more about the same problem."""
        return sorted({*self.note.passage(self.onset, most), *self.note.passage(self.link.sentence, most)})

    def terms(self, *names: str) -> list[int]:
        """Gives the terms with these names that are nearest to the link."""
        return self._nearest(self.note.terms_by_name, names)

    def results(self, *events: str) -> list[int]:
        """Gives the results that are nearest to the link, of those that measure these events."""
        return self._nearest(self.note.results_by_event, events)

    def outline(self, number: int) -> str:
        """Gives a sentence's outline, with D for the drug and E for the event or a result that measures it."""
        if number not in self._outlines:
            sentence, seen = self.note.sentence(number), self.note.sightings
            outline = list(sentence.outline)
            for group in sentence.groups:
                outline[group.place] = self._role(group) or outline[group.place]
            for place, term in sentence.results():
                if seen.name[term] in self.levels:
                    outline[place] = ITS_LEVEL
                elif not seen.events_measured(term).isdisjoint(self.findings):
                    outline[place] = E
            self._outlines[number] = "".join(outline)
        return self._outlines[number]

    def _nearest(self, index: dict[str, list[int]], names: tuple[str, ...]) -> list[int]:
        found = []
        for terms in filter(None, map(index.get, names)):
            first = max(bisect_left(terms, self.link.drug.term) - _MOST_TERMS // 2, 0)
            found += terms[first : first + _MOST_TERMS]
        return sorted(found)

    def _role(self, group: Group) -> str | None:
        names, event = {member.name for member in group.members}, self.link.event.name
        if group.refers_back and group.members[0].sentence == self.link.sentence:
            return D if group.is_drug else E
        if not group.is_drug:
            is_same = any(covers(name, event) or covers(event, name) for name in names)
            return E if is_same or not names.isdisjoint(self.findings) else None
        if not names.isdisjoint(self.drugs):
            return D
        return None if names.isdisjoint(self.antidotes) else ANTIDOTE
