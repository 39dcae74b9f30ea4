"""Makes an episode's row of the cases: its rank, its answers from all its notes, and those notes."""

from collections.abc import Iterator, Sequence

from noterep.adr.cases.claims import Basis, Cited, Claim, Passage
from noterep.adr.cases.courses import History
from noterep.adr.cases.episodes import Episode
from noterep.adr.cases.links import cited
from noterep.adr.knowledge import Knowledge
from noterep.adr.scale import QUESTIONS, REVIEWER, RULES, UNKNOWN, YES, total_and_category
from noterep.adr.spans import Span
from noterep.adr.tables import CASE_ANSWER_PARTS, Row

# Each basis has its own range of `confidence`, so that one sort ranks the queue.
_RANGES = {
    Basis.STATED: (0.5, 1),
    Basis.LINKED: (0.25, 0.5),
    Basis.PAST: (0, 0.25),
    Basis.ANSWERED: (0.5, 0.5),
}
_NOWHERE = None, None


def case_row(episode: Episode, earlier: Sequence[Episode], history: History, knowledge: Knowledge) -> Row:
    """Gives a row of the cases, without its id and patient, and with its `notes`."""
    best, answers = episode.best, _answers(episode, earlier, history, knowledge)
    low, high = _RANGES[best.basis]
    row: Row = {
        "drug": episode.drug,
        "drug_class": knowledge.drug_class(episode.drug),
        "event": episode.event,
        "first_time": episode.start,
        "last_time": episode.claims[-1].time,
        "confidence": low + (high - low) * best.confidence,
        "past": best.basis == Basis.PAST,
        "linked": best.basis == Basis.LINKED,
        "note_id": best.passage.note_id,
        "sentence": best.passage.sentence and " ".join(best.passage.sentence.split()),
        "notes": list(_notes(episode, answers)),
    }
    row |= {f"q{number}": UNKNOWN for number in QUESTIONS}
    for number, (answer, source, passage, span) in answers.items():
        parts = answer, source, passage and passage.note_id, *(span or _NOWHERE)
        row |= {f"q{number}{name}": part for name, part in zip(CASE_ANSWER_PARTS, parts, strict=True)}
    row["total"], row["category"] = total_and_category(tuple(row[f"q{number}"] for number in QUESTIONS))
    return row


def _answers(
    episode: Episode, earlier: Sequence[Episode], history: History, knowledge: Knowledge
) -> dict[int, Cited]:
    """Takes each answer from a reviewer, or else from the latest note that has one, or else from the whole record."""
    offered = list(_from_the_record(episode, earlier, history, knowledge))
    for claim, _ in sorted(
        _with_repeats(episode), key=lambda each: (each[0].basis != Basis.LINKED, not each[1])
    ):
        # To a note that recalls this very episode, it is an earlier reaction.
        recalls = claim.basis == Basis.PAST and episode.start < claim.time
        offered += [
            (number, each)
            for number, each in claim.answers.items()
            if each.source == REVIEWER or not (recalls and number == 9)
        ]
    return dict(sorted(offered, key=lambda each: (each[1].source == REVIEWER, each[1].answer != UNKNOWN)))


def _from_the_record(
    episode: Episode, earlier: Sequence[Episode], history: History, knowledge: Knowledge
) -> Iterator[tuple[int, Cited]]:
    if source := knowledge.known_by(episode.drug, episode.event):
        yield 1, Cited(YES, source)
    if episode.best.basis == Basis.PAST:
        return
    onset = history.onset(episode.event, episode.start)
    if onset and (course := history.course_before(episode.drug, onset.time)):
        yield 2, cited(course.first)
    responses = history.after_stopping(episode.drug, episode.event, episode.start)
    yield from ((number, cited(seen)) for number, seen in zip((3, 4), responses, strict=True) if seen)
    yield from (
        each for sign in reversed(episode.signs) for each in sign.answers.items() if each[0] in (7, 10)
    )
    for other in earlier:
        is_alike = knowledge.is_similar_drug(other.drug, episode.drug) and knowledge.related(
            other.event, episode.event
        )
        is_over = (other.start if other.last_news is None else other.last_news) < episode.start
        if is_alike and is_over and other.best.basis in (Basis.PAST, Basis.STATED):
            yield 9, Cited(YES, RULES, other.best.passage, other.best.passage.span)


def _with_repeats(episode: Episode) -> Iterator[tuple[Claim, bool]]:
    """Tells of each claim whether it only copies or recalls what an earlier note said."""
    first_in: dict[str, str] = {}
    for claim in episode.claims:
        note, wording = claim.passage.note_id, claim.passage.wording
        is_copy = bool(wording) and first_in.setdefault(wording, note) != note
        yield claim, is_copy or (claim.basis == Basis.PAST and note != episode.claims[0].passage.note_id)


def _notes(episode: Episode, answers: dict[int, Cited]) -> Iterator[Row]:
    """Gives each note once, at its best passage."""
    claimed = sorted(_with_repeats(episode), key=lambda each: (each[0].passage.span is None, each[1]))
    passages = [(claim.passage, repeats) for claim, repeats in claimed]
    passages += [(each.passage, False) for each in answers.values() if each.passage]
    of_note: dict[str, tuple[Passage, bool]] = {}
    for passage, repeats in passages:
        of_note.setdefault(passage.note_id, (passage, repeats))
    for passage, repeats in sorted(of_note.values(), key=lambda each: (each[0].note_time, each[0].note_id)):
        spans = _edges("drug_", passage.drug) | _edges("event_", passage.event) | _edges("", passage.span)
        yield passage._asdict() | spans | {"repeats": repeats}


def _edges(prefix: str, span: Span | None) -> Row:
    return dict(zip((f"{prefix}start", f"{prefix}end"), span or _NOWHERE, strict=True))
