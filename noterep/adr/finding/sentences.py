"""Gathers a sentence's drugs and events into lists, and finds what its pronouns stand for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from noterep.adr.finding.grammar import DRUG, EVENT, GRAMMAR, LAB, WORD, patterns
from noterep.adr.finding.named import Named, named
from noterep.adr.finding.sightings import Sightings
from noterep.adr.finding.unknown_events import unknown_event, vague_event

_PHRASES = patterns("phrases")
_CHUNKS = re.compile(f"({_PHRASES['drugs'].pattern})|{_PHRASES['nouns'].pattern}")
_THAT = re.compile(f"({_PHRASES['that_drug'].pattern})|{_PHRASES['that_event'].pattern}")
_HARMS = GRAMMAR.compile("[HARM INTOLERANT]")
_AND = GRAMMAR.compile("AND")
_PRONOUNS = GRAMMAR.characters("PRONOUN")
_LOOKS_BACK = 2  # sentences, for what "the medication" stands for
_PROBLEM = 4  # sentences, for the event that a drug is blamed for


class Group(NamedTuple):
    """A list of drugs or of events, which is the one item outline[place]."""

    place: int
    is_drug: bool
    members: list[Named]
    has_and: bool = True
    refers_back: bool = False  # it is a word such as "it", and its members were named earlier


class Sentence:
    """A sentence's outline: its items, with each list of drugs, list of events and other noun phrase as a single one.

    "She stopped oral Lipitor 40 mg and Zetia because of bad cramps" is PERSON STOP DRUG BECAUSE EVENT.
    """

    def __init__(self, sightings: Sightings, text: str, number: int) -> None:
        self._sightings, self._text, self.number = sightings, text, number
        self._first, self._stop = sightings.items.bounds[number : number + 2].tolist()
        self.outline, self.groups = self._join_events(*self._chunk())
        self.groups += self._vague_events()
        self.groups += self._references()
        self._supply_event()
        self.groups.sort()

    def results(self) -> Iterator[tuple[int, int]]:
        """Yields the place in the outline and the term of each result that is no event."""
        for place, item in enumerate(self._items):
            if self.outline[place] == LAB:
                yield place, int(self._sightings.at[item])

    def _chunk(self) -> tuple[str, dict[int, list[Named]], list[int]]:
        """Makes one item of each list of drugs and each noun phrase. Gives the members of each, and its first item."""
        string, done = self._sightings.string, self._first
        outline, members, firsts = "", {}, list[int]()
        for chunk in _CHUNKS.finditer(string, self._first, self._stop):
            first, stop = chunk.span()
            outline += string[done:first]
            firsts += range(done, first + 1)
            kind = DRUG if chunk[1] else EVENT
            found = self._terms(kind, first, stop)
            if not found and (event := unknown_event(self._sightings, self._text, outline, first, stop)):
                found = [event]
            if found:
                members[len(outline)] = found
            outline += kind if found else WORD if stop - first > 1 else chunk[0]
            done = stop
        return outline + string[done : self._stop], members, [*firsts, *range(done, self._stop)]

    def _join_events(
        self, outline: str, members: dict[int, list[Named]], firsts: list[int]
    ) -> tuple[str, list[Group]]:
        stops = {found.start(): found.end() for found in _PHRASES["events"].finditer(outline)}
        joined, groups, done, self._items = "", [], 0, []
        for place in members:
            if place >= done:
                joined += outline[done : place + 1]
                self._items += firsts[done : place + 1]
                done = stops.get(place, place + 1)
                by_name: dict[str, Named] = {}  # "Coumadin (warfarin)" is one drug
                for inner in range(place, done):
                    for each in members.get(inner, ()):
                        by_name.setdefault(each.name, each)
                has_and = bool(_AND.search(outline, place, done))
                groups.append(Group(len(joined) - 1, outline[place] == DRUG, [*by_name.values()], has_and))
        self._items += firsts[done:]
        return joined + outline[done:], groups

    def _terms(self, kind: str, first: int, stop: int) -> list[Named]:
        found, string = [], self._sightings.string
        while (first := string.find(kind, first, stop)) >= 0:
            found.append(named(self._sightings, int(self._sightings.at[first])))
            first += 1
        return found

    def _vague_events(self) -> Iterator[Group]:
        for found in _HARMS.finditer(self.outline):
            if event := vague_event(self._sightings, self._text, self._items[found.start()]):
                yield Group(found.start(), False, [event])

    def _references(self) -> list[Group]:
        """Finds the words that stand for an earlier drug or event, and makes them one in the outline."""
        groups = []
        for found in _THAT.finditer(self.outline):
            kind, place = DRUG if found[1] else EVENT, found.start()
            if members := self._last_named(kind, self._items[place], _LOOKS_BACK):
                groups.append(Group(place, kind == DRUG, members, refers_back=True))
                self.outline = self.outline[:place] + kind + self.outline[place + 1 :]
        return groups

    def _supply_event(self) -> None:
        """Puts the last event in front of a sentence such as "Likely due to warfarin", which names none."""
        is_alone = EVENT not in self.outline and _PHRASES["blame_alone"].search(self.outline)
        if is_alone and (members := self._last_named(EVENT, self._first, _PROBLEM)):
            self.outline, self._items = EVENT + self.outline, [self._first, *self._items]
            self.groups = [group._replace(place=group.place + 1) for group in self.groups]
            self.groups.append(Group(0, False, members, refers_back=True))

    def _last_named(self, kind: str, item: int, reach: int) -> list[Named]:
        """Gives the last list of drugs or affirmed events before an item, if it is within `reach` sentences."""
        items, string = self._sightings.items, self._sightings.string
        earliest = max(self.number - reach, 0)
        while items.row[earliest] != items.row[self.number]:
            earliest += 1
        last = string.rfind(kind, items.bounds[earliest], item)
        while last >= 0 and kind == EVENT and self._sightings.negated[self._sightings.at[last]]:
            last = string.rfind(kind, items.bounds[earliest], last)
        if last < 0:
            return []
        passed = string[items.bounds[items.sentence[last] + 1] : item]
        if kind == DRUG and string[item] in _PRONOUNS and EVENT in passed:
            return []  # "it" may as well be that event
        lists = _PHRASES["drugs" if kind == DRUG else "events"].finditer(
            string, items.bounds[items.sentence[last]], item
        )
        return self._terms(kind, *[*lists][-1].span())
