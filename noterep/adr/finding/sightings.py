"""What a run of texts says of each drug, event and result that it names."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from noterep.adr.finding.abnormal import AbnormalResults
from noterep.adr.finding.grammar import DRUG, EVENT, GRAMMAR, LAB, PATTERNS
from noterep.adr.finding.items import Items, as_string
from noterep.adr.finding.names import Names
from noterep.adr.finding.results import SIGHTINGS
from noterep.core.arrays import spans
from noterep.text.reading import Reading

_MARKS = {name: (mark["needs"], GRAMMAR.compile(mark["pattern"])) for name, mark in PATTERNS["marks"].items()}
_IN_PASSING = ["procedure", "review_of_systems"]  # sections whose events count only if they are called new


class Sightings:
    """Arrays with an entry for each of the items' terms. An abnormal result becomes an event, in the items too."""

    def __init__(self, reading: Reading, names: Names, results: AbnormalResults) -> None:
        self.items = items = Items(reading, names)
        self._results = results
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
        sections = np.array([*names.annotator.rules.section_names.to_pylist(), ""])
        self.in_allergies, self._in_passing = (
            np.isin(sections, chosen)[reading.section[mention]] for chosen in (["allergies"], _IN_PASSING)
        )
        self.is_result = items.codes[items.place] == ord(LAB)
        self.level = reading.level[mention]
        self.is_past_limit = results.are_past_limit(concept, self.value, self.level)
        self._make_events_of_results(results)
        self.is_drug, self.is_event = (items.codes[items.place] == ord(kind) for kind in (DRUG, EVENT))
        self.started, self.given, self.planned, self.new, self.lasting, self.explained = (
            self._marked(name) for name in ("started", "given", "planned", "new", "lasting", "explained")
        )
        self.stopped |= self.is_drug & self._marked("stopped")
        self.string = as_string(items.codes)

    @cached_property
    def affirmed(self) -> np.ndarray:
        """Which are drugs that the patient took, or events that the patient had."""
        is_taken = self.is_drug & (self.stopped | ~(self.negated | self.planned & self.uncertain))
        is_idle = ~self.new & (self._in_passing | self._marked("idle"))
        return ~self.family & (is_taken | self.is_event & ~(self.negated | self.uncertain | is_idle))

    @cached_property
    def at(self) -> np.ndarray:
        """For each item, the number of its term, or -1."""
        terms = np.full(len(self.items.codes), -1, np.int32)
        terms[self.items.place] = np.arange(len(self.name))
        return terms

    def events_measured(self, term: int) -> set[str]:
        """Names the events that a result bears on, as potassium does on hyperkalemia."""
        return self._results.events_of(self.items.terms.concept[term])

    def shown_by(self, term: int) -> str | None:
        """Names the event that a result shows, even if it is only a little out of range."""
        if self.negated[term] or not (self.is_event[term] or self.level[term]):
            return None
        events = self._results.events["high" if self.level[term] > 0 else "low"]
        return self.name[term] if self.is_event[term] else events[self.items.terms.concept[term]]

    def is_better(self, term: int, earlier: int) -> bool:
        """Tells whether a result repeats an abnormal one, and is in range or no longer past its limit."""
        concept = self.items.terms.concept
        is_repeat = term > earlier and concept[term] == concept[earlier] and not np.isnan(self.value[term])
        return is_repeat and not self.is_event[term] and (self.is_past_limit[earlier] or not self.level[term])

    def has_turned(self, term: int, events: list[str]) -> bool:
        """Tells whether a result is said to move away from some events, as "creatinine fell" does from a high one."""
        concept, name = self.items.terms.concept[term], self.name[term]
        high, low = (self._results.events[direction][concept] for direction in ("high", "low"))
        return name in (high, low) and name not in events and not self.negated[term]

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

    def _make_events_of_results(self, results: AbnormalResults) -> None:
        """Makes an event of each result that is called abnormal or lies past a limit."""
        by_level = self.is_past_limit | np.isnan(self.value) | self._marked("blamed")
        is_so = {
            "abnormal": self._marked("abnormal"),
            "low": self._marked("low") | by_level & (self.level < 0),
            "high": self._marked("high") | by_level & (self.level > 0),
        }
        for direction, chosen in is_so.items():
            terms = np.flatnonzero(chosen & self.is_result)
            self.name[terms] = results.events[direction][self.items.terms.concept[terms]]
            self.items.codes[self.items.place[terms]] = ord(EVENT)

    def _marked(self, name: str) -> np.ndarray:
        """Tells which terms lie in a match of one of the `marks`."""
        (kind, cues), pattern = _MARKS[name]
        items = self.items
        chosen = items.of_sentences(items.having(kind) & items.having(cues))
        found = [match.span() for match in pattern.finditer(as_string(items.codes[chosen]))]
        is_inside = np.zeros(len(items.codes), bool)
        is_inside[chosen[spans(*np.array(found, np.int64).reshape(-1, 2).T)[1]]] = True
        return is_inside[items.place]
