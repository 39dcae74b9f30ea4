"""A link's drug and event, wherever their note names them."""

from bisect import bisect_left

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
        self.antidotes = known.antidotes.get(link.drug.name, {})
        self.levels, self.findings = known.levels(link.drug.name), known.findings(link.event.name)
        self._outlines: dict[int, str] = {}

    def terms(self, *names: str) -> list[int]:
        """Gives the terms with these names that are nearest to the link."""
        found = []
        for name in names:
            terms = self.note.terms_by_name.get(name, [])
            first = max(bisect_left(terms, self.link.drug.term) - _MOST_TERMS // 2, 0)
            found += terms[first : first + _MOST_TERMS]
        return found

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

    def _role(self, group: Group) -> str | None:
        names, event = {member.name for member in group.members}, self.link.event.name
        if not group.is_drug:
            return (
                E
                if any(covers(name, event) or covers(event, name) or name in self.findings for name in names)
                else None
            )
        if self.link.drug.name in names:
            return D
        return None if names.isdisjoint(self.antidotes) else ANTIDOTE
