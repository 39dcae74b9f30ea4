"""Finds the items that are about a relative."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import MARGIN

_LOOK = 12  # items
_WHOSE = r.DETERMINER | r.COUNT | r.PATIENT | r.RESUME  # "in both of her"
_BESIDE_RELATIVE = r.CLOSE | r.LINK | r.RELATIVE | r.DETERMINER  # "mother (72) and her sister"


@njit(cache=True, nogil=True)
def mark_relatives(role: np.ndarray, shape: np.ndarray, phrase: np.ndarray) -> None:
    """Makes family cues of the relatives who have a condition, unlike those who tell of it or come along."""
    for k in range(MARGIN, len(role) - MARGIN):
        if not role[k] & r.RELATIVE:
            continue
        is_last = role[k + 1] & (r.PAUSE | r.AND) or shape[k + 1] & t.NUMBER
        is_set_off = role[k - 1] & (r.OPEN | r.DASH | r.COLON) and not (role[k - 1] | role[k]) & r.BREAK
        if is_last and is_set_off and not role[k - 2] & r.HEADER:
            role[k] |= r.FAMILY | r.AFTER  # "melanoma (aunt)"
        elif _has_something(role, shape, k):
            role[k] |= r.FAMILY | r.BEFORE
        within = k - 1
        while role[within] & _WHOSE and not role[within] & r.BREAK and k - within <= MARGIN:
            within -= 1
        is_owner = shape[k] & t.POSSESSIVE and not role[k + 1] & r.RELATIVE  # "a fall in her son's house"
        if role[within] & r.WITHIN and not is_owner:
            role[within], phrase[within] = r.FAMILY | r.AFTER | role[within] & r.BREAK, phrase[k]


@njit(cache=True, nogil=True)
def _has_something(role: np.ndarray, shape: np.ndarray, relative: int) -> bool:
    """Tells whether the words after a relative say that the relative has a condition."""
    before = role[relative - 2 if role[relative - 1] & (r.DETERMINER | r.PATIENT) else relative - 1]
    is_company = before & r.ACCOMPANYING != 0 and not role[relative] & r.BREAK
    budget = 0 if before & r.PREPOSITION and not role[relative] & r.BREAK else 2  # of unknown words
    depth = 0
    for k in range(relative + 1, relative + _LOOK):
        here = role[k]
        if here & r.BREAK or (here & r.AND and not (role[k + 1] | role[k + 2]) & r.RELATIVE):
            return False
        if here & r.OPEN and role[k + 1] & r.MENTION:
            return not is_company
        depth += (here & r.OPEN != 0) - (here & r.CLOSE != 0)
        if depth > 0 or here & _BESIDE_RELATIVE or shape[k] & t.NUMBER:
            continue
        if here & r.WHO:
            is_company, budget = False, 2
        elif is_company or here & (r.TELLING | r.PATIENT):
            return False
        elif here & (r.HAVING | r.COLON | r.DASH | r.MENTION | r.SCOPED):
            return True
        elif not here & (r.HELPING | r.FILLER):
            budget -= 1
            if budget < 0 or here & (r.VERB | r.PREPOSITION | r.END | r.SEMICOLON):
                return False
    return False


@njit(cache=True, nogil=True)
def reach_relatives(role: np.ndarray) -> np.ndarray:
    """Finds, for each item, the earlier family cue that covers it, or 0.

    A relative holds over verbs, until the patient comes up.
    """
    cues = np.zeros(len(role), np.int32)
    cue = outer = 0
    for k in range(MARGIN, len(role) - MARGIN):
        here, before = role[k], role[k - 1]
        if cue:
            turns = here & r.END and not here & (r.WHO | r.HAVING) and not role[k + 1] & (r.NEGATED | r.VERB)
            is_own_history = before & r.AND and here & r.HAVING and here & (r.RESUME | r.VERB)
            if here & (r.BREAK | r.SEMICOLON | r.PATIENT) or (turns and before & r.COMMA):
                cue = 0
            elif is_own_history and not role[cue] & r.RELATIVE:
                cue = 0  # "a family history of gout and has asthma"
            elif here & r.CLOSE:
                cue = outer
            cues[k] = cue
            cue = cue if role[cue] & r.BEFORE else 0
        outer = cue if here & r.OPEN else 0 if here & r.BREAK else outer
        if here & r.FAMILY and here & r.FORWARD:
            cue = k
    return cues
