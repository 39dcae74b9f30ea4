"""How far negation and doubt reach forward. Each reach gives, for each item, the item of its cue or 0."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import LOOK, MARGIN

_WEIGHTLESS = r.FILLER | r.DETERMINER | r.SYMBOL | r.PREPOSITION | r.FLAG | r.MENTION | r.DEGREE | r.EVIDENCE
_CLAUSE = r.SUBJECT | r.VERB
_OPENS_SCOPE = r.FORWARD & ~r.SENTENCE
_STIRS = r.BREAK | r.INTRODUCTION | r.OPEN | r.CLOSE | r.SCOPED  # all that matters while no cue is in force
_ENDS_SCOPE = r.SEMICOLON | r.END | r.BOX | r.ANSWER


@njit(cache=True, nogil=True)
def reach_forward(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Finds, for each item, the earlier cue of negation or doubt that covers it, or 0."""
    cues = np.zeros(len(role), np.int32)
    cue = budget = 0  # the cue in force, and the words that it may still cross
    outer = 0  # the cue to go back to when a bracket closes
    risk = 0  # the sentence's last "risks", which "including" takes up again
    opened = 0  # where the cue opened a list, as in "Denies:"
    aside = 0  # where a phrase began that the cue skips, as in "no bleeding on warfarin"
    is_embedded = False  # one clause may follow, as in "no sign that he has"
    for k in range(MARGIN, len(role) - MARGIN):
        here, before = role[k], role[k - 1]
        if not (cue or here & _STIRS):
            continue
        if here & r.BREAK:
            cue = cue if cue and opened and list_goes_on(role, shape, opened, k) else 0
            budget, outer, risk, aside = _reach(role[cue]), 0, 0, 0
        if here & r.INTRODUCTION and not here & r.ASIDE:
            cue = cue or risk
            budget, aside = _reach(role[cue]), 0

        if here & r.OPEN:
            outer = cue
        elif here & r.CLOSE and not before & r.LIST_ITEM:
            cue, outer, aside = outer, 0, 0
        elif cue:
            follows_cue = k == cue + 1 or (k == cue + 2 and before & r.FILLER != 0)
            if here & r.COLON:
                is_near = (
                    k - cue <= 3 and role[cue] & r.UNCERTAIN and not (before | role[k - 2]) & r.MENTIONED
                )  # "risks discussed:"
                opened = k if follows_cue or is_near or (before | role[k - 2]) & r.INTRODUCTION else 0
                cue, budget, aside = cue if opened else 0, _reach(r.BEFORE), 0
            elif here & r.LINK or (here & r.SEMICOLON and opened):
                reach = role[cue] | (r.BEFORE if opened else 0)
                cue = cue if follows_cue or _link_holds(role, k, reach) else 0
                budget, aside, is_embedded = _reach(reach), 0, is_embedded and here & r.OR != 0
            elif here & _CLAUSE and (is_embedded or follows_cue or before & r.OR):
                is_embedded = not here & r.VERB or role[k + 1] & r.VERB != 0
            elif _ends_scope(role[cue], before, here, shape[k], follows_cue):
                cue = 0
            is_embedded |= here & r.EMBED != 0 or (here & r.RELATIVE != 0 and k - cue <= 2)
            if aside and role[aside - 1] & r.EVIDENCE and here & (r.RESUME | r.UNCERTAIN):
                aside = 0  # "no evidence on the scan of cancer"
            cues[k] = 0 if aside else cue
            budget -= not here & (_WEIGHTLESS | _CLAUSE | r.LINK)
            if budget < 0 or _sets_aside(role, cue, k, follows_cue):
                aside = aside or k
            if role[cue] & r.PREFIX or (budget < 0 and not role[cue] & r.BEFORE):
                cue = 0

        if here & r.SCOPED and here & _OPENS_SCOPE:
            if not (cues[k] and _gives_way(here, role[cue], before)):
                cue, budget, is_embedded = k, _reach(here), here & r.EMBED != 0
                is_header = here & r.BREAK and shape[k + 1] & t.NEW_LINE and shape[k + 1] & t.CAPITAL
                opened = k if here & r.BEFORE and (role[k + 1] & r.LIST_ITEM or is_header) else 0
                risk = k if here & r.BEFORE and here & r.UNCERTAIN else risk
            aside = (
                k if here & r.ASIDE and here & r.UNCERTAIN else 0
            )  # "the differential for his anemia includes"
    return cues


@njit(cache=True, nogil=True, inline="always")
def _reach(cue: int) -> int:
    """Gives how many other words may stand between a cue, or a link of its list, and a mention."""
    return 14 if cue & r.BEFORE else 7 if cue & r.BEFORE_PHRASE else 1 if cue & r.BEFORE_WORDS else 0


