"""The limits past which a measurement is high or low, and which concepts they are for."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask, offsets_of
from noterep.text.lexicon import Lexicon, data_lines
from noterep.text.matcher import match
from noterep.text.settings import Limits
from noterep.text.tokenizer import tokenize

# The columns of a table of limits. The unit is an index into the rules' phrases.
UNIT, LOWEST, HIGHEST, LEAST, MOST = range(5)
COLUMNS = 5
_MEASURED = "^(lab|vital)/"


class Range(NamedTuple):
    terms: str  # of the measurement, with semicolons between them
    unit: str
    limits: tuple[
        float, ...
    ]  # the lowest and highest that are normal, and the least and most that are possible


def site_ranges(site: Mapping[str, Limits]) -> list[Range]:
    """Turns the key `context.ranges` into ranges, which hold for a value in any unit."""
    return [
        Range(term, "", (_or_nan(limits.low), _or_nan(limits.high), -np.inf, np.inf))
        for term, limits in site.items()
    ]


@cache
def builtin_ranges() -> list[Range]:
    ranges: list[Range] = []
    for line in data_lines("ranges.txt"):
        terms, units, *limits = (cell.strip() for cell in line.split("|"))
        terms, numbers = terms or ranges[-1].terms, tuple(float(cell or "nan") for cell in limits)
        ranges += [Range(terms, unit.strip(), numbers) for unit in units.split(";")]
    return ranges


def rows_by_concept(lexicon: Lexicon, terms: pa.Array) -> np.ndarray:
    """Finds each concept's first row of limits and the row after its last, or -1 twice if it is no measurement.

    A range is for whatever concept the lexicon gives its terms, so it serves any lexicon, with all its synonyms.
    The first range that names a concept has it.
    """
    rows = np.full((len(lexicon.concept_ids), 2), -1, np.int32)
    if len(terms):
        rows[mask(pc.match_substring_regex(lexicon.concept_ids, _MEASURED))] = 0
    owners, examples = [], []
    for first, stop, names in _runs(terms.to_pylist()):
        for name in names.split(";"):
            owners.append((first, stop))
            examples.append(f"{name} 4.0")  # a number settles that "potassium" is the test
    for example, concept in reversed(list(_concepts_of(examples, lexicon))):
        if not lexicon.is_drug[concept]:
            rows[concept] = owners[example]
    return rows


def _or_nan(limit: float | None) -> float:
    return np.nan if limit is None else limit


def _runs(terms: list[str]) -> Iterator[tuple[int, int, str]]:
    starts = [row for row, names in enumerate(terms) if row == 0 or names != terms[row - 1]]
    for first, stop in zip(starts, [*starts[1:], len(terms)], strict=False):
        yield first, stop, terms[first]


def _concepts_of(examples: list[str], lexicon: Lexicon) -> Iterator[tuple[int, int]]:
    """Yields each example's number with its concept, if one term covers all of it but its last word."""
    runs = list(tokenize(pa.array(examples, pa.large_string())))
    for tokens, done in zip(
        runs, offsets_of(np.array([len(run.bounds) - 1 for run in runs], int)), strict=False
    ):
        first, stop, concept = match(tokens, lexicon.trie)
        example = np.searchsorted(tokens.bounds, first, "right") - 1
        is_whole = (first == tokens.bounds[example]) & (stop == tokens.bounds[example + 1] - 1)
        yield from zip((done + example[is_whole]).tolist(), concept[is_whole].tolist(), strict=True)
