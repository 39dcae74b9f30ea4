"""What a run of texts says of each drug, event and result that it names."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from noterep.adr.finding.grammar import DRUG, EVENT, GRAMMAR, LAB, data
from noterep.adr.finding.items import Items, as_string
from noterep.adr.finding.names import Names
from noterep.adr.finding.results import SIGHTINGS
from noterep.core.arrays import spans
from noterep.text.reading import Reading

_MARKS = {
    name: (mark["needs"], GRAMMAR.compile(mark["pattern"]))
    for name, mark in data("patterns")["marks"].items()
}
_DIRECTIONS = ("high", "low", "abnormal")


class Results:
    """For each concept that is a result, the event that a high, low or abnormal one is, and the limits for that."""

    def __init__(self, names: Names) -> None:
        listed = data("events")["results"]
        self.events = {direction: np.full(len(names.kinds), None) for direction in _DIRECTIONS}
        self.limits = {direction: np.full(len(names.kinds), np.nan) for direction in _DIRECTIONS}
        results = np.flatnonzero(names.kinds == ord(LAB))
        for direction in _DIRECTIONS:
            self.events[direction][results] = f"{direction} " + names.of_concepts[results]
        for name, directions in zip(names.look_up(LAB, list(listed)), listed.values(), strict=True):
            concepts = results[names.of_concepts[results] == name]
            for direction, (event, *limit) in directions.items():
                self.events[direction][concepts] = names.event(event) or event
                self.limits[direction][concepts] = limit or np.nan


class Sightings:
    """Arrays with an entry for each of the items' terms. An abnormal result becomes an event, in the items too."""

    def __init__(self, reading: Reading, names: Names, results: Results) -> None:
        self.items = items = Items(reading, names)
        concept, mention = items.terms.concept, items.terms.mention
        self.sentence = items.sentence[items.place]
        self.row = items.row[self.sentence]
        self.name = names.of_concepts[concept]
        self.start, self.end = items.spans(items.place, items.place + 1)
        self.value = reading.value[mention]
        self.negated, self.family, self.uncertain, self.historical, self.allergy, self.stopped = (
            reading.flag(name)[mention]
            for name in ("negated", "family", "uncertain", "historical", "allergy", "stopped")
        )
        self.is_result = items.codes[items.place] == ord(LAB)
        self.is_high = self._read_results(results, reading.level[mention])
        self.is_drug, self.is_event = (items.codes[items.place] == ord(kind) for kind in (DRUG, EVENT))
        self.started, self.given, self.planned, self.new, self.explained = (
            self._marked(name) for name in ("started", "given", "planned", "new", "explained")
        )
        self.string = as_string(items.codes)

    @cached_property
    def affirmed(self) -> np.ndarray:
        """Which are drugs that the patient took, or events that the patient had."""
        is_denied = self.negated & ~self.stopped | self.family
        return ~is_denied & (
            self.is_drug & ~(self.planned & self.uncertain) | self.is_event & ~self.uncertain
        )

    @cached_property
    def at(self) -> np.ndarray:
        """For each item, the number of its term, or -1."""
        terms = np.full(len(self.items.codes), -1, np.int32)
        terms[self.items.place] = np.arange(len(self.name))
        return terms

    def table(self, first_row: int, names: Names) -> pa.Table:
        """Gives the affirmed drugs and events that the config asks for, as SIGHTINGS."""
        kept = np.flatnonzero(self.affirmed)
        kept = kept[names.are_wanted(self.name[kept], self.is_drug[kept])]
        bounds, sentence, is_drug = self.items.bounds, self.sentence[kept], self.is_drug[kept]
        columns = [
            self.row[kept] + first_row,
            self.name[kept],
            is_drug,
            self.start[kept],
            self.end[kept],
            *self.items.spans(bounds[sentence], bounds[sentence + 1]),
            np.where(is_drug, self.started[kept], self.new[kept]),
            self.stopped[kept],
            self.historical[kept],
            self.allergy[kept],
            self.explained[kept] & ~is_drug,
            pa.array(np.where(self.is_result[kept], self.value[kept], np.nan), from_pandas=True),
        ]
        return pa.table(columns, SIGHTINGS)

    def _read_results(self, results: Results, level: np.ndarray) -> np.ndarray:
        """Makes events of the results that are called abnormal or lie past a limit, and tells which are high."""
        concept, has_no_value = self.items.terms.concept, np.isnan(self.value)
        # The annotator's level knows the units, and the limits pass over what is only a little abnormal.
        value = np.where(
            (level < 0) & (self.value >= 1000), self.value / 1000, self.value
        )  # cells per microliter
        is_so = {
            "abnormal": self._marked("abnormal"),
            "low": self._marked("low")
            | (level < 0) & (has_no_value | (value <= results.limits["low"][concept])),
            "high": self._marked("high")
            | (level > 0) & (has_no_value | (value >= results.limits["high"][concept])),
        }
        for direction, chosen in is_so.items():
            terms = np.flatnonzero(chosen & self.is_result)
            self.name[terms] = results.events[direction][concept[terms]]
            self.items.codes[self.items.place[terms]] = ord(EVENT)
        return self.is_result & (is_so["high"] | (level > 0))

    def _marked(self, name: str) -> np.ndarray:
        """Tells which terms lie in a match of one of the `marks`."""
        (kind, cues), pattern = _MARKS[name]
        items = self.items
        chosen = items.of_sentences(items.having(kind) & items.having(cues))
        found = [match.span() for match in pattern.finditer(as_string(items.codes[chosen]))]
        is_inside = np.zeros(len(items.codes), bool)
        is_inside[chosen[spans(*np.array(found, np.int64).reshape(-1, 2).T)[1]]] = True
        return is_inside[items.place]
