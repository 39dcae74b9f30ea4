"""Adds terms to a compiled lexicon, and looks terms up in one."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from noterep.text.annotator import Annotator
from noterep.text.lexicon import Lexicon, compile_lexicon, term_table
from noterep.text.matcher import match
from noterep.text.tokenizer import tokenize
from noterep.text.trie import Trie

Terms = Mapping[str, Sequence[str]]  # by name; a name is a term too
NO_CONCEPT = -1
_ADDED = "/added/"  # between the group and the name in an id, so that it is none of the lexicon's


def lexicon_of(*lists: tuple[str, Terms]) -> Lexicon:
    """Compiles some groups' terms. A term that two lists have goes to the earlier."""
    tables = []
    for group, listed in lists:
        rows = [(group + _ADDED + name, term) for name, terms in listed.items() for term in (name, *terms)]
        tables.append(term_table(*map(list, zip(*rows, strict=True))))
    return compile_lexicon(tables)


def names_in(added: Lexicon) -> list[str]:
    """Gives the name of each concept of `lexicon_of`."""
    return [each.partition(_ADDED)[2] for each in added.concept_ids.to_pylist()]


def extended(annotator: Annotator, added: Lexicon) -> Annotator:
    """Puts more concepts after an annotator's own. A term that both have goes to the added concept."""
    own = annotator.lexicon
    keys = np.concatenate([added.trie.keys, own.trie.keys])
    shifted = added.trie.nodes + 2 * len(own.concept_ids) * (added.trie.nodes > 1)
    nodes = np.concatenate([shifted, own.trie.nodes])
    phrases, first = np.unique(keys[nodes > 1], return_index=True)
    trie = Trie.build(phrases, (nodes[nodes > 1][first] >> 1) - 1, keys[nodes & 1 == 1])
    ids = pa.concat_arrays([own.concept_ids, added.concept_ids])
    arrays = {"keys": pa.array(trie.keys), "nodes": pa.array(trie.nodes), "concept_ids": ids}
    return Annotator.from_arrays(annotator.arrays() | arrays)


def concepts_of(lexicon: Lexicon, terms: Iterable[str], *, whole: bool = True) -> np.ndarray:
    """Finds for each term the concept that all of it stands for, or without `whole` any part of it."""
    found = [np.empty(0, np.int64)]
    for tokens in tokenize(pa.array(terms, pa.large_string())):
        first, stop, concept = match(tokens, lexicon.trie)
        term = np.searchsorted(tokens.bounds, first, "right") - 1
        counts = (first == tokens.bounds[term]) & (stop == tokens.bounds[term + 1]) | (not whole)
        found.append(np.full(len(tokens.bounds) - 1, NO_CONCEPT))
        found[-1][term[counts]] = concept[counts]
    return np.concatenate(found)
