"""Which event a high or low result is: a potassium of 6.5 is hyperkalemia."""

import numpy as np

from noterep.adr.finding.grammar import LAB, data
from noterep.adr.finding.names import Names

_DIRECTIONS = ("high", "low", "abnormal")


class AbnormalResults:
    """For each concept that is a result, the event that a high, low or abnormal one is, and the limits for that."""

    def __init__(self, names: Names) -> None:
        listed = data("events")["results"]
        self.events = {direction: np.full(len(names.kinds), None) for direction in _DIRECTIONS}
        self._limits = {direction: np.full(len(names.kinds), np.nan) for direction in _DIRECTIONS}
        results = np.flatnonzero(names.kinds == ord(LAB))
        for direction in _DIRECTIONS:
            self.events[direction][results] = f"{direction} " + names.of_concepts[results]
        for name, directions in zip(names.look_up(LAB, list(listed)), listed.values(), strict=True):
            concepts = results[names.of_concepts[results] == name]
            for direction, (event, *limit) in directions.items():
                self.events[direction][concepts] = names.event(event) or event
                self._limits[direction][concepts] = limit or np.nan

    def events_of(self, concept: int) -> set[str]:
        """Names the events that a result would be if it were abnormal."""
        return {events[concept] for events in self.events.values()}

    def are_past_limit(self, concept: np.ndarray, value: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Tells which values are abnormal, by the annotator's level, and more than a little."""
        in_thousands = np.where(value >= 1000, value / 1000, value)  # of cells in a microliter
        is_low = (level < 0) & (in_thousands <= self._limits["low"][concept])
        return is_low | (level > 0) & (value >= self._limits["high"][concept])
