"""Gathers a sentence's drugs and events into lists, and finds the events that the lexicon lacks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from noterep.adr.finding.grammar import DRUG, EVENT, GRAMMAR, LAB, WORD, data, patterns
from noterep.adr.finding.sightings import Sightings
from noterep.adr.settings import LONGEST_NAME, plain_name
from noterep.adr.spans import Span

_PHRASES = patterns("phrases")
_CHUNKS = re.compile(f"({_PHRASES['drugs'].pattern})|{_PHRASES['nouns'].pattern}")
_THAT = re.compile(f"({_PHRASES['that_drug'].pattern})|{_PHRASES['that_event'].pattern}")
_HARMS = GRAMMAR.compile("[HARM INTOLERANT]")
_TROUBLE = GRAMMAR.compile("TROUBLE WORD | WORD TROUBLE")
_AND = GRAMMAR.compile("AND")
_PRONOUNS = GRAMMAR.characters("PRONOUN")
_OPENS_CLAUSE = GRAMMAR.characters("COMMA COLON DASH SYMBOL")
_AFFECTS = GRAMMAR.characters("AFFECTS")
_INTOLERANT = GRAMMAR.characters("INTOLERANT")
_MADE = GRAMMAR.characters("MADE_FEEL")
_UNNAMED = "".join(GRAMMAR.characters("DETERMINER DEGREE QUOTE"))
_CLINICAL = re.compile(
    r"(?!(?:{})$)(?:{})".format(
        *("|".join(data("events")[key].replace("-", r"\w+").split()) for key in ("not_clinical", "clinical"))
    )
)
_PROPER_NAME = re.compile(r"\b[A-Z][a-z]")
_LOOKS_BACK = 2  # sentences, for what "the medication" stands for

# How an event came to be one.
TERM, CLINICAL, GUESSED, VAGUE = "term", "clinical", "guessed", "vague"


class Named(NamedTuple):
    """A drug or an event in a text. `term` is its number among the sightings, or -1 if the lexicon lacks it."""

    name: str
    span: Span
    sentence: int
    term: int = -1
    basis: str = TERM


class Group(NamedTuple):
    """A list of drugs or of events, which is the one item outline[place]."""

    place: int
    is_drug: bool
    members: list[Named]
    refers_back: bool = False  # it is a word such as "it", and its members were named earlier
    has_and: bool = True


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
        self.groups.sort()

    def results(self) -> Iterator[tuple[int, str]]:
        """Yields the place in the outline and the name of each result that is no event."""
        for place, item in enumerate(self._items):
            if self.outline[place] == LAB:
                yield place, self._sightings.name[self._sightings.at[item]]

    def _chunk(self) -> tuple[str, dict[int, list[Named]], list[int]]:
        """Makes one item of each list of drugs and each noun phrase. Gives the members of each, and its first item."""
        string, done = self._sightings.string, self._first
        outline, members, firsts = "", {}, []
        for chunk in _CHUNKS.finditer(string, self._first, self._stop):
            first, stop = chunk.span()
            outline += string[done:first]
            firsts += range(done, first + 1)
            kind = DRUG if chunk[1] else EVENT
            found = self._terms(kind, first, stop) or self._unknown_event(outline, first, stop)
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
                listed = list(by_name.values())
                groups.append(
                    Group(
                        len(joined) - 1,
                        outline[place] == DRUG,
                        listed,
                        has_and=bool(_AND.search(outline, place, done)),
                    )
                )
        self._items += firsts[done:]
        return joined + outline[done:], groups

    def _terms(self, kind: str, first: int, stop: int) -> list[Named]:
        found, string = [], self._sightings.string
        while (first := string.find(kind, first, stop)) >= 0:
            found.append(named(self._sightings, int(self._sightings.at[first])))
            first += 1
        return found

    def _unknown_event(self, before: str, first: int, stop: int) -> list[Named]:
        """Takes a noun phrase for an event if its last word sounds like one, or if what comes before it says so."""
        items, phrase = self._sightings.items, self._sightings.string[first:stop]
        if WORD not in phrase:
            return []
        first, stop = stop - len(phrase.lstrip(_UNNAMED)), first + len(phrase.rstrip(_UNNAMED))
        start, end = span = items.span(first, stop)
        words = self._text[start:end].lower()
        if _TROUBLE.search(phrase) or _CLINICAL.fullmatch(words.replace("-", " ").split()[-1]):
            basis = CLINICAL
        elif _PHRASES["before_an_event"].search(before) or self._is_subject(before, stop):
            basis = GUESSED
        else:
            return []
        if basis == GUESSED and before and _PROPER_NAME.search(self._text, start, end):
            return []
        if end - start > LONGEST_NAME or items.is_negated(first):
            return []
        if basis == GUESSED and before[-1:] in _MADE:
            words = f"feeling {words}"
        elif before[-1:] in _AFFECTS:
            start, end = span = items.span(self._sightings.string.rindex(before[-1], 0, first), stop)
            words = self._text[start:end]
        return [Named(plain_name(words), span, self.number, basis=basis)]

    def _is_subject(self, before: str, stop: int) -> bool:
        """Tells whether a phrase opens a clause such as "Nail staining from hydroquinone"."""
        string = self._sightings.string
        if not before and _PHRASES["after_an_event"].match(string, stop):
            return True
        return (not before or before[-1] in _OPENS_CLAUSE) and bool(
            _PHRASES["blamed_on_a_drug"].match(string, stop)
        )

    def _vague_events(self) -> Iterator[Group]:
        for found in _HARMS.finditer(self.outline):
            item = self._items[found.start()]
            start, end = span = self._sightings.items.span(item, item + 1)
            name = "intolerance" if found[0] in _INTOLERANT else _vague_name(self._text[start:end].lower())
            if found[0] in _INTOLERANT or not self._sightings.items.is_negated(item):
                yield Group(found.start(), False, [Named(name, span, self.number, basis=VAGUE)])

    def _references(self) -> list[Group]:
        """Finds the words that stand for an earlier drug or event, and makes them one in the outline."""
        groups = []
        for found in _THAT.finditer(self.outline):
            kind, place = DRUG if found[1] else EVENT, found.start()
            if members := self._last_named(kind, self._items[place]):
                groups.append(Group(place, kind == DRUG, members, refers_back=True))
                self.outline = self.outline[:place] + kind + self.outline[place + 1 :]
        return groups

    def _last_named(self, kind: str, item: int) -> list[Named]:
        """Gives the last list of drugs or events before an item, if it is near."""
        items, string = self._sightings.items, self._sightings.string
        earliest = max(self.number - _LOOKS_BACK, 0)
        while items.row[earliest] != items.row[self.number]:
            earliest += 1
        last = string.rfind(kind, items.bounds[earliest], item)
        if last < 0:
            return []
        passed = string[items.bounds[items.sentence[last] + 1] : item]
        if kind == DRUG and string[item] in _PRONOUNS and EVENT in passed:
            return []  # "it" may as well be that event
        lists = _PHRASES["drugs" if kind == DRUG else "events"].finditer(
            string, items.bounds[items.sentence[last]], item
        )
        return self._terms(kind, *[*lists][-1].span())


def named(sightings: Sightings, term: int) -> Named:
    span = int(sightings.start[term]), int(sightings.end[term])
    return Named(sightings.name[term], span, int(sightings.sentence[term]), term)


def _vague_name(words: str) -> str:
    names = data("events")["vague"]
    return next(
        (name for name, stems in names.items() if any(stem in words for stem in stems)), "adverse reaction"
    )
