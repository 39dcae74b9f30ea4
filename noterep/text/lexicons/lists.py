"""Reads the built-in lexicon's own lists of terms, which are in noterep/text/data.

Concepts are divided by line breaks or `|`, and a concept's terms by `;`. Its first term is its name.

    fever(s); pyrexia                    (s) and (es) add a plural
    chest {pain,pressure}                braces hold other words for the same concept
    $joint = knee; {hip,coxal}           defines a set for the rest of the file
    $joint pain; pain in the $joint      one concept for each member of the set

Where an installed dictionary knows the name, the terms are added to the dictionary's concept, unless it is marked:

    +vertigo                             stands apart from the dictionary's concept, dizziness
    =kidney stone(s)                     gives its name to the dictionary's concept, kidney calculi

Entries with the same name are one concept, and a mark on one of them holds for all.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from noterep.text.cue_lists import expand
from noterep.text.lexicon import data_lines

_PLURAL = re.compile(r"\((e?s)\)")
_SET = re.compile(r"\$\w+")


class Entry(NamedTuple):
    terms: list[str]
    mark: str  # "+", "=" or none

    @property
    def name(self) -> str:
        return self.terms[0].lower()


def read_list(name: str) -> Iterator[Entry]:
    """Yields each concept of the list with this file name, with its patterns written out."""
    for concept in _written_out(data_lines(name)):
        unmarked = concept.lstrip("+= ")
        patterns = _PLURAL.sub(r"{,\1}", unmarked).split(";")
        terms = [term for pattern in patterns for term in expand(pattern, {})]
        yield Entry(terms, concept.removesuffix(unmarked).strip())


def _written_out(lines: list[str]) -> Iterator[str]:
    """Yields the lines' concepts one by one, each once for every member of the set that it names."""
    sets = {}
    for line in lines:
        name, defines, members = line.partition(" = ")
        if defines:
            sets[name] = members.split("; ")
            continue
        for concept in line.split("|"):
            if found := _SET.search(concept):
                yield from (concept.replace(found[0], member) for member in sets[found[0]])
            else:
                yield concept
