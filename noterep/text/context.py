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
from noterep.text.rules import Rules
from noterep.text.sections import reach_sections
from noterep.text.tokenizer import Tokens

CUED_FLAGS = ("family", "negated", "uncertain", "historical", "allergy", "stopped")
_FAMILY, _NEGATED, _UNCERTAIN = range(3)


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


def read_context(tokens: Tokens, rules: Rules, firsts: np.ndarray, stops: np.ndarray) -> Context:
    """Reads what a text says around its mentions, each of which is tokens[first:stop]."""
    items, first_token = group(tokens, *phrases_at(tokens, rules.trie), rules.roles)
    first, last = mark_mentions(items, first_token, firsts, stops)
    role, shape = items.role, items.shape
    mark_layout(items)
    read_choices(role, items.phrase)
    answers = read_forms(role, shape)
    choose_directions(role, shape)
    mark_relatives(role, shape, items.phrase)

    # A mention may start inside its cue: "smoker" in "never smoker".
    own = np.where((firsts > first_token[first]) & (role[first] & r.FORWARD != 0), first, 0)
    family = _first_found(
        own * (role[own] & r.FAMILY != 0),
        reach_relatives(role)[first],
        reach_back(role, r.FAMILY)[last],
        reach_sections(role, shape)[first],
    )
    back, forward = reach_back(role, r.SCOPED), reach_forward(role, shape)
    stated = _first_found(answers[last], back[last], own * (role[own] & r.SCOPED != 0), forward[first])
    cues = _phrases(role, items.phrase, family, stated, reach_conditions(role, shape)[first])
    n = len(firsts)
    return Context(
        cues,
        np.full(n, -1, np.int32),
        np.full(n, np.nan),
        np.zeros(n, np.int8),
        first_token,
        role,
        _first_found(answers, back, forward),
    )


def _first_found(*candidates: np.ndarray) -> np.ndarray:
    return np.select([cues > 0 for cues in candidates], candidates, 0)


@njit(cache=True, nogil=True)
def _phrases(
    role: np.ndarray, phrase: np.ndarray, family: np.ndarray, stated: np.ndarray, conditions: np.ndarray
) -> np.ndarray:
    phrases = np.full((len(CUED_FLAGS), len(family)), NO_PHRASE, np.int32)
    for m in range(len(family)):
        phrases[_FAMILY, m] = phrase[family[m]]
        for cue in (np.int64(conditions[m]), stated[m]):
            if role[cue] & r.SCOPED:
                phrases[_NEGATED if role[cue] & r.NEGATED else _UNCERTAIN, m] = phrase[cue]
    return phrases
