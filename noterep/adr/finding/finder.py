"""Finds reactions in texts: the steps of this package, in order."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from noterep.adr.finding.course import Courses
from noterep.adr.finding.grammar import DATA_FILES, DRUG, EVENT, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import links_in, worth_reading
from noterep.adr.finding.names import Names
from noterep.adr.finding.note import Note
from noterep.adr.finding.ranking import reaction_of, shown
from noterep.adr.finding.results import SIGHTINGS, Reaction, reaction_table
from noterep.adr.finding.sightings import Results, Sightings
from noterep.adr.settings import Adr
from noterep.core.arrays import Column
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.text.annotator import as_texts
from noterep.text.settings import ContextSetting

_VERSION = 1  # raise it when the code finds other reactions, so that stored ones are found anew


class ReactionFinder:
    """Finds the reactions that texts tell of, for a config's `adr` and `context`.

    `names` turns a typed term into a drug's or an event's name, and `known` answers question 1.
    """

    def __init__(self, settings: Adr | None = None, context: ContextSetting = None) -> None:
        self.settings = settings or Adr()
        self.names = Names(self.settings, context)
        self.known = KnownReactions(self.settings, self.names)
        self._results = Results(self.names)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides what is found."""
        lists = self.settings.drugs, self.settings.events
        rules = [repr(data(name)) for name in DATA_FILES]
        names = self.names.of_concepts.tolist()
        return fingerprint(
            _VERSION, self.names.annotator.fingerprint, names, lists, rules, list(self.known.pairs())
        )

    def find(self, text: str) -> list[Reaction]:
        """Finds the reactions in one text, best first."""
        if not isinstance(text, str):
            raise InputError("Reactions are found in a text: give a str.")
        texts = as_texts(text)
        return [each for first, seen in self._read(texts) for _, each in self._reactions(texts, first, seen)]

    def find_batch(self, texts: Column) -> tuple[pa.Table, pa.Table]:
        """Finds the reactions in many texts, and the drugs and events that they affirm.

        Gives the tables REACTIONS and SIGHTINGS, in the order of the texts. A null text has no rows.
        """
        reactions, sightings = [], [SIGHTINGS.empty_table()]
        for first, seen in self._read(texts):
            reactions += self._reactions(texts, first, seen)
            sightings.append(seen.table(first, self.names))
        return reaction_table(reactions), pa.concat_tables(sightings)

    def _read(self, texts: Column) -> Iterator[tuple[int, Sightings]]:
        """Yields the sightings of one run of texts after another, with the row at which the run starts."""
        first = 0
        for reading in self.names.annotator.read(texts):
            if len(reading.first):
                yield first, Sightings(reading, self.names, self._results)
            first += len(reading.tokens.bounds) - 1

    def _reactions(self, texts: Column, first: int, seen: Sightings) -> Iterator[tuple[int, Reaction]]:
        courses, sentences = Courses(seen, self.known), worth_reading(seen)
        rows = np.union1d(seen.items.row[sentences], courses.rows())
        ranges = [
            map(range, *(np.searchsorted(of, rows, side).tolist() for side in ("left", "right")))  # type: ignore[call-overload]
            for of in (seen.row, seen.items.row, seen.items.row[sentences])
        ]
        for row, terms, own, chosen in zip(rows.tolist(), *ranges, strict=True):
            note = Note(texts[first + row].as_py(), seen, terms, own)
            exposures = courses.exposures(note)
            links = [
                link
                for number in sentences[chosen.start : chosen.stop].tolist()
                for link in links_in(note.sentence(number), seen, self.known)
            ]
            found = [
                reaction_of(link, note, exposures.get(link.drug.name), self.known)
                for link in shown([*links, *courses.links(note, exposures)], self.known)
                if self.names.is_wanted(DRUG, link.drug.name) and self.names.is_wanted(EVENT, link.event.name)
            ]
            found.sort(key=lambda each: (-each.confidence, each.event_span, each.drug_span))
            yield from ((first + row, each) for each in found)


_default = cache(ReactionFinder)


def find_reactions(text: str) -> list[Reaction]:
    """Finds the adverse drug reactions that a text tells of, best first, with one for each drug and event.

    Args:
        text: a clinical note, or any part of one.

    >>> [(each.drug, each.event) for each in find_reactions("Hematuria, likely secondary to Coumadin.")]
    [('warfarin', 'hematuria')]
    """
    return _default().find(text)
