"""When a patient took each drug, and when each event began, by all their notes and orders."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from noterep.adr.cases.claims import DAY, Sighting
from noterep.adr.knowledge import Knowledge

# How long a drug is taken to go on after the last sign of it.
_AFTER_NOTE, _AFTER_ORDER, _AFTER_STOP = 180 * DAY, 90 * DAY, 14 * DAY
# An event that is noted within a day of an order is as likely to be the reason for it.
_ORDER_LAG = DAY
# An event that is noted again within this time may never have gone.
LINGERS = 365 * DAY
# How soon a drug is stopped for an event, and how soon the event answers to that or to a restart.
_RESPONSE = 30 * DAY
_RECHALLENGE = 60 * DAY  # a drug that is restarted later begins another story
_TIME = attrgetter("time")


@dataclass
class Course:
    """A stretch of time in which a drug was taken, or still acted."""

    first: Sighting
    end: int
    stop: Sighting | None = None

    @property
    def start(self) -> int:
        """The time after which an event is known to have come later than the drug."""
        return self.first.time + (0 if self.first.passage else _ORDER_LAG)


class History:
    """One patient's sightings."""

    def __init__(self, sightings: Iterable[Sighting], knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self.drugs: dict[str, list[Sighting]] = defaultdict(list)
        self.events: dict[str, list[Sighting]] = defaultdict(list)
        for each in sorted(
            sightings, key=lambda each: (each.time, each.stopped, each.name, each.passage or ())
        ):
            (self.drugs if each.is_drug else self.events)[each.name].append(each)
        self.courses = {drug: _courses(own) for drug, own in self.drugs.items()}
        self._like: dict[str, list[Sighting]] = {}

    def like(self, event: str) -> list[Sighting]:
        """Gives the sightings of an event under any name, wider or narrower, in order of time."""
        if event not in self._like:
            related = (own for name, own in self.events.items() if self._knowledge.related(name, event))
            self._like[event] = sorted((each for own in related for each in own), key=_TIME)
        return self._like[event]

    def bouts(self, event: str, lingers: int = LINGERS) -> list[Sighting]:
        """Gives the first sighting of each bout of an event, which is over once it goes unnoted for some time."""
        current = [each for each in self.like(event) if not each.is_old]
        return [*current[:1], *(each for last, each in pairwise(current) if each.time - last.time > lingers)]

    def onset(self, event: str, time: int) -> Sighting | None:
        """Finds the first sighting of the bout of an event that was the latest at a time."""
        return next((each for each in reversed(self.bouts(event)) if each.time <= time), None)

    def course_before(self, drug: str, onset: int) -> Course | None:
        """Finds the course of a drug that had begun, and still acted, when an event began."""
        return next((each for each in self.courses.get(drug, ()) if each.start < onset <= each.end), None)

    def after_stopping(self, drug: str, event: str, onset: int) -> tuple[Sighting | None, Sighting | None]:
        """Finds where an event improved once its drug was stopped, and where it came back once that was restarted."""
        of_drug = sorted(
            (each for name, own in self.drugs.items() if self._knowledge.covers(drug, name) for each in own),
            key=_TIME,
        )
        stop = next(
            (each.time for each in of_drug if each.stopped and 0 <= each.time - onset <= _RESPONSE), None
        )
        if stop is None:
            return None, None
        taken = [each for each in of_drug if each.time > stop and not (each.stopped or each.is_old)]
        restart = next((each.time for each in taken if each.started or not each.passage), None)
        current = [each for each in self.like(event) if not each.is_old]
        last = min(stop + _RESPONSE, restart or stop + _RESPONSE)
        better = next((each for each in current if each.improved and stop < each.time <= last), None)
        if restart is None or restart - stop > _RECHALLENGE:
            return better, None
        news = (each for each in current if each.started and not (each.improved or each.explained))
        return better, next((each for each in news if 0 < each.time - restart <= _RESPONSE), None)


def _courses(sightings: list[Sighting]) -> list[Course]:
    courses: list[Course] = []
    for each in sightings:
        going = courses[-1] if courses and each.time <= courses[-1].end else None
        if each.stopped:
            if going and not going.stop:
                going.stop, going.end = each, each.time + _AFTER_STOP
        elif not each.is_old:
            end = each.time + (_AFTER_NOTE if each.passage else _AFTER_ORDER)
            if going:
                going.stop, going.end = None, max(end, going.end)
            else:
                courses.append(Course(each, end))
    return courses
