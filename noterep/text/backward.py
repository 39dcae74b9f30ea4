"""Cues that follow what they are about."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import LOOK, MARGIN

_ENDS_PHRASE = r.PAUSE | r.AND | r.END | r.PREPOSITION | r.ASIDE | r.OPEN | r.DASH
_SETS_OFF = r.COMMA | r.OPEN | r.DASH | r.COLON
_BARRIER = r.COLON | r.SEMICOLON | r.ANSWER | r.BOX | r.AFTER | r.OPEN
_LONGEST_VERB = 6  # items, as in "has also since then been"


@njit(cache=True, nogil=True)
def choose_directions(role: np.ndarray, shape: np.ndarray) -> None:
    """Chooses a direction for each cue that can stand on either side: "fever denied", "denied fever"."""
    for k in range(MARGIN, len(role) - MARGIN):
        here, before, after = role[k], role[k - 1], role[k + 1]
        if not here & r.SCOPED:
            continue
        if here & r.UNCERTAIN and here & r.BEFORE_PHRASE and _leads_to_cause(role, k):
            here = here & ~r.AFTER | r.CAUSE  # "hematuria, likely from warfarin" leaves the hematuria certain
        elif here & r.AFTER and here & r.FORWARD:
            is_last = after & _ENDS_PHRASE and (after & r.BREAK or not after & r.MENTION)
            here &= ~r.FORWARD if is_last and not here & r.BREAK else ~r.AFTER
        if here & r.BEFORE_WORDS and (here & r.STATE or shape[k] & t.HYPHENED):
            if _is_plain(before) and not here & r.BREAK:
                here = here & ~r.FORWARD | r.SUFFIX  # "ER negative cancer"
        elif here & r.SUFFIX and here & r.NEGATED and not shape[k] & t.HYPHENED:
            here &= ~r.SUFFIX if _is_plain(after) and not after & r.BREAK else ~0  # "ascites free fluid"
        elif here & r.PREFIX and here & r.UNCERTAIN:
            is_name = shape[k + 1] & t.CAPITAL and shape[k + 1] & t.HAS_LOWER
            if is_name or before & (r.PREPOSITION | r.VERB | r.LINK):
                here &= ~r.PREFIX  # "prn Ativan" and "on prn oxygen", unlike "Tylenol prn pain"
        role[k] = here


@njit(cache=True, nogil=True)
def _leads_to_cause(role: np.ndarray, cue: int) -> bool:
    k = cue + 1
    while k - cue < MARGIN and role[k] & (r.FILLER | r.HELPING) and not role[k] & (r.BREAK | r.CAUSE):
        k += 1
    is_set_off = role[cue - 1] & _SETS_OFF != 0  # "rash, possibly on starting it"
    leads = role[k] & r.CAUSE or (role[k] & r.ASIDE and is_set_off) or role[k] & r.SOURCE
    return (leads != 0 and not role[k] & r.BREAK) or role[cue] & r.CAUSE != 0


@njit(cache=True, nogil=True, inline="always")
def _is_plain(role: int) -> bool:
    """Tells whether an item is an ordinary word: no cue, word of grammar or punctuation."""
    return not role & ~(r.MENTIONED | r.DRUG | r.BREAK)


@njit(cache=True, nogil=True)
def reach_back(role: np.ndarray, flags: int) -> np.ndarray:
    """Finds, for each item, the later cue with one of these flags that covers it, or 0."""
    cues = np.zeros(len(role), np.int32)
    for cue in range(MARGIN, len(role) - MARGIN):
        if not role[cue] & flags or role[cue] & r.BREAK:
            continue
        if role[cue] & r.AFTER:
            first, stop = subject_of(role, cue)
            for k in range(first, stop):
                cues[k] = cue
        elif role[cue] & r.SUFFIX:
            cues[cue - 1] = cue
    return cues


@njit(cache=True, nogil=True)
def subject_of(role: np.ndarray, cue: int) -> tuple[int, int]:
    """Finds the items that a cue such as "was ruled out" is about: one phrase, or a list if the verb allows one."""
    stop, is_singular = _verb_before(role, cue)
    is_family = role[cue] & r.FAMILY != 0
    nearest_link, has_conjunction = 0, is_family
    for k in range(stop - 1, max(stop - LOOK, 0), -1):
        here = role[k]
        is_gloss = here & r.OPEN and (role[k + 2] | role[k + 3]) & r.CLOSE  # "embolism (PE) was ruled out"
        if here & _BARRIER and not is_gloss:
            return k + 1, stop
        if here & (r.VERB | r.SUBJECT | r.END | r.RELATIVE) or (here & r.AFFIRMED and here & r.FORWARD):
            return (k if is_family else nearest_link or k) + 1, stop  # "has a cough and fever resolved"
        if here & r.CAUSE and not is_family:
            nearest_link, stop = 0, k  # "pain due to gout has resolved"
        elif here & r.LINK:
            has_conjunction |= not here & r.COMMA
            is_one_too_many = is_singular and not here & r.OR and not nearest_link
            if not has_conjunction or is_one_too_many or role[k + 1] & r.DETERMINER:
                return k + 1, stop
            nearest_link = nearest_link or k
        if here & r.BREAK:
            return k, stop
    return max(stop - LOOK, 0) + 1, stop


@njit(cache=True, nogil=True)
def _verb_before(role: np.ndarray, cue: int) -> tuple[int, bool]:
    """Finds where the verb that leads to a cue starts, and whether it is about one thing.

    Before "resolved", that may be ", which has since".
    """
    first, is_singular = cue, False
    while cue - first < _LONGEST_VERB and role[first - 1] & (r.HELPING | r.FILLER):
        if role[first - 1] & (r.BREAK | r.MENTION):
            break
        first -= 1
        is_singular |= role[first] & r.SINGULAR != 0
    if first < cue and role[first - 1] & (r.WHO | r.END) and not role[first - 1] & r.BREAK:
        first -= 1
    if role[first - 1] & _SETS_OFF and not role[first - 1] & r.BREAK:
        return first - 1, True
    return first, is_singular
