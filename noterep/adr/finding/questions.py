"""Answers the Naranjo questions from a note's own words. What the note does not say stays unknown."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from noterep.adr.finding.grammar import GRAMMAR, PATTERNS, data, patterns
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link
from noterep.adr.finding.note import Note
from noterep.adr.finding.subject import Subject
from noterep.adr.scale import NO, YES
from noterep.adr.spans import Span

Answers = dict[int, tuple[str, Span | None]]
_Found = tuple[int, str, int, int]  # a question, its answer, and the first and last sentence of the evidence


class _Rule(NamedTuple):
    question: int
    answer: str
    needs: re.Pattern[str]
    pattern: re.Pattern[str]


def _rules(section: str) -> list[_Rule]:
    return [
        _Rule(number, said, GRAMMAR.compile(f"[{question['needs']}]"), GRAMMAR.compile(question[said]))
        for number, question in PATTERNS[section].items()
        for said in question
        if said != "needs"
    ]


_NAMED, _NEARBY, _WORK_UP = map(_rules, ("questions", "nearby", "work_up"))
_DECHALLENGE = patterns("dechallenge")
_SYMPTOMS = frozenset(data("events")["symptoms"].split())
_NEAR, _PASSAGE, _FAR = 2, 3, 14  # sentences


def answer(link: Link, note: Note, known: KnownReactions) -> Answers:
    """Answers what can be answered of a link, and gives each answer's evidence. The first evidence found counts."""
    subject = Subject(link, note, known)
    answers: Answers = {1: (YES, None)} if known(link.drug.name, link.event.name) else {}
    found = _worded(subject), _dechallenged(subject), _measured(subject), _implied(subject, known)
    for question, said, first, last in chain(*found):
        answers.setdefault(question, (said, note.sightings.items.span_of_sentences(first, last)))
    if _is_in_order(link, note):
        answers.setdefault(2, (YES, passage_of(link, note)))
    return dict(sorted(answers.items()))


def passage_of(link: Link, note: Note) -> Span:
    """Gives the sentence of a link, with those from its drug to its event where these are near."""
    near = [each for each in (link.drug.sentence, link.event.sentence) if abs(each - link.sentence) <= _NEAR]
    return note.sightings.items.span_of_sentences(min(link.sentence, *near), max(link.sentence, *near))


def _is_in_order(link: Link, note: Note) -> bool:
    """Tells whether the note puts the event after the drug, as it does not by merely naming the two."""
    seen, drug, event = note.sightings, link.drug.term, link.event.term
    return not link.is_inferred or drug < event or seen.stopped[drug] or seen.new[event]


def _worded(subject: Subject) -> Iterator[_Found]:
    """Tries the questions' patterns on each sentence that names the drug or the event, together with the next."""
    note = subject.note
    for number in subject.sentences:
        items = note.items_of(number, 2)
        for rule in _NAMED:
            if rule.needs.search(items):
                own = subject.outline(number)
                following = subject.outline(number + 1) if number + 1 in note.sentences else ""
                if (found := rule.pattern.search(own + following)) and found.start() < len(own):
                    yield rule.question, rule.answer, number, number + (found.end() > len(own))


def _implied(subject: Subject, known: KnownReactions) -> Iterator[_Found]:
    """Finds the answers that name neither drug nor event, and are about them only because they follow the link."""
    link, note, seen = subject.link, subject.note, subject.note.sightings
    if seen.in_allergies[link.drug.term]:
        return
    event = link.event.name
    is_symptom = not _SYMPTOMS.isdisjoint(event.split())  # which no test shows
    near = subject.passage(0 if link.is_bare or link.past else _PASSAGE)
    far = near if is_symptom or link.past else subject.passage(_FAR)
    for term in subject.terms(*known.other_causes(link.drug.name, event)):
        if seen.affirmed[term] and (number := int(seen.sentence[term])) in near and number != link.sentence:
            yield 5, YES, number, number
    for rules, numbers in ((_NEARBY, near), (_WORK_UP, far)):
        for number in numbers:
            items = note.items_of(number)
            for rule in rules:
                applies = rule.needs.search(items) and not (rule.question == 10 and is_symptom)
                if applies and rule.pattern.search(subject.outline(number)):
                    yield rule.question, rule.answer, number, number


def _dechallenged(subject: Subject) -> Iterator[_Found]:
    """Finds what became of the event once the drug was withdrawn (question 3), or else reduced (question 8)."""
    seen = subject.note.sightings
    terms = [term for term in subject.terms(*subject.drugs) if seen.stopped[term]]
    terms += [term for term in subject.terms(*subject.antidotes) if seen.affirmed[term]]
    acts = subject.note.sentences_with(_DECHALLENGE["may_act"], subject.passage(_PASSAGE))
    stops = [*seen.sentence[terms].tolist(), *_having("withdrawn", subject, acts)]
    stops = [number for number in stops if number >= subject.onset]
    question, numbers = (3, stops) if stops else (8, _having("reduced", subject, acts))
    if not numbers:
        return
    act = min(numbers)
    later = subject.note.sentences_with(_DECHALLENGE["may_tell"], range(act, act + _FAR + 1))
    outcomes = [(YES, number) for number in _recoveries(subject, act, later)]
    outcomes += [(NO, number) for number in _having("persisted", subject, later) if stops]
    for said, number in outcomes:
        yield question, said, act if number - act <= _NEAR else number, number


def _recoveries(subject: Subject, act: int, later: list[int]) -> list[int]:
    """Gives the sentences, from that of an act on, whose words or results show that the event got better."""
    seen, passage = subject.note.sightings, subject.note.passage(act, _PASSAGE)
    results = subject.results(*subject.findings)
    abnormal = [term for term in results if seen.shown_by(term) in subject.findings][:1]
    better = [
        term
        for term in results
        if seen.has_turned(term, subject.findings) or any(seen.is_better(term, each) for each in abnormal)
    ]
    numbers = [number for number in seen.sentence[better].tolist() if number >= act]
    numbers += _having("recovered", subject, later) + _having("better", subject, set(later) & {*passage})
    return sorted(numbers)


def _having(name: str, subject: Subject, numbers: Iterable[int]) -> list[int]:
    return sorted(number for number in numbers if _DECHALLENGE[name].search(subject.outline(number)))


def _measured(subject: Subject) -> Iterator[_Found]:
    """Finds the abnormal results that show too much of the drug (question 7) or confirm the event (question 10)."""
    link, seen = subject.link, subject.note.sightings
    own = link.event.sentence
    if link.event.name in subject.levels:
        yield from ((question, YES, own, own) for question in (7, 10))
    if link.event.term >= 0 and seen.is_result[link.event.term]:
        yield 10, YES, own, own
    for question, names in ((7, subject.levels), (10, subject.findings)):
        for term in subject.results(*names):
            number = int(seen.sentence[term])
            if seen.shown_by(term) in names and (number == own or not link.past):
                yield question, YES, number, number
