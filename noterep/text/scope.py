"""How far negation and doubt reach. Each function gives, for each item, the item of its cue or 0."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.layout import MARGIN

LOOK = 60  # items; no rule looks further, so that time is linear
_PAUSE = r.BREAK | r.COMMA | r.SEMICOLON | r.STOP | r.CLOSE
_LINK = r.COMMA | r.AND | r.OR
_WEIGHTLESS = r.FILLER | r.DETERMINER | r.SYMBOL | r.RESUME | r.FLAG | r.MENTION | r.DEGREE


@njit(cache=True, nogil=True)
def choose_directions(role: np.ndarray, shape: np.ndarray) -> None:
    """A cue that can stand on either side looks back only if nothing follows: "fever denied", "denied fever"."""
    for k in range(MARGIN, len(role) - MARGIN):
        if not role[k] & r.SCOPED:
            continue
        if role[k] & r.AFTER and role[k] & r.FORWARD:
            is_last = role[k + 1] & (_PAUSE | r.AND | r.END | r.PREPOSITION | r.ASIDE | r.OPEN | r.DASH)
            role[k] &= ~r.FORWARD if is_last and not role[k + 1] & r.MENTION else ~r.AFTER
        if role[k] & r.PREFIX and role[k] & r.UNCERTAIN:  # "prn pain", but "prn Ativan" and "on prn oxygen"
            if (
                shape[k + 1] & t.CAPITAL
                and shape[k + 1] & t.HAS_LOWER
                or role[k - 1] & (r.PREPOSITION | r.VERB | _LINK)
            ):
                role[k] &= ~r.PREFIX
        if role[k] & r.BEFORE_WORDS and (role[k] & r.STATE or shape[k] & t.HYPHENED):
            follows_word = not role[k] & r.BREAK and role[k - 1] & ~(r.MENTION | r.BREAK) == 0
            if follows_word:  # it describes the word before: "ER negative cancer"
                role[k] = role[k] & ~r.FORWARD | r.SUFFIX
        if role[k] & r.SUFFIX and not role[k] & r.OR and not shape[k] & t.HYPHENED:
            if role[k] & r.NEGATED and not role[k] & r.STATE and role[k + 1] & ~r.MENTION == 0:
                role[k] &= ~r.SUFFIX  # "ascites free fluid"


@njit(cache=True, nogil=True, inline="always")
def _reach(cue: int) -> int:
    """How many other words may stand between a cue, or a link of its list, and a mention."""
    return 14 if cue & r.BEFORE else 7 if cue & r.BEFORE_PHRASE else 1 if cue & r.BEFORE_WORDS else 0


@njit(cache=True, nogil=True)
def reach_forward(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    cues = np.zeros(len(role), np.int32)
    cue = outer = budget = opened = risk = 0
    is_aside = is_embedded = is_linked = False
    for k in range(MARGIN, len(role) - MARGIN):
        here = role[k]
        if here & r.BREAK:
            outer, risk, is_aside = 0, 0, False
            cue = cue if cue and opened and _list_goes_on(role, shape, opened, k) else 0
            budget = _reach(role[cue])
        if here & r.INTRODUCTION and not here & r.ASIDE:
            cue = cue or risk
            budget, is_aside = _reach(role[cue]), False
        if here & r.OPEN:
            outer = cue
        elif here & r.CLOSE and not role[k - 1] & r.LIST_ITEM:
            cue, outer, is_aside = outer, 0, False
        elif cue:
            follows_cue = k == cue + 1 or (k == cue + 2 and role[k - 1] & r.FILLER != 0)
            if here & r.COLON:
                opened = k if follows_cue or (role[k - 1] | role[k - 2]) & r.INTRODUCTION else 0
                cue, is_aside, budget = cue if opened else 0, False, _reach(r.BEFORE)
            elif here & _LINK or (here & r.SEMICOLON and opened):
                takes_lists = role[cue] & r.BEFORE != 0 or opened != 0
                if role[cue] & r.PREFIX or not (follows_cue or _link_holds(role, k, role[cue], takes_lists)):
                    cue = 0
                budget, is_aside, is_embedded, is_linked = _reach(role[cue]), False, False, True
            elif here & (r.SUBJECT | r.VERB) and (is_embedded or follows_cue):
                is_embedded = here & r.VERB == 0 or role[k + 1] & r.VERB != 0
            elif here & (r.SEMICOLON | r.END | r.BOX | r.ANSWER | r.VERB) or (
                here & r.AFFIRMED and here & r.BEFORE
            ):
                cue = 0
            elif (here & r.CAUSE and not follows_cue) or (
                here & r.INTRODUCTION and role[k - 1] & r.MENTION and not role[cue] & r.BEFORE
            ):
                cue = 0
            elif here & r.DASH and shape[k] & t.SPACED and not (follows_cue or role[k] & r.LIST_ITEM):
                cue = 0
            elif here & r.DASH and follows_cue and here & r.LIST_ITEM:
                opened = k
            is_embedded |= here & r.EMBED != 0 or (here & r.RELATIVE != 0 and k - cue <= 2)
            is_aside &= not here & r.RESUME or not (role[k - 2] & r.ASIDE and role[k - 2] & r.PREPOSITION)
            cues[k] = 0 if is_aside else cue
            is_aside |= here & r.ASIDE != 0 and not (
                follows_cue and here & (r.PREPOSITION | r.CAUSE) and role[cue] & r.UNCERTAIN
            )
            budget -= not here & (_WEIGHTLESS | _LINK | r.PREPOSITION | r.SUBJECT | r.VERB)
            if role[cue] & r.PREFIX or (budget < 0 and not role[cue] & r.BEFORE):
                cue = 0
            is_aside |= budget < 0
        if here & r.SCOPED and here & r.FORWARD & ~r.SENTENCE:
            if (
                here & r.UNCERTAIN
                and cues[k]
                and role[cue] & r.NEGATED
                and not (is_linked and role[k - 1] & r.COMMA)
            ):
                is_aside = False  # "no lesion suspicious for cancer"
            elif here & r.PREFIX and cue:
                continue
            elif not (cue and role[cue] & r.BEFORE and here & role[cue] & r.SCOPED and not here & r.BEFORE):
                cue, budget, opened = (
                    k,
                    _reach(here),
                    k if here & r.BEFORE and role[k + 1] & r.LIST_ITEM else 0,
                )
                is_aside, is_embedded, is_linked = False, here & r.EMBED != 0, False
                risk = k if here & r.UNCERTAIN and here & r.BEFORE else risk
            else:
                is_aside = False
    return cues


@njit(cache=True, nogil=True)
def _list_goes_on(role: np.ndarray, shape: np.ndarray, opened: int, k: int) -> bool:
    """Whether the list that opened with "Denies:" holds the line that starts at k."""
    if shape[k] & t.FIRST or role[k] & (r.LABEL | r.HEADER):
        return False
    if k == opened + 1:
        return True
    if role[opened + 1] & r.LIST_ITEM:
        return role[k] & r.LIST_ITEM != 0
    return shape[opened + 1] & t.NEW_LINE != 0 and not shape[k] & t.PARAGRAPH and not role[k - 1] & r.STOP


@njit(cache=True, nogil=True)
def _link_holds(role: np.ndarray, link: int, cue: int, takes_lists: bool) -> bool:
    """Whether what follows a comma or a conjunction is the list's next item, and not a new statement."""
    first = link + 1
    if role[link] & r.OR or role[first] & r.OR:
        return True
    first += role[first] & r.AND != 0
    if role[first] & (r.SUBJECT | r.VERB | r.ASIDE) and not role[first] & (r.MENTION | r.INTRODUCTION):
        if role[first] & (r.SUBJECT | r.VERB | r.PREPOSITION):
            return False
    is_statement = role[first] & (r.DEGREE | r.DETERMINER) != 0
    in_first_item = True
    for k in range(first, first + LOOK):
        if role[k] & r.OR:
            return True
        if role[k] & (r.BREAK | r.SEMICOLON | r.END | r.COLON) or (role[k] & r.FLAG and role[k] & r.FORWARD):
            break
        if role[k] & (r.VERB | r.STATE | r.AFTER) and not role[k] & r.MENTION:
            is_statement |= in_first_item and not (cue & r.UNCERTAIN and takes_lists)
            break
        in_first_item &= not role[k] & (r.COMMA | r.OPEN | r.EMBED)
    if is_statement:
        return False
    return takes_lists or (role[link] & r.AND != 0 and cue & r.BEFORE_PHRASE != 0)


