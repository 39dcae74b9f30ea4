"""Compiles the cues, sections and ranges, the built-in ones and a site's, into flat arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa

from noterep.core.errors import InputError
from noterep.text import cue_lists
from noterep.text import roles as r
from noterep.text.cue_lists import Entry
from noterep.text.qualifiers import roles as q
from noterep.text.ranges import COLUMNS, builtin_ranges, site_ranges
from noterep.text.saved import Arrays
from noterep.text.sections import HAS_PARTS
from noterep.text.settings import ContextCues, ContextSetting
from noterep.text.trie import ROOT, Trie, phrase_keys

_FAMILY_SECTION = "family_history"
_ByKey = dict[int, Entry]  # by the phrase's key in a trie


@dataclass(frozen=True)
class Rules:
    # The values of both tries index `phrases`, `roles` and `sections`.
    trie: Trie  # the cues of negation, doubt and family, with grammar and headers
    qualifiers: Trie  # the cues of the other flags, and the words around values
    phrases: pa.Array
    roles: np.ndarray
    sections: np.ndarray  # the section that a phrase heads, or -1. It has one more entry, for no phrase
    section_names: pa.Array
    section_kinds: (
        np.ndarray
    )  # a bit for each flag that a section sets, and HAS_PARTS. One more, for no section
    range_terms: pa.Array
    limits: np.ndarray  # a row for each of `range_terms`

    def arrays(self) -> Arrays:
        return {
            "cue_keys": pa.array(self.trie.keys),
            "cue_nodes": pa.array(self.trie.nodes),
            "cue_phrases": self.phrases,
            "cue_roles": pa.array(self.roles),
            "qualifier_keys": pa.array(self.qualifiers.keys),
            "qualifier_nodes": pa.array(self.qualifiers.nodes),
            "cue_sections": pa.array(self.sections),
            "section_names": self.section_names,
            "section_kinds": pa.array(self.section_kinds),
            "range_terms": self.range_terms,
            "range_limits": pa.array(self.limits.ravel().view(np.int64)),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Loads saved rules. A kind of rule that they lack, having been saved before it existed, finds nothing."""

        def numbers(name: str, kind: type, count: int = 0, fill: int = 0) -> np.ndarray:
            return arrays[name].to_numpy().copy() if name in arrays else np.full(count, fill, kind)

        no_strings = pa.array([], pa.string())
        return cls(
            Trie.of(numbers("cue_keys", np.uint64), numbers("cue_nodes", np.int32)),
            Trie.of(numbers("qualifier_keys", np.uint64), numbers("qualifier_nodes", np.int32)),
            arrays["cue_phrases"],
            numbers("cue_roles", np.int64),
            numbers("cue_sections", np.int32, len(arrays["cue_phrases"]) + 1, -1),
            arrays.get("section_names", no_strings),
            numbers("section_kinds", np.int32, 1),
            arrays.get("range_terms", no_strings),
            numbers("range_limits", np.int64).view(np.float64).reshape(-1, COLUMNS),
        )


def compile_rules(site: ContextSetting = None) -> Rules:
    """Compiles the built-in rules. Each of a site's phrases replaces what they say of the same phrase."""
    return _builtin_rules() if site is None else _compile(site)


@cache
def _builtin_rules() -> Rules:
    return _compile(ContextCues())


