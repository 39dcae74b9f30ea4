"""Answers the Naranjo questions from a note's own words. What the note does not say stays unknown."""

from collections.abc import Iterator

from noterep.adr.finding.grammar import GRAMMAR, PATTERNS
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import Link
from noterep.adr.finding.note import Note
from noterep.adr.finding.subject import Subject
from noterep.adr.scale import YES
from noterep.adr.spans import Span

_QUESTIONS = [
    (number, said, GRAMMAR.compile(f"[{question['needs']}]"), GRAMMAR.compile(question[said]))
    for number, question in PATTERNS["questions"].items()
    for said in question
    if said != "needs"
]
_RECOVERY = GRAMMAR.compile(PATTERNS["recovery"])
_MAY_RECOVER, _WORK_UP = (
    GRAMMAR.compile("[IMPROVE FALL normal asymptomatic]"),
    GRAMMAR.compile("OTHER_CAUSES"),
)
_NEAR, _FAR = 2, 14  # sentences

Answers = dict[int, tuple[str, Span | None]]
_Found = tuple[int, str, int, int]  # a question, its answer, and the first and last sentence of the evidence


def answer(link: Link, note: Note, known: KnownReactions) -> Answers:
    """Answers what can be answered of a link, and gives each answer's evidence. The first evidence found counts."""
    subject = Subject(link, note, known)
    answers: Answers = {1: (YES, None)} if known(link.drug.name, link.event.name) else {}
    reach = _FAR if known.is_telling(link.event.name) else _NEAR
    for question, said, first, last in (*_worded(subject, reach), *_recovered(subject), *_measured(subject)):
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


def _worded(subject: Subject, reach: int) -> Iterator[_Found]:
    """Tries the questions' patterns on each sentence that bears on the link, together with the next.

    A search for other causes bears on it if it comes within `reach` sentences.
    """
    link, note, seen = subject.link, subject.note, subject.note.sightings
    terms = subject.terms(link.drug.name, link.event.name, *subject.antidotes, *subject.levels)
    numbers = {link.sentence, *seen.sentence[terms].tolist()}
    numbers.update(() if link.past else note.sentences_with(_WORK_UP, link.sentence, reach + 1))
    for number in sorted(numbers):
        items = note.items_of(number, 2)
        for question, said, needs, pattern in _QUESTIONS:
            if needs.search(items):
                own = subject.outline(number)
                following = subject.outline(number + 1) if number + 1 in note.sentences else ""
                if (found := pattern.search(own + following)) and found.start() < len(own):
                    yield question, said, number, number + (found.end() > len(own))


def _recovered(subject: Subject) -> Iterator[_Found]:
    """Finds the event's end, some sentences after the drug was stopped for it."""
    link, note, seen = subject.link, subject.note, subject.note.sightings
    stops = [int(seen.sentence[term]) for term in subject.terms(link.drug.name) if seen.stopped[term]]
    for stop in [each for each in stops if each >= link.event.sentence][:1]:
        for number in note.sentences_with(_MAY_RECOVER, stop + 1, _FAR):
            if _RECOVERY.search(subject.outline(number)):
                yield 3, YES, stop if number - stop <= _NEAR else number, number


def _measured(subject: Subject) -> Iterator[_Found]:
    """Finds the abnormal results that show too much of the drug (question 7) or confirm the event (question 10)."""
    link, seen = subject.link, subject.note.sightings
    own = link.event.sentence
    if link.event.name in subject.levels:
        yield from ((question, YES, own, own) for question in (7, 10))
    if link.event.term >= 0 and seen.is_result[link.event.term]:
        yield 10, YES, own, own
    for question, names in () if link.past else ((7, subject.levels), (10, subject.findings)):
        for term in subject.terms(*names):
            if (
                seen.is_result[term]
                and not seen.negated[term]
                and (seen.is_event[term] or seen.level[term] > 0)
            ):
                yield question, YES, int(seen.sentence[term]), int(seen.sentence[term])
