"""Compiles the finder's cues and patterns.

A sentence becomes a string with one character for each item: a cue, a drug, an event or another word. A pattern is a
regular expression over that string, written with words in place of characters:

    E FILL{,3} [DUE_TO from] D

A name in capitals is a class of cues, a kind of item or one of the `sets`. A word in small letters is itself, and
`in_the_past` is one phrase. Brackets hold a choice of single items, as they do in any regular expression.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from noterep.text.cue_lists import expand
from noterep.text.trie import Trie, phrase_keys

# The items that are no cues. The last four appear only once a drug and an event are in question.
_KINDS = "END WORD NUMBER SYMBOL DRUG EVENT LAB TEST THING D E ANTIDOTE ITS_LEVEL"
KINDS = {name: chr(code) for code, name in enumerate(_KINDS.split())}
END, WORD, NUMBER, SYMBOL, DRUG, EVENT, LAB, TEST, THING, D, E, ANTIDOTE, ITS_LEVEL = KINDS.values()
DATA_FILES = ("cues", "phrases", "links", "questions", "weights", "events", "known")

_NAME = re.compile(r"[A-Za-z][A-Za-z_]*")
_PIECE = re.compile(rf"\[(\^?)([^\]]*)\]|{_NAME.pattern}|\s+")


@cache
def data(name: str) -> dict[Any, Any]:
    """Reads one of this package's files of data."""
    return yaml.load(files(__package__).joinpath("data", f"{name}.yaml").read_text("utf-8"), yaml.CSafeLoader)


class Grammar:
    """The cues as a trie, and the means to compile patterns over them.

    Phrases that are in the same classes share a character, which is their value in the trie.
    """

    def __init__(self, cues: dict[str, list[str]], patterns: dict[str, Any]) -> None:
        entries = [
            (phrase, name) for name, own in cues.items() for each in own for phrase in expand(each, {})
        ]
        words = {word for text in _strings(patterns) for word in _NAME.findall(text) if word.islower()}
        entries += [(word.replace("_", " "), word) for word in words]
        keys, prefixes = phrase_keys(pa.array([phrase for phrase, _ in entries]))
        classes = defaultdict(set)
        for key, (_, name) in zip(keys.tolist(), entries, strict=True):
            classes[key].add(name)
        shared = sorted({tuple(sorted(names)) for names in classes.values()})
        codes = {names: code for code, names in enumerate(shared, len(KINDS))}
        values = [codes[tuple(sorted(names))] for names in classes.values()]
        self.trie = Trie.build(np.array(list(classes), np.uint64), np.array(values), prefixes)
        self._size = len(KINDS) + len(codes)
        self._sets = patterns["sets"]
        self._characters = defaultdict(set, {name: {character} for name, character in KINDS.items()})
        for names, code in codes.items():
            for name in names:
                self._characters[name].add(chr(code))

    def characters(self, names: str) -> frozenset[str]:
        """Gives the characters of all the items that some names stand for, as in "DUE_TO from"."""
        found: set[str] = set()
        for name in names.split():
            if name in self._sets:
                member = self.compile(name).fullmatch
                found.update(filter(member, map(chr, range(self._size))))
            elif name in self._characters:
                found |= self._characters[name]
            else:
                raise KeyError(name)
        return frozenset(found)

    def mask(self, names: str) -> np.ndarray:
        """Tells for each character's code whether it is one of `characters(names)`."""
        return np.isin(np.arange(self._size), list(map(ord, self.characters(names))))

    def compile(self, patterns: str | list[str]) -> re.Pattern[str]:
        """Compiles a pattern, or a list of which any may match."""
        listed = [patterns] if isinstance(patterns, str) else patterns
        return re.compile("|".join(f"(?:{self._translate(pattern)})" for pattern in listed), re.DOTALL)

    def _translate(self, pattern: str) -> str:
        return _PIECE.sub(self._piece, re.sub(r"\((?!\?)", "(?:", pattern))

    def _piece(self, piece: re.Match[str]) -> str:
        if piece[0].isspace():
            return ""
        if piece[0] in self._sets:
            return self._translate(self._sets[piece[0]])
        return f"[{piece[1] or ''}{re.escape(''.join(sorted(self.characters(piece[2] or piece[0]))))}]"


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


PATTERNS = data("phrases") | data("links") | data("questions")
GRAMMAR = Grammar(data("cues"), PATTERNS)


def patterns(section: str) -> dict[str, re.Pattern[str]]:
    """Compiles each entry of a section of the patterns."""
    return {name: GRAMMAR.compile(own) for name, own in PATTERNS[section].items()}
