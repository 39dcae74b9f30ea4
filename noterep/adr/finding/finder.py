"""Finds reactions in texts: the steps of this package, in order."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from noterep.adr.finding.abnormal import AbnormalResults
from noterep.adr.finding.course import Courses
from noterep.adr.finding.grammar import DATA_FILES, data
from noterep.adr.finding.known import KnownReactions
from noterep.adr.finding.links import links_in, worth_reading
from noterep.adr.finding.names import Names
from noterep.adr.finding.note import Note
from noterep.adr.finding.ranking import ranked, with_members
from noterep.adr.finding.results import SIGHTINGS, Reaction, reaction_table
from noterep.adr.finding.sightings import Sightings
from noterep.adr.settings import Adr
from noterep.core.arrays import Column
from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.text.matcher import match
from noterep.text.settings import ContextSetting
from noterep.text.tokenizer import tokenize_one

_VERSION = 2  # raise it when the code finds other reactions, so that stored ones are found anew


class ReactionFinder:
    """Finds the reactions that texts tell of, for a config's `adr` and `context`.

    `names` turns a typed term into a drug's or an event's name, and `known` answers question 1.
    """

    def __init__(self, settings: Adr | None = None, context: ContextSetting = None) -> None:
        self.settings = settings or Adr()
        self.names = Names(self.settings, context)
        self.known = KnownReactions(self.settings, self.names)
        self._results = AbnormalResults(self.names)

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
        annotator, tokens = self.names.annotator, tokenize_one(text)
        reading = annotator.read_around(tokens, *match(tokens, annotator.lexicon.trie))
        if not len(reading.first):
            return []
        return [each for _, each in self._reactions(Sightings(reading, self.names, self._results), [text])]

    def find_batch(self, texts: Column) -> tuple[pa.Table, pa.Table]:
        """Finds the reactions in many texts, and the drugs and events that they affirm.

        Gives the tables REACTIONS and SIGHTINGS, in the order of the texts. A null text has no rows.
        """
        reactions, sightings, first = [], [SIGHTINGS.empty_table()], 0
        for reading in self.names.annotator.read(texts):
            count = len(reading.tokens.bounds) - 1
            if len(reading.first):
                seen = Sightings(reading, self.names, self._results)
                found = self._reactions(seen, texts.slice(first, count).to_pylist())
                reactions += [(first + row, reaction) for row, reaction in found]
                sightings.append(seen.table(first, self.names))
            first += count
        return reaction_table(reactions), pa.concat_tables(sightings)

    def _reactions(self, seen: Sightings, texts: list[str]) -> Iterator[tuple[int, Reaction]]:
        """Yields the reactions of a run of texts, each with its text's row."""
        courses, sentences = Courses(seen, self.known), worth_reading(seen)
        rows = np.union1d(seen.items.row[sentences], courses.rows())
        ranges = (_ranges(of, rows) for of in (seen.row, seen.items.row, seen.items.row[sentences]))
        for row, terms, own, chosen in zip(rows.tolist(), *ranges, strict=True):
            note = Note(texts[row], seen, terms, own)
            exposures = courses.exposures(note)
            worded = [
                link
                for place in chosen
                for link in links_in(note.sentence(int(sentences[place])), seen, self.known)
            ]
            links = [*with_members(worded, exposures, self.names), *courses.links(note, exposures)]
            yield from ((row, each) for each in ranked(links, note, exposures, self.names, self.known))


def _ranges(sorted_rows: np.ndarray, rows: np.ndarray) -> Iterator[range]:
    """Gives the places that each of some rows has among sorted ones."""
    return map(
        range, sorted_rows.searchsorted(rows).tolist(), sorted_rows.searchsorted(rows, "right").tolist()
    )


_default = cache(ReactionFinder)


def find_reactions(text: str) -> list[Reaction]:
    """Finds the adverse drug reactions that a text tells of, best first, with one for each drug and event.

    Args:
        text: a clinical note, or any part of one.

    >>> [(each.drug, each.event) for each in find_reactions("Hematuria, likely secondary to Coumadin.")]
    [('warfarin', 'hematuria')]
    """
    return _default().find(text)
