"""One text of a run, for the steps that look at it closely."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from noterep.adr.finding.grammar import GRAMMAR, PATTERNS
from noterep.adr.finding.sentences import Sentence
from noterep.adr.finding.sightings import Sightings

_NEW_PROBLEM = GRAMMAR.compile(PATTERNS["new_problem"])


class Note:
    """A text with its sightings. Its sentences are parsed when they are first asked for."""

    def __init__(self, text: str, sightings: Sightings, terms: range, sentences: range) -> None:
        self.text, self.sightings, self.terms, self.sentences = text, sightings, terms, sentences
        self._parsed: dict[int, Sentence] = {}

    def sentence(self, number: int) -> Sentence:
        if number not in self._parsed:
            self._parsed[number] = Sentence(self.sightings, self.text, number)
        return self._parsed[number]

    def items_of(self, first: int, count: int = 1) -> str:
        """Gives the items of some sentences, as far as the text goes."""
        bounds = self.sightings.items.bounds
        return self.sightings.string[bounds[first] : bounds[min(first + count, self.sentences.stop)]]

    def sentences_with(self, pattern: re.Pattern[str], numbers: Iterable[int]) -> list[int]:
        """Chooses, of some sentences, those of this text whose items have a match of a pattern."""
        return [each for each in numbers if each in self.sentences and pattern.search(self.items_of(each))]

    def passage(self, first: int, most: int) -> range:
        """Gives a sentence and at most some more after it, until the note turns to another problem."""
        stops = self.sentences_with(_NEW_PROBLEM, range(first + 1, first + most + 1))
        return range(first, min(*stops, first + most + 1, self.sentences.stop))

    def chosen(self, mask: np.ndarray) -> list[int]:
        """Gives those of this text's terms that a mask of all the run's terms chooses."""
        return (mask[self.terms.start : self.terms.stop].nonzero()[0] + self.terms.start).tolist()

    @cached_property
    def terms_by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for term, name in zip(
            self.terms, self.sightings.name[self.terms.start : self.terms.stop], strict=True
        ):
            found.setdefault(name, []).append(term)
        return found

    @cached_property
    def results_by_event(self) -> dict[str, list[int]]:
        """The results that measure each event, whether they are abnormal or not."""
        found: dict[str, list[int]] = {}
        for term in self.chosen(self.sightings.is_result):
            for event in self.sightings.events_measured(term):
                found.setdefault(event, []).append(term)
        return found
