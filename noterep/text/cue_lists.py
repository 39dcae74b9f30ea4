"""Reads the lists of cues, the built-in ones and a site's, and gives each phrase its roles."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from noterep.text import roles as r
from noterep.text.qualifiers import roles as q

Entry = tuple[str, int]  # a phrase and its roles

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
    "grammar.sources": r.SOURCE,
    "grammar.about": r.ABOUT,
    "grammar.introductions": r.INTRODUCTION,
    "grammar.and": r.AND,
    "grammar.or": r.OR,
    "grammar.having": r.HAVING,
    "grammar.telling": r.TELLING,
    "grammar.accompanying": r.ACCOMPANYING,
    "grammar.within": r.WITHIN,
    "grammar.counts": r.COUNT,
    "grammar.patient": r.PATIENT,
    "grammar.patient_by_name": r.PATIENT | r.BY_NAME,
    "grammar.relative_pronouns": r.WHO,
}
_PUNCTUATION = {
    ",": r.COMMA,
    ":=": r.COLON,
    ";": r.SEMICOLON,
    "|│": r.SEMICOLON | r.BAR,
    ".!…": r.STOP,
    "?": r.QUESTION,
    "-": r.DASH | r.BULLET,
    "+": r.PLUS,
    "([": r.OPEN,
    ")]": r.CLOSE,
    "*#•·◦▪●‣>": r.BULLET,
}
_PLACES = {
    "before": q.BEFORE,
    "before_phrase": q.BEFORE_PHRASE,
    "before_words": q.BEFORE_WORDS,
    "after": q.AFTER,
    "suffix": q.SUFFIX,
    "answer": q.ANSWER,
    "when": q.WHEN,
    "switch": q.SWITCH,
    "refers": q.REFERS,
    "ends": q.ENDS,
    "ends_after": q.ENDS_AFTER,
    "now": q.NOW,
    "cancels": q.CANCELS,
    "recent": q.RECENT,
    "doses": q.DOSE,
    "habits": q.HABIT,
    "habit_ended": q.HABIT_ENDED,
    "pseudo": 0,
}
_BESIDE_VALUES = {
    "links": q.LINK,
    "trends": q.TREND,
    "arrows": q.ARROW,
    "above": q.ABOVE,
    "below": q.BELOW,
    "high": q.HIGH,
    "low": q.LOW,
    "targets": q.TARGET,
    "not_values": q.NOT_VALUE,
    "units": q.UNIT,
    "specimens": q.SPECIMEN,
    "pseudo": 0,
}
_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"\$(\w+)")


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


def context_entries(lists: Mapping[str, Any]) -> Iterator[Entry]:
    """Yields the entries of lists in the form of data/cues.yaml."""
    for name, content in lists.items():
        if not isinstance(content, dict):
            yield from ((phrase, _ROLES[name]) for phrase in content)
            continue
        for kind, phrases in content.items():
            role = _ROLES[name] | _ROLES[kind] if name in _ROLES else _ROLES[f"{name}.{kind}"]
            yield from ((phrase, role) for phrase in phrases)


def qualifier_entries(lists: Mapping[str, Any]) -> Iterator[Entry]:
    """Yields the entries of lists in the form of data/qualifiers.yaml."""
    for name, content in lists.items():
        for kind, phrases in content.items():
            role = (
                _BESIDE_VALUES[kind] if name == "values" else _PLACES[kind] << q.WIDTH * q.FLAGS.index(name)
            )
            yield from ((phrase, role) for phrase in phrases)


def builtin_context() -> list[Entry]:
    lists, names = _load("cues.yaml")
    entries = [
        (phrase, role) for pattern, role in context_entries(lists) for phrase in expand(pattern, names)
    ]
    return entries + [(mark, role) for marks, role in _PUNCTUATION.items() for mark in marks]


def builtin_qualifiers() -> list[Entry]:
    lists, names = _load("qualifiers.yaml")
    return [(phrase, role) for pattern, role in qualifier_entries(lists) for phrase in expand(pattern, names)]


def builtin_sections() -> dict[str, dict[str, Any]]:
    """Gives each section's settings, with all its headers spelled out."""
    names = _load("cues.yaml")[1]
    return {
        name: section
        | {"headers": [each for pattern in section["headers"] for each in expand(pattern, names)]}
        for name, section in _load("sections.yaml")[0].items()
    }


@cache
def _load(name: str) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Reads one of this package's files, and gives its lists apart from the names that it defines."""
    text = files("noterep.text").joinpath("data", name).read_text("utf-8")
    lists = yaml.load(text, yaml.CBaseLoader)  # all strings: "no" and "on" are words here
    names = lists.pop("define", {})
    return lists, names
