"""The built-in lexicon with the names, hierarchy and codes of its concepts."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.text.catalog import Description, facts_of
from noterep.text.lexicon import data_lines
from noterep.text.lexicons import builtin
from noterep.text.lexicons.builtin_parents import Group, Hierarchy
from noterep.text.settings import LexiconSource

files = builtin.files


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    terms = builtin.read(source)
    names: dict[str, str] = {}
    parents, ingredients = [], []
    for name in source.groups or builtin.GROUPS:
        group = Group(name, terms.filter(pc.starts_with(terms["concept_id"], f"{name}/")))
        hierarchy = Hierarchy(group)
        names |= group.names
        parents += hierarchy.links()
        ingredients += hierarchy.ingredients
    return terms, Description(
        names=facts_of(names.items()),
        parents=facts_of(parents),
        ingredients=facts_of(ingredients),
        codes=facts_of(list(_codes())),
    )


def _codes() -> Iterator[tuple[str, str]]:
    for line in data_lines("codes.txt"):
        concept_id, *codes = line.split()
        yield from ((concept_id, code) for code in codes)
