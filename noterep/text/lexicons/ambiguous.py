"""Compiles data/senses.txt, the built-in lexicon's terms with several meanings, into rules for text/senses.py."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from noterep.text import senses
from noterep.text.cue_lists import expand
from noterep.text.lexicon import Lexicon, data_lines
from noterep.text.matcher import match
from noterep.text.tokenizer import tokenize
from noterep.text.trie import NO_VALUE, Trie, phrase_keys

_NO_CONCEPT = "none"
_SPECIAL_CUES = {"otherwise": senses.ALWAYS, "small letters": senses.SMALL_LETTERS}


class Sense(NamedTuple):
    term: str
    concept_id: str
    cues: list[str]


def listed_senses() -> list[tuple[str, str]]:
    """Gives each ambiguous term with each concept that it can mean."""
    return [(sense.term, sense.concept_id) for sense in _senses() if sense.concept_id != _NO_CONCEPT]


def with_senses(lexicon: Lexicon) -> Lexicon:
    """Adds the rules to a compiled lexicon, for the terms that still mean one of their listed concepts there.

    So a site's own meaning for a term is left alone. A sense whose concept the lexicon lacks gives no mention.
    """
    values = {concept_id: value for value, concept_id in enumerate(lexicon.concept_ids.to_pylist())}
    compiled = _compiled_values([sense.term for sense in _senses()], lexicon.trie)
    ours = {sense.term for sense in _senses() if compiled[sense.term] == values.get(sense.concept_id)}
    rules = [
        (sense.term, *_placed(cue), values.get(sense.concept_id, NO_VALUE))
        for sense in _senses()
        if sense.term in ours
        for cue in sense.cues
    ]
    # Two rules without a cue: a term means nothing unless told otherwise, and this one has nearby words to look for.
    rules += [(term, senses.ALWAYS, "", NO_VALUE) for term in ours]
    rules += [(term, side, "", NO_VALUE) for term, side, *_ in rules if side == senses.NEAR]
    if not rules:
        return lexicon
    terms, sides, cues, meanings = zip(*rules, strict=True)
    rule_keys = senses.rule_keys(
        phrase_keys(pa.array(terms))[0], np.array(sides), phrase_keys(pa.array(cues))[0]
    )
    nodes = np.concatenate([lexicon.trie.nodes, 2 * (np.array(meanings, np.int32) + 1) + 1])
    keys, earliest = np.unique(np.concatenate([lexicon.trie.keys, rule_keys]), return_index=True)
    return replace(lexicon, trie=Trie.of(keys, nodes[earliest]))


@cache
def _senses() -> list[Sense]:
    sets: dict[str, list[str]] = {}
    found, terms = [], []
    for line in data_lines("senses.txt"):
        if line.startswith("$"):
            name, _, members = line.partition(" = ")
            sets[name[1:]] = [cue for member in members.split("; ") for cue in expand(member, sets)]
        elif not line.startswith(" "):
            terms = line.split("; ")
        else:
            concept_id, _, patterns = line.strip().partition(": ")
            cues = [cue for pattern in patterns.split("; ") for cue in expand(pattern, sets)]
            found += [Sense(term, concept_id, cues) for term in terms]
    return found


def _placed(cue: str) -> tuple[np.uint64, str]:
    """Splits a cue such as "history of _" into where it stands and its words."""
    if cue in _SPECIAL_CUES:
        return _SPECIAL_CUES[cue], ""
    side = senses.AFTER if cue.startswith("_") else senses.BEFORE if cue.endswith("_") else senses.NEAR
    return side, cue.strip("_ ")


def _compiled_values(terms: list[str], trie: Trie) -> dict[str, int]:
    """Looks each term up as a text of its own."""
    (tokens,) = tokenize(pa.array(terms))
    first, _, value = match(tokens, trie)
    values = np.full(len(terms), NO_VALUE)
    values[np.searchsorted(tokens.bounds, first, "right") - 1] = value
    return dict(zip(terms, values.tolist(), strict=True))
