"""Compiles the cue lists, the built-in ones and a site's, into a trie."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from noterep.core.errors import InputError
from noterep.text import roles as r
from noterep.text.settings import ContextSetting
from noterep.text.trie import ROOT, Trie, phrase_keys

_ROLES = {
    "negated": r.NEGATED,
    "uncertain": r.UNCERTAIN,
    "family": r.FAMILY,
    "affirmed": r.AFFIRMED,
    "before": r.BEFORE,
    "before_phrase": r.BEFORE_PHRASE,
    "before_words": r.BEFORE_WORDS,
    "prefix": r.PREFIX,
    "sentence": r.SENTENCE,
    "after": r.AFTER,
    "suffix": r.SUFFIX,
    "answer": r.ANSWER,
    "box": r.BOX,
    "relatives": r.RELATIVE,
    "sections.family": r.FAMILY_HEADER,
    "sections.other": r.OTHER_HEADER,
    "pseudo": 0,
    "ends": r.END,
    "grammar.causes": r.CAUSE,
    "grammar.asides": r.ASIDE,
    "grammar.resumes": r.RESUME,
    "grammar.evidence": r.EVIDENCE,
    "grammar.subjects": r.SUBJECT,
    "grammar.determiners": r.DETERMINER,
    "grammar.verbs": r.VERB,
    "grammar.singular_verbs": r.VERB | r.HELPING | r.SINGULAR,
    "grammar.plural_verbs": r.VERB | r.HELPING,
    "grammar.helping_verbs": r.VERB | r.HELPING,
    "grammar.embeds": r.EMBED,
    "grammar.degrees": r.DEGREE,
    "grammar.states": r.STATE,
    "grammar.fillers": r.FILLER,
    "grammar.prepositions": r.PREPOSITION,
    "grammar.introductions": r.INTRODUCTION,
    "grammar.and": r.AND,
    "grammar.or": r.OR,
    "grammar.having": r.HAVING,
    "grammar.telling": r.TELLING,
    "grammar.accompanying": r.ACCOMPANYING,
    "grammar.within": r.WITHIN,
    "grammar.counts": r.COUNT,
    "grammar.patient": r.PATIENT,
    "grammar.relative_pronouns": r.WHO,
}
_PUNCTUATION = {
    ",": r.COMMA,
    ":=": r.COLON,
    ";|": r.SEMICOLON,
    ".!…": r.STOP,
    "?": r.QUESTION,
    "-": r.DASH | r.BULLET,
    "+": r.PLUS,
    "([": r.OPEN,
    ")]": r.CLOSE,
    "*#•·◦▪●‣>": r.BULLET,
}
_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"\$(\w+)")


@dataclass(frozen=True)
class Rules:
    trie: Trie  # its values index phrases and roles
    phrases: pa.Array
    roles: np.ndarray


def compile_rules(site: ContextSetting = None) -> Rules:
    if site is None:
        return _builtin_rules()
    added = _merge([(phrase.lower(), role) for phrase, role in _entries(site.model_dump())])
    if ROOT in added:
        raise InputError("context: a cue has no word or symbol to match.")
    for phrase, role in added.values():
        if (role & r.FLAG).bit_count() > 1:
            raise InputError(f"context: the cue '{phrase}' is listed under more than one flag.")
    return _compile(_builtin_entries() | added)


def expand(pattern: str, names: Mapping[str, list[str]]) -> Iterator[str]:
    """Yields every phrase that a pattern such as "{no,without} $sign of" stands for."""
    if found := _CHOICE.search(pattern):
        choices = found[1].split(",")
    elif found := _NAME.search(pattern):
        choices = names[found[1]]
    else:
        yield " ".join(pattern.split())
        return
    for choice in choices:
        yield from expand(pattern[: found.start()] + choice + pattern[found.end() :], names)


@cache
def _builtin_rules() -> Rules:
    return _compile(_builtin_entries())


@cache
def _builtin_entries() -> dict[int, tuple[str, int]]:
    text = files("noterep.text").joinpath("data", "cues.yaml").read_text("utf-8")
    lists = yaml.load(text, yaml.BaseLoader)  # all strings: "no" and "on" are words here
    names = lists.pop("define")
    entries = [(phrase, role) for pattern, role in _entries(lists) for phrase in expand(pattern, names)]
    return _merge(entries + [(mark, role) for marks, role in _PUNCTUATION.items() for mark in marks])


def _entries(lists: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    for name, content in lists.items():
        if not isinstance(content, dict):
            yield from ((phrase, _ROLES[name]) for phrase in content)
            continue
        for kind, phrases in content.items():
            role = _ROLES[name] | _ROLES[kind] if name in _ROLES else _ROLES[f"{name}.{kind}"]
            yield from ((phrase, role) for phrase in phrases)


def _merge(entries: list[tuple[str, int]]) -> dict[int, tuple[str, int]]:
    """Merges the phrases that have the same trie key, and gives for each key its first spelling and all its roles."""
    entries = sorted(set(entries))
    keys, _ = phrase_keys(pa.array([phrase for phrase, _ in entries], pa.string()))
    merged: dict[int, tuple[str, int]] = {}
    for key, (phrase, role) in zip(keys.tolist(), entries, strict=True):
        spelling, earlier = merged.get(key, (phrase, 0))
        merged[key] = spelling, earlier | role
    return merged


def _compile(entries: dict[int, tuple[str, int]]) -> Rules:
    spellings, roles = zip(*sorted(entries.values()), strict=True)
    phrases = pa.array(spellings, pa.string())
    keys, prefixes = phrase_keys(phrases)
    return Rules(Trie.build(keys, np.arange(len(keys)), prefixes), phrases, np.array(roles, np.int64))