@njit(cache=True, nogil=True)
def _sets_aside(role: np.ndarray, cue: int, k: int, follows_cue: bool) -> bool:
    """Tells whether a phrase starts here that the cue skips."""
    here, before = role[k], role[k - 1]
    if here & r.ABOUT and role[k + 1] & r.DETERMINER and role[cue] & r.NEGATED:
        return (
            not follows_cue and not before & r.EVIDENCE
        )  # "has not seen anyone for his gout" grants the gout
    if here & r.DETERMINER and not role[cue] & (r.BEFORE | r.BEFORE_PHRASE) and role[cue] & r.NEGATED:
        return not follows_cue  # and so does "has not touched the pain"
    names_cause = follows_cue and role[cue] & r.UNCERTAIN and not here & r.CAUSE  # "likely from"
    return here & r.ASIDE != 0 and not names_cause and not before & r.RELATIVE


@njit(cache=True, nogil=True)
def _ends_scope(cue: int, before: int, here: int, shape: int, follows_cue: bool) -> bool:
    if here & (_ENDS_SCOPE | r.VERB) or (here & r.AFFIRMED and here & r.BEFORE):
        return True
    if here & r.INTRODUCTION:
        return before & r.MENTION != 0 and not cue & r.BEFORE  # "risk factors for gout include"
    is_pause = here & r.DASH != 0 and shape & t.SPACED != 0 and not here & r.LIST_ITEM
    return (is_pause or here & r.CAUSE != 0) and not follows_cue


@njit(cache=True, nogil=True)
def _gives_way(cue: int, in_force: int, before: int) -> bool:
    """Tells whether a new cue leaves the one in force as it is."""
    if cue & r.UNCERTAIN and in_force & r.NEGATED:
        return not before & r.COMMA  # "no lesion suspicious for cancer", unlike "no fever, possible gout"
    is_shorter = in_force & r.BEFORE != 0 and not cue & r.BEFORE
    return cue & r.PREFIX != 0 or (is_shorter and cue & in_force & r.SCOPED != 0)


@njit(cache=True, nogil=True)
def list_goes_on(role: np.ndarray, shape: np.ndarray, opened: int, k: int) -> bool:
    """Tells whether a list that opened with a cue, as in "Denies:", holds the line that starts at k."""
    if shape[k] & t.FIRST or role[k] & (r.LABEL | r.HEADER):
        return False
    if k == opened + 1:
        return True
    if role[opened + 1] & r.LIST_ITEM:
        return role[k] & r.LIST_ITEM != 0
    return shape[opened + 1] & t.NEW_LINE != 0 and not shape[k] & t.PARAGRAPH and not role[k - 1] & r.STOP


@njit(cache=True, nogil=True)
def _link_holds(role: np.ndarray, link: int, cue: int) -> bool:
    """Tells whether what follows a comma or a conjunction is the list's next item, and not a new statement."""
    first = link + 1
    if (role[link] | role[first]) & r.OR:
        return True
    first += role[first] & r.AND != 0
    opens_clause = role[first] & _CLAUSE or (role[first] & r.ASIDE and role[first] & r.PREPOSITION)
    if opens_clause and not role[first] & r.MENTION:
        return False
    is_statement = role[first] & (r.DEGREE | r.DETERMINER) != 0
    in_first_item = True
    for k in range(first, first + LOOK):
        if role[k] & r.OR:
            return True
        if role[k] & (r.BREAK | r.SEMICOLON | r.COLON) or (role[k] & r.FLAG and role[k] & r.FORWARD):
            break
        if role[k] & (r.VERB | r.STATE | r.AFTER) and not role[k] & r.MENTION:
            is_risk = cue & r.UNCERTAIN and cue & r.BEFORE  # "risks of pain and bleeding were discussed"
            is_statement |= in_first_item and not is_risk
            break
        if role[k] & r.END:
            break
        in_first_item &= not role[k] & (r.COMMA | r.OPEN | r.EMBED)
    joins_phrases = role[link] & r.AND != 0 and cue & r.BEFORE_PHRASE != 0
    return not is_statement and (cue & r.BEFORE != 0 or joins_phrases)


@njit(cache=True, nogil=True)
def reach_conditions(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Finds, for each item, the conditional cue (such as "if") that covers it, or 0.

    A condition holds to the end of its sentence, over any verb or negation.
    """
    cues = np.zeros(len(role), np.int32)
    cue = outer = opened = 0
    for k in range(MARGIN, len(role) - MARGIN):
        here, before = role[k], role[k - 1]
        if cue:
            opened = k if here & r.COLON else opened
            turns = here & r.END and before & (r.COMMA | r.AND)
            if here & r.BREAK and not (opened and list_goes_on(role, shape, opened, k)):
                cue = outer = 0
            elif here & r.CLOSE and not before & r.LIST_ITEM:
                cue = outer
            elif turns or here & r.CAUSE or (here & r.SEMICOLON and not opened):
                cue = 0
            cues[k] = cue
        outer = cue if here & r.OPEN else outer
        if here & r.SENTENCE:
            # "Should a rash appear" is a condition; "he should rest" is not.
            has_subject_next = role[k + 1] & (r.MENTION | r.DETERMINER | r.COUNT)
            if not here & r.HELPING or (has_subject_next and not before & (r.SUBJECT | r.MENTION)):
                cue, opened = k, 0
    return cues
