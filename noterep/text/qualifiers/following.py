"""Marks what follows a cue such as "history of" or "allergic to"."""

import numpy as np

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.compiling import without_allocation
from noterep.text.forward import list_goes_on
from noterep.text.items import LOOK, MARGIN
from noterep.text.qualifiers import roles as q

_WEIGHTLESS = r.FILLER | r.DETERMINER | r.SYMBOL | r.RESUME | r.INTRODUCTION


@without_allocation
def mark_following(
    role: np.ndarray,
    shape: np.ndarray,
    said: np.ndarray,
    marks: np.ndarray,
    flag: int,
    place: int,
    phrase: int,
    first: int,
    last: int,
) -> bool:
    """Marks the words, phrase or list after a cue, and tells whether the flag can hold for a mention there."""
    wanted = r.MENTION if flag == q.HISTORICAL else r.DRUG
    reach = 6 if place & q.BEFORE else 4 if place & q.BEFORE_PHRASE else 1  # other words before a mention
    marks[first : last + 1] = phrase  # a mention may start in its cue: "stopped smoking"
    budget, depth, opened, is_aside, after_aside, has_any = reach, 0, 0, False, False, False
    for k in range(last + 1, min(last + 2 * LOOK, len(role) - MARGIN)):
        here = role[k]
        if here & r.BREAK:
            if not (opened and list_goes_on(role, shape, opened, k)):
                break
            budget, depth, is_aside, after_aside = reach, 0, False, False
        depth += (here & r.OPEN != 0) - (here & r.CLOSE != 0 and not role[k - 1] & r.LIST_ITEM)
        if depth < 0 or (depth and not has_any):
            break
        if here & r.MENTION:
            is_treatment = after_aside and flag == q.HISTORICAL and here & r.DRUG  # "on warfarin and aspirin"
            if not (
                is_aside or is_treatment or (phrase == q.CURRENT and flag == q.HISTORICAL and marks[k] >= 0)
            ):
                marks[k], has_any = phrase, has_any or here & wanted != 0
        elif depth or here & r.IN_MENTION:
            continue
        elif here & r.COLON and place & q.BEFORE and not (has_any or opened):
            opened, budget = k, reach
        elif here & r.LINK:
            is_listed = place & q.BEFORE or (place & q.BEFORE_PHRASE and not here & r.COMMA)
            if k == last + 1 or not is_listed or _opens_statement(role, said, flag, k):
                break
            budget, is_aside, after_aside = reach, False, after_aside or is_aside
        elif _ends_list(here, said[k], flag, k == last + 1, is_aside, opened != 0):
            break
        elif here & q.TURNS and not here & r.INTRODUCTION and (has_any or not here & r.RESUME):
            is_repeated = role[k - 1] & r.LINK and here & r.PREPOSITION  # "to penicillin and to sulfa"
            is_aside |= k > last + 1 and not is_repeated
        elif not here & _WEIGHTLESS and not shape[k] & t.NUMBER:
            budget -= 1
            is_aside |= budget < 0
    return has_any


@without_allocation
def _ends_list(here: int, said: int, flag: int, follows_cue: bool, is_aside: bool, is_opened: bool) -> bool:
    """Tells whether an item ends a cue's reach, where another would only interrupt it."""
    if said & (q.NOW if flag == q.HISTORICAL else q.ENDS << q.WIDTH * flag):
        return True
    if here & (r.COLON | r.SEMICOLON):
        return not is_opened
    if follows_cue and (here & r.HELPING or (here & r.SUBJECT and here & r.PREPOSITION)):
        return flag != q.HISTORICAL and here & r.HELPING != 0  # "used to have", "stopped this antibiotic"
    if here & (r.END | r.SUBJECT | r.VERB):  # "penicillin, which causes hives, and sulfa" goes on
        return not (flag == q.ALLERGY and (is_aside or here & (r.END | r.VERB) == r.END))
    return flag == q.STOPPED and not is_opened and here & q.TURNS != 0 and not here & r.RESUME


@without_allocation
def _opens_statement(role: np.ndarray, said: np.ndarray, flag: int, link: int) -> bool:
    """Tells whether a comma or conjunction opens a new statement, as in "hold warfarin, aspirin continued"."""
    if (
        flag == q.HISTORICAL
    ):  # the sentence's own verb often follows: "a man with a history of gout and CKD was seen"
        return role[link + 1] & r.DETERMINER != 0
    if role[link + 1] & r.ASIDE:
        return True
    for k in range(link + 1, link + q.NEAR):
        is_cause = (
            role[k] & r.CAUSE and not role[k + 1] & r.PAUSE
        )  # "given his AKI", unlike "vitamin K given"
        if is_cause or role[k] & (r.PAUSE | r.LINK | r.OPEN):
            break
        if role[k] & r.VERB or said[k] & q.ENDS << q.WIDTH * flag:
            return True
        if role[k] & r.END:
            break
    return False


@without_allocation
def mark_sentence(role: np.ndarray, marks: np.ndarray, first: int) -> None:
    """Marks a sentence that opens with a word such as "today" as current."""
    for k in range(first + 1, first + LOOK):
        if role[k] & r.BREAK:
            break
        marks[k] = q.CURRENT