def _compile(site: ContextCues) -> Rules:
    sections = cue_lists.builtin_sections()
    own_headers = {_FAMILY_SECTION if name == "family" else name: own for name, own in site.sections.items()}
    headers = [(name, section["headers"]) for name, section in sections.items()] + list(own_headers.items())
    ranges = [*site_ranges(site.ranges), *builtin_ranges()]

    own_cues = _site_cues(site, own_headers.items())
    cues = _builtin_context() | own_cues
    qualifiers = _builtin_qualifiers() | _site_qualifiers(site)
    entries = [
        *sorted(cues.items(), key=lambda pair: pair[1]),
        *sorted(qualifiers.items(), key=lambda pair: pair[1]),
    ]
    spellings, roles = zip(*(entry for _, entry in entries), strict=True)
    phrases, places = pa.array(spellings, pa.string()), [key for key, _ in entries]
    cue_at = {key: place for place, key in enumerate(places[: len(cues)])}
    qualifier_at = {key: place for place, key in enumerate(places[len(cues) :], len(cues))}

    names = list(dict.fromkeys(name for name, _ in headers))
    section_of = np.full(len(phrases) + 1, -1, np.int32)
    spelled = [(header, names.index(name)) for name, own in headers for header in own]
    section_of[[cue_at[key] for key in _keys(header for header, _ in spelled)]] = [
        name for _, name in spelled
    ]
    units = [qualifier_at.get(key, -1) for key in _keys(each.unit for each in ranges)]
    return Rules(
        _trie(phrases[: len(cues)], 0),
        _trie(phrases[len(cues) :], len(cues)),
        phrases,
        np.array(roles, np.int64),
        section_of,
        pa.array(names, pa.string()),
        np.array([*(_kind(sections.get(name, {})) for name in names), 0], np.int32),
        pa.array([each.terms for each in ranges], pa.string()),
        np.array([(unit, *each.limits) for unit, each in zip(units, ranges, strict=True)]),
    )


@cache
def _builtin_context() -> _ByKey:
    headers = ((name, section["headers"]) for name, section in cue_lists.builtin_sections().items())
    return _merge([*cue_lists.builtin_context(), *_header_entries(headers)])


@cache
def _builtin_qualifiers() -> _ByKey:
    units = [(each.unit.lower(), q.UNIT) for each in builtin_ranges() if each.unit]
    return _merge([*cue_lists.builtin_qualifiers(), *units])


def _site_cues(site: ContextCues, headers: Iterable[tuple[str, Iterable[str]]]) -> _ByKey:
    lists = site.model_dump(exclude={*q.FLAGS, "sections", "ranges"})
    cues = _checked([*cue_lists.context_entries(lists), *_header_entries(headers)])
    for phrase, role in cues.values():
        if (role & r.FLAG).bit_count() > 1:
            raise InputError(f"context: the cue '{phrase}' is listed under more than one flag.")
    return cues


def _site_qualifiers(site: ContextCues) -> _ByKey:
    pseudo = [(phrase, 0) for phrase in site.pseudo]
    return _checked([*cue_lists.qualifier_entries(site.model_dump(include={*q.FLAGS})), *pseudo])


def _checked(entries: list[Entry]) -> _ByKey:
    merged = _merge([(phrase.lower(), role) for phrase, role in entries])
    if ROOT in merged:
        raise InputError("context: a cue has no word or symbol to match.")
    return merged


def _header_entries(headers: Iterable[tuple[str, Iterable[str]]]) -> list[Entry]:
    return [
        (header, r.FAMILY_HEADER if name == _FAMILY_SECTION else r.OTHER_HEADER)
        for name, own in headers
        for header in own
    ]


def _kind(section: dict[str, str]) -> int:
    flag = 1 << q.FLAGS.index(section["sets"]) if "sets" in section else 0
    return flag | HAS_PARTS * ("parts" in section)


def _keys(phrases: Iterable[str]) -> list[int]:
    return phrase_keys(pa.array(list(phrases), pa.string()))[0].tolist()


def _merge(entries: list[Entry]) -> _ByKey:
    """Merges the phrases that have the same trie key, and gives for each key its first spelling and all its roles."""
    entries = sorted(set(entries))
    merged: _ByKey = {}
    for key, (phrase, role) in zip(_keys(phrase for phrase, _ in entries), entries, strict=True):
        spelling, earlier = merged.get(key, (phrase, 0))
        merged[key] = spelling, earlier | role
    return merged


def _trie(phrases: pa.Array, first_value: int) -> Trie:
    keys, prefixes = phrase_keys(phrases)
    return Trie.build(keys, first_value + np.arange(len(keys)), prefixes)
