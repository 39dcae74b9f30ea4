"""Answers the Naranjo questions from a note's own words. What the note does not say stays unknown."""

from bisect import bisect_left
from collections.abc import Iterator

from noterep.adr.finding.grammar import ANTIDOTE, GRAMMAR, ITS_LEVEL, D, E, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link
from noterep.adr.finding.note import Note
from noterep.adr.finding.sentences import Group
from noterep.adr.scale import YES
from noterep.adr.settings import covers
from noterep.adr.spans import Span

_QUESTIONS = [
    (number, answer, question["needs"], GRAMMAR.compile(question[answer]))
    for number, question in data("patterns")["questions"].items()
    for answer in question
    if answer != "needs"
]
_NEEDS = {needs: GRAMMAR.compile(f"[{needs}]") for _, _, needs, _ in _QUESTIONS}
_ANY_NEED = GRAMMAR.compile(f"[{' '.join(_NEEDS)}]")
_MOST_TERMS = 6  # of one name, around the link, whose sentences are read
_OF_THE_WHOLE_NOTE = GRAMMAR.compile("OTHER_CAUSES")
_REACH = 12  # sentences after the link, in which a work-up or a rechallenge counts

Answers = dict[int, tuple[str, Span | None]]


def answer(link: Link, note: Note, known: KnownReactions) -> Answers:
    """Answers what can be answered of a link, and gives each answer's evidence."""
    seen = note.sightings
    answers: Answers = {1: (YES, None)} if known(link.drug.name, link.event.name) else {}
    subject = _Subject(link, note, known)
    for number in subject.sentences():
        following = range(number, min(number + 2, note.sentences.stop))
        raw = seen.string[seen.items.bounds[number] : seen.items.bounds[following.stop]]
        if not _ANY_NEED.search(raw):
            continue
        outlines = [subject.outline(each) for each in following]
        passage = "".join(outlines)
        for question, said, needs, pattern in _QUESTIONS:
            if question not in answers and _NEEDS[needs].search(raw):
                found = pattern.search(passage)
                if found and found.start() < len(outlines[0]):
                    last = number + (found.end() > len(outlines[0]))
                    answers[question] = said, seen.items.span_of_sentences(number, last)
    for question, number in subject.measurements():
        answers.setdefault(question, (YES, seen.items.span_of_sentences(number, number)))
    answers.setdefault(2, (YES, passage_of(link, note)))
    return dict(sorted(answers.items()))


def passage_of(link: Link, note: Note) -> Span:
    """Gives the sentence of a link, with those from its drug to its event where these are near."""
    numbers = [each for each in (link.drug.sentence, link.event.sentence) if abs(each - link.sentence) <= 2]
    return note.sightings.items.span_of_sentences(min(link.sentence, *numbers), max(link.sentence, *numbers))


class _Subject:
    """Finds a link's drug and event, the drug's level and its antidotes, wherever the note names them."""

    def __init__(self, link: Link, note: Note, known: KnownReactions) -> None:
        self._link, self._note = link, note
        drug = link.drug.name
        self._antidotes = known.antidotes.get(drug, {})
        self._levels, self._findings = known.levels(drug), known.findings(link.event.name)
        self._outlines: dict[int, str] = {}

    def sentences(self) -> list[int]:
        """Lists the sentences that may bear on the link."""
        link, seen = self._link, self._note.sightings
        names = [link.drug.name, link.event.name, *self._antidotes, *self._levels]
        numbers = {link.sentence, *(int(seen.sentence[term]) for name in names for term in self._terms(name))}
        if not link.past:
            bounds = (
                seen.items.bounds[link.sentence],
                seen.items.bounds[min(link.sentence + _REACH, self._note.sentences.stop)],
            )
            numbers.update(
                int(seen.items.sentence[each.start()])
                for each in _OF_THE_WHOLE_NOTE.finditer(seen.string, *bounds)
            )
        return sorted(numbers)

    def outline(self, number: int) -> str:
        if number not in self._outlines:
            sentence = self._note.sentence(number)
            outline = list(sentence.outline)
            for group in sentence.groups:
                outline[group.place] = self._role(group) or outline[group.place]
            for place, name in sentence.results():
                outline[place] = ITS_LEVEL if name in self._levels else outline[place]
            self._outlines[number] = "".join(outline)
        return self._outlines[number]

    def measurements(self) -> Iterator[tuple[int, int]]:
        """Yields the questions that a result answers with yes, each with the result's sentence."""
        link, seen = self._link, self._note.sightings
        if link.event.name in self._levels:
            yield 7, link.event.sentence
        if link.event.name in self._levels or (link.event.term >= 0 and seen.is_result[link.event.term]):
            yield 10, link.event.sentence
        for question, names in ((7, self._levels), (10, self._findings)) if not link.past else ():
            for term in (term for name in names for term in self._terms(name)):
                if (
                    seen.is_result[term]
                    and not seen.negated[term]
                    and (seen.is_event[term] or seen.level[term] > 0)
                ):
                    yield question, int(seen.sentence[term])

    def _role(self, group: Group) -> str | None:
        names = [member.name for member in group.members]
        if group.is_drug:
            return (
                D if self._link.drug.name in names else ANTIDOTE if self._antidotes.keys() & names else None
            )
        event = self._link.event.name
        return E if any(covers(name, event) or covers(event, name) for name in names) else None

    def _terms(self, name: str) -> list[int]:
        terms = self._note.terms_by_name.get(name, [])
        first = max(bisect_left(terms, self._link.drug.term) - _MOST_TERMS // 2, 0)
        return terms[first : first + _MOST_TERMS]
