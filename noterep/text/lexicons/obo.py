"""OBO ontologies: the name, exact synonyms, parents and codes of each term that is not obsolete."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.text.catalog import Description, facts_of
from noterep.text.lexicon import term_table
from noterep.text.lexicons.parsing import code_system, read_lines
from noterep.text.settings import LexiconSource

_TAGS = ("id", "name", "is_obsolete", "synonym", "exact_synonym", "is_a", "xref")
_CODE = re.compile(r"([A-Za-z][\w.-]*):(?!//)(\S+)")  # a web address is none
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(\w*)')
_PLAIN = re.compile(r"(?:[^!\\]|\\.)*+")
_MODIFIERS = re.compile(r"(?<=\s)\{[^{}]*\}$")
_ESCAPE = re.compile(r"\\(.)")


def files(source: LexiconSource) -> list[str]:
    return [str(source.path)]


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    rows, parents, codes = [], [], []
    for stanza in _terms(read_lines(str(source.path), source.encoding)):
        plain = {tag: _plain(value) for tag, value in stanza if tag in ("id", "name", "is_obsolete")}
        if plain.get("is_obsolete") == "true":
            continue
        concept_id = plain.get("id", "")
        rows.append((concept_id, plain.get("name", ""), 0))
        for tag, value in stanza:
            quoted = _QUOTED.match(value)
            if quoted and (tag == "exact_synonym" or (tag == "synonym" and quoted[2] == "EXACT")):
                rows.append((concept_id, _unescape(quoted[1]), 1))
            elif tag == "is_a":
                parents.append((concept_id, _plain(value)))
            elif tag == "xref" and (code := _CODE.match(_plain(value))):
                codes.append((concept_id, f"{code_system(code[1])}:{code[2]}"))
    if not rows:
        raise InputError(f"{source.path}: no [Term] stanza that is not obsolete. Is it an OBO file?")
    description = Description(parents=facts_of(parents), codes=facts_of(codes))
    return term_table(*map(list, zip(*rows, strict=True))), description


def _terms(lines: Iterable[str]) -> Iterator[list[tuple[str, str]]]:
    stanza: list[tuple[str, str]] = []
    is_term = False
    for line in lines:
        if line.startswith("["):
            if stanza:
                yield stanza
            stanza, is_term = [], line.startswith("[Term]")
        elif is_term:
            tag, _, value = line.partition(":")
            if tag.strip() in _TAGS:
                stanza.append((tag.strip(), value.strip()))
    if stanza:
        yield stanza


def _plain(value: str) -> str:
    """Gives an unquoted value without its comment and modifiers."""
    uncommented = _PLAIN.findall(value)[0].strip()
    return _unescape(_MODIFIERS.sub("", uncommented).strip())


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: " " if found[1] in "nWt" else found[1], text)