@njit(cache=True, nogil=True)
def reach_conditions(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """ "If" and its like hold to the end of the sentence, over any verb or negation."""
    cues = np.zeros(len(role), np.int32)
    cue = outer = opened = 0
    for k in range(MARGIN, len(role) - MARGIN):
        here = role[k]
        if cue:
            opened = k if here & r.COLON else opened
            if here & r.BREAK and not (opened and _list_goes_on(role, shape, opened, k)):
                cue = outer = 0
            elif here & r.CLOSE and not role[k - 1] & r.LIST_ITEM:
                cue = outer
            elif here & r.CAUSE or (here & r.SEMICOLON and not opened):
                cue = 0
            elif role[k - 1] & (r.COMMA | r.AND) and here & r.END:
                cue = 0
            cues[k] = cue
        outer = cue if here & r.OPEN else outer
        is_inverted = role[k + 1] & (r.MENTION | r.DETERMINER | r.COUNT) and not role[k - 1] & (
            r.SUBJECT | r.MENTION
        )
        if here & r.SENTENCE and (is_inverted or not here & r.HELPING):
            cue, opened = k, 0
    return cues


@njit(cache=True, nogil=True)
def reach_back(role: np.ndarray, flags: int) -> np.ndarray:
    cues = np.zeros(len(role), np.int32)
    for cue in range(MARGIN, len(role) - MARGIN):
        if not role[cue] & flags or role[cue] & r.BREAK:
            continue
        if role[cue] & r.AFTER:
            first, stop = _subject_of(role, cue)
            cues[first:stop] = cue
        elif role[cue] & r.SUFFIX:
            cues[cue - 1] = cue
    return cues


@njit(cache=True, nogil=True)
def _subject_of(role: np.ndarray, cue: int) -> tuple[int, int]:
    """The items that "was ruled out" is about: one phrase, or a list if the verb allows one."""
    stop, is_singular = cue, False
    while (
        role[stop - 1] & (r.HELPING | r.FILLER)
        and not role[stop - 1] & (r.BREAK | r.MENTION)
        and cue - stop < 6
    ):
        stop -= 1
        is_singular |= role[stop] & r.SINGULAR != 0
    if role[stop - 1] & (r.WHO | r.END) and stop < cue and not role[stop - 1] & r.BREAK:
        stop -= 1  # "fever, which has resolved"
    if role[stop - 1] & (r.COMMA | r.OPEN | r.DASH | r.COLON) and not role[stop - 1] & r.BREAK:
        stop, is_singular = stop - 1, True
    is_family = role[cue] & r.FAMILY != 0
    nearest, has_conjunction = 0, is_family
    for k in range(stop - 1, max(stop - LOOK, 0), -1):
        here = role[k]
        if here & (r.COLON | r.SEMICOLON | r.ANSWER | r.BOX | r.AFTER | r.OPEN) and not _is_gloss(role, k):
            return k + 1, stop
        if here & (r.VERB | r.SUBJECT | r.END | r.RELATIVE) or (here & r.AFFIRMED and here & r.FORWARD):
            return (k if is_family else nearest or k) + 1, stop
        if here & r.CAUSE and not is_family:
            nearest, stop = 0, k  # "pain due to gout has resolved"
        elif here & _LINK:
            has_conjunction |= not here & r.COMMA
            opens_clause = role[k + 1] & r.DETERMINER != 0
            if not has_conjunction or opens_clause or (is_singular and not here & r.OR and not nearest):
                return k + 1, stop
            nearest = nearest or k
        if here & r.BREAK:
            return k, stop
    return max(stop - LOOK, 0) + 1, stop


@njit(cache=True, nogil=True)
def _is_gloss(role: np.ndarray, k: int) -> bool:
    """Whether a short bracket opens here, as in "embolism (PE) was ruled out"."""
    return role[k] & r.OPEN != 0 and (role[k + 2] | role[k + 3]) & r.CLOSE != 0
