"""Links a drug to a later event that it is known to cause, where no note has put the two together."""

from collections.abc import Iterator

from noterep.adr.cases.claims import DAY, Basis, Cited, Claim, Sighting
from noterep.adr.cases.courses import LINGERS, Course, History
from noterep.adr.cases.episodes import EPISODE
from noterep.adr.entries import RULES
from noterep.adr.knowledge import Knowledge, Watch
from noterep.adr.scale import YES
from noterep.adr.spans import overlaps

_SOON = 30 * DAY  # the delay at which the time since the drug's start counts half


def links(history: History, knowledge: Knowledge) -> Iterator[Claim]:
    """Gives a claim for each sighting of an event that began while a drug that causes it was being taken."""
    for drug in history.courses:
        watched = knowledge.watched(drug)
        for event in sorted(watched.keys() & history.events.keys()):
            watch = watched[event]
            for onset in history.bouts(event, EPISODE if watch.is_serious else LINGERS):
                course = history.course_before(drug, onset.time)
                if course and _is_suspect(history, course, event, onset, watch):
                    last = min(course.end, onset.time + EPISODE)
                    yield from (
                        _claim(course, onset, each, watch, knowledge)
                        for each in history.events[event]
                        if onset.time <= each.time <= last and not each.is_old
                    )


def _is_suspect(history: History, course: Course, event: str, onset: Sighting, watch: Watch) -> bool:
    if watch.days and onset.time - course.start > watch.days * DAY:
        return False
    # The first stage has read a sentence that has both, and found an indication there, or some other cause.
    if any(_in_one_sentence(each, onset) for each in history.drugs[course.first.name]):
        return False
    sightings = history.like(event)
    if any(each.explained and 0 <= each.time - onset.time <= EPISODE for each in sightings):
        return False
    # A serious event is new each time. Another that the patient once had is likelier to be the same complaint.
    had_it = any(each.is_old and each.time <= onset.time for each in sightings)
    return watch.is_serious or onset.started or not had_it


def _in_one_sentence(drug: Sighting, event: Sighting) -> bool:
    one, other = drug.passage, event.passage
    return bool(
        one
        and other
        and one.version == other.version
        and one.span
        and other.span
        and overlaps(one.span, [other.span])
    )


def _claim(course: Course, onset: Sighting, seen: Sighting, watch: Watch, knowledge: Knowledge) -> Claim:
    assert seen.passage
    closeness = _SOON / (_SOON + onset.time - course.start)
    was_stopped = course.stop is not None and 0 <= course.stop.time - onset.time <= 7 * DAY
    confidence = 0.4 * watch.is_serious + 0.3 * closeness + 0.15 * was_stopped + 0.15 * (not seen.is_result)
    drug, answers = course.first.name, {2: cited(course.first)}
    if knowledge.is_excess_of(drug, seen.name):
        answers[7] = cited(seen)
    if seen.is_result:
        answers[10] = cited(seen)
    return Claim(drug, seen.name, Basis.LINKED, confidence, seen.passage, answers)


def cited(sighting: Sighting) -> Cited:
    """Answers yes, with a sighting's sentence as the evidence."""
    return Cited(YES, RULES, sighting.passage, sighting.passage and sighting.passage.span)
