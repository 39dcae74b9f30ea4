"""Gives mentions their flags, by the ConText method (Harkema et al. 2009) with rules for layout and clauses."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text.backward import choose_directions, reach_back
from noterep.text.family import mark_relatives, reach_relatives
from noterep.text.forms import read_choices, read_forms
from noterep.text.forward import reach_conditions, reach_forward
from noterep.text.items import NO_PHRASE, group, mark_mentions
from noterep.text.layout import mark_layout
from noterep.text.matcher import phrases_at
from noterep.text.qualifiers import roles as q
from noterep.text.qualifiers.reach import reach_qualifiers
from noterep.text.rules import Rules
from noterep.text.sections import reach_sections
from noterep.text.tokenizer import Tokens
from noterep.text.values import read_values

CUED_FLAGS = ("family", "negated", "uncertain", *q.FLAGS)
_FAMILY, _NEGATED, _UNCERTAIN, _FIRST_QUALIFIER = range(4)


class Context(NamedTuple):
    # For each mention:
    cues: np.ndarray  # a row for each of CUED_FLAGS: the index of the phrase that set it, or NO_PHRASE
    section: np.ndarray
    value: np.ndarray
    level: np.ndarray
    # For each item:
    first_token: np.ndarray
    role: np.ndarray
    stated: np.ndarray  # the item that negates, doubts or affirms it, or 0


def read_context(
    tokens: Tokens,
    rules: Rules,
    firsts: np.ndarray,
    stops: np.ndarray,
    is_drug: np.ndarray,
    range_rows: np.ndarray,
) -> Context:
    """Reads what a text says around its mentions, each of which is tokens[first:stop].

    `range_rows` has each mention's rows of the rules' limits, as `ranges.rows_by_concept` gives them.
    """
    items, first_token = group(tokens, *phrases_at(tokens, rules.trie), rules.roles)
    role, shape, phrase = items.role, items.shape, items.phrase
    first, last, own = mark_mentions(role, shape, first_token, firsts, stops, is_drug)
    mark_layout(items)
    read_choices(role, phrase)
    answers = read_forms(role, shape)
    choose_directions(role, shape)
    mark_relatives(role, shape, phrase)

    found, lengths = phrases_at(tokens, rules.qualifiers)
    headers = reach_sections(role, shape, phrase, rules.sections, rules.section_kinds)
    cues = np.full((len(CUED_FLAGS), len(firsts)), NO_PHRASE, np.int32)
    _set_family(cues, role, phrase, first, last, own, headers)
    stated = _set_negated_and_uncertain(cues, role, shape, phrase, first, last, own, answers)
    marks = reach_qualifiers(role, shape, first_token, found, lengths, rules.roles)
    section = _set_qualifiers(cues, role, phrase, first, marks, headers, rules.sections, rules.section_kinds)
    value, level = read_values(
        tokens, firsts, stops, range_rows, rules.limits, rules.qualifiers, found, lengths, rules.roles
    )
    return Context(cues, section, value, level, first_token, role, stated)


@njit(cache=True, nogil=True)
def _set_family(
    cues: np.ndarray,
    role: np.ndarray,
    phrase: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    own: np.ndarray,
    headers: np.ndarray,
) -> None:
    forward, back = reach_relatives(role), reach_back(role, r.FAMILY)
    for m in range(len(first)):
        header = max(headers[first[m]], 0)
        cue = own[m] if role[own[m]] & r.FAMILY and role[own[m]] & r.FORWARD else 0
        cue = cue or forward[first[m]] or back[last[m]] or (header if role[header] & r.FAMILY_HEADER else 0)
        cues[_FAMILY, m] = phrase[cue]


@njit(cache=True, nogil=True)
def _set_negated_and_uncertain(
    cues: np.ndarray,
    role: np.ndarray,
    shape: np.ndarray,
    phrase: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    own: np.ndarray,
    answers: np.ndarray,
) -> np.ndarray:
    """Sets the two flags, and gives for each item the item that settles them."""
    back, forward = reach_back(role, r.SCOPED), reach_forward(role, shape)
    conditions = reach_conditions(role, shape)
    for m in range(len(first)):
        inside = own[m] if role[own[m]] & r.SCOPED and role[own[m]] & (r.FORWARD | r.ANSWER) else 0
        stated = answers[last[m]] or back[last[m]] or inside or forward[first[m]]
        if role[first[m]] & r.DRUG and role[stated] & r.UNCERTAIN and role[stated] & r.CAUSE:
            stated = 0  # in "possibly due to warfarin" the patient does take it
        for cue in (np.int64(conditions[first[m]]), np.int64(stated)):
            if role[cue] & r.SCOPED:
                cues[_NEGATED if role[cue] & r.NEGATED else _UNCERTAIN, m] = phrase[cue]
    for k in range(len(role)):
        forward[k] = answers[k] or back[k] or forward[k]
    return forward


@njit(cache=True, nogil=True)
def _set_qualifiers(
    cues: np.ndarray,
    role: np.ndarray,
    phrase: np.ndarray,
    first: np.ndarray,
    marks: np.ndarray,
    headers: np.ndarray,
    sections: np.ndarray,
    kinds: np.ndarray,
) -> np.ndarray:
    """Sets `historical`, `allergy` and `stopped` from cues or else from the section, and gives each section."""
    section = np.empty(len(first), np.int32)
    for m, k in enumerate(first):
        header = phrase[abs(headers[k])]
        section[m] = sections[header]
        for flag in range(len(q.FLAGS)):
            if flag == q.HISTORICAL or role[k] & r.DRUG:
                by_section = marks[flag, k] == NO_PHRASE and kinds[section[m]] >> flag & 1
                cues[_FIRST_QUALIFIER + flag, m] = header if by_section else max(marks[flag, k], NO_PHRASE)
    return section
