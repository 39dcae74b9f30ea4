"""Gives mentions their flags, by the ConText method (Harkema et al. 2009) with rules for layout and clauses."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text.backward import choose_directions, reach_back
from noterep.text.family import mark_relatives, reach_relatives
from noterep.text.forms import read_choices, read_forms
from noterep.text.forward import reach_conditions, reach_forward
from noterep.text.items import NO_PHRASE, Items, group, mark_mentions
from noterep.text.layout import mark_layout
from noterep.text.matcher import phrases_at
from noterep.text.rules import Rules
from noterep.text.sections import reach_sections
from noterep.text.tokenizer import Tokens

_FAMILY, _NEGATED, _UNCERTAIN = range(3)


def find_cues(tokens: Tokens, rules: Rules, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Finds the cues that set the flags of the mentions, each of which is tokens[first:stop].

    Gives three rows (family, negated, uncertain) of indexes into the rules' phrases, or NO_PHRASE.
    """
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
    stated = _first_found(
        answers[last],
        reach_back(role, r.SCOPED)[last],
        own * (role[own] & r.SCOPED != 0),
        reach_forward(role, shape)[first],
    )
    return _phrases(items, family, stated, reach_conditions(role, shape)[first])


def _first_found(*candidates: np.ndarray) -> np.ndarray:
    return np.select([cues > 0 for cues in candidates], candidates, 0)


@njit(cache=True, nogil=True)
def _phrases(items: Items, family: np.ndarray, stated: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    phrases = np.full((3, len(family)), NO_PHRASE, np.int32)
    for m in range(len(family)):
        phrases[_FAMILY, m] = items.phrase[family[m]]
        for cue in (np.int64(conditions[m]), stated[m]):
            if items.role[cue] & r.SCOPED:
                phrases[_NEGATED if items.role[cue] & r.NEGATED else _UNCERTAIN, m] = items.phrase[cue]
    return phrases
