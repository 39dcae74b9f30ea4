"""Which items the text places in the past, calls an allergy, or says were stopped."""

import numpy as np
from numba import njit

from noterep.text import qualifier_roles as q
from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.backward import subject_of
from noterep.text.compiling import without_allocation
from noterep.text.forward import list_goes_on
from noterep.text.items import LOOK, MARGIN, NO_PHRASE

CURRENT = -2  # in place of a cue's phrase: the flag does not hold, whatever the section says
_NEAR = 8  # items
_WEIGHTLESS = r.FILLER | r.DETERMINER | r.SYMBOL | r.MENTIONED | r.RESUME | r.INTRODUCTION
_TURNS = r.ASIDE | r.CAUSE | r.PREPOSITION | r.END | r.VERB
_ENDS_CLAUSE = r.BREAK | r.SEMICOLON | r.END


@njit(cache=True, nogil=True)
def reach_qualifiers(
    role: np.ndarray,
    shape: np.ndarray,
    first_token: np.ndarray,
    found: np.ndarray,
    lengths: np.ndarray,
    roles: np.ndarray,
) -> np.ndarray:
    """Finds, for each of the three flags and each item, the phrase of the cue that covers it, CURRENT or NO_PHRASE.

    `found` and `lengths` give the phrase that starts at each token.
    """
    marks = np.full((len(q.FLAGS), len(role)), NO_PHRASE, np.int32)
    said, cues = _cues_among_items(first_token, found, lengths, roles)
    for phrase, first, last in cues:
        for flag in range(len(q.FLAGS)):
            place = roles[phrase] >> q.WIDTH * flag & (1 << q.WIDTH) - 1
            if place and not (flag == q.STOPPED and _is_only_an_option(role, first, last)):
                _apply(role, shape, said, marks[flag], flag, place, phrase, first, last)
    return marks


@njit(cache=True, nogil=True)
def _cues_among_items(
    first_token: np.ndarray, found: np.ndarray, lengths: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the roles of the cues that start in each item, and each cue's phrase, first item and last item."""
    said, cues, n, k = np.zeros(len(first_token), np.int64), np.empty((len(found), 3), np.int64), 0, 0
    for i in range(len(found)):
        if found[i] != NO_PHRASE and roles[found[i]] & q.OF_FLAGS:
            while first_token[k + 1] <= i:
                k += 1
            last = k
            while first_token[last + 1] < i + lengths[i]:
                last += 1
            said[k] |= roles[found[i]]
            cues[n, 0], cues[n, 1], cues[n, 2], n = found[i], k, last, n + 1
    return said, cues[:n]


@without_allocation
def _apply(
    role: np.ndarray,
    shape: np.ndarray,
    said: np.ndarray,
    marks: np.ndarray,
    flag: int,
    place: int,
    phrase: int,
    first: int,
    last: int,
) -> None:
    """Marks what one cue covers. One that can stand on either side looks back first only in "was held"."""
    opens = role[first] & r.BREAK != 0 and not role[first - 1] & (r.COLON | r.DASH)
    if place & q.SWITCH and _names_a_successor(role, shape, last):
        place |= q.BEFORE | q.AFTER
    looks_back = place & (q.AFTER | q.ENDS_AFTER) != 0 and not opens
    verdict = phrase if place & q.AFTER else CURRENT
    is_passive = role[first - 1] & (r.HELPING | r.DASH | r.OPEN | r.BAR) != 0
    if looks_back and is_passive and _mark_subject(role, marks, verdict, first):
        return
    if place & (q.ENDS | q.NOW):
        reach = q.BEFORE_PHRASE if flag == q.HISTORICAL else q.BEFORE
        _reach_forward(role, shape, said, marks, flag, reach, CURRENT, last + 1, last)
    if place & q.FORWARD and _reach_forward(role, shape, said, marks, flag, place, phrase, first, last):
        return
    if looks_back:
        _mark_subject(role, marks, verdict, first)
    if place & q.SUFFIX and not opens:
        _mark_modifiers(role, marks, phrase, first)
    if place & q.ANSWER and role[last + 1] & (r.PAUSE | r.LINK | r.OPEN | r.MENTION) and not opens:
        _mark_question(role, marks, phrase, first)
    if place & q.WHEN:
        _date_clause(role, said, marks, phrase, first, last)
    if place & q.REFERS:
        _mark_last_drug(role, shape, marks, phrase, first)
    if place & q.HABIT_ENDED:
        _mark_habits(role, shape, said, marks, phrase, first)


@without_allocation
def _reach_forward(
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
            if not (is_aside or is_treatment or (phrase == CURRENT and marks[k] >= 0)):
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
        elif here & _TURNS and not here & r.INTRODUCTION and (has_any or not here & r.RESUME):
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
    return flag == q.STOPPED and not is_opened and here & _TURNS != 0 and not here & r.RESUME


@without_allocation
def _opens_statement(role: np.ndarray, said: np.ndarray, flag: int, link: int) -> bool:
    """Tells whether a comma or conjunction opens a new statement, as in "hold warfarin, aspirin continued"."""
    if (
        flag == q.HISTORICAL
    ):  # the sentence's own verb often follows: "a man with a history of gout and CKD was seen"
        return role[link + 1] & r.DETERMINER != 0
    for k in range(link + 1, link + _NEAR):
        if role[k] & (r.PAUSE | r.LINK | r.OPEN | r.END | r.CAUSE) and not role[k] & r.VERB:
            return said[k] & q.ENDS << q.WIDTH * flag != 0 and role[k - 1] & r.MENTIONED != 0
        if role[k] & r.VERB or said[k] & q.ENDS << q.WIDTH * flag:
            return True
    return False


@without_allocation
def _is_only_an_option(role: np.ndarray, first: int, last: int) -> bool:
    """Tells whether stopping is denied or depends on something: "no need to hold", "hold if dizzy"."""
    for k in range(first - 1, first - MARGIN, -1):
        if role[k + 1] & r.BREAK or role[k] & (r.LINK | r.MENTIONED | r.SYMBOL):
            break
        if role[k] & r.SCOPED and role[k] & r.FORWARD and not role[k] & r.HELPING:
            return True
    k = first
    while not role[k] & (r.BREAK | r.SEMICOLON) and first - k < LOOK:
        k -= 1
    if role[k] & r.SENTENCE and not role[k] & r.HELPING:
        return True
    for k in range(last + 1, last + _NEAR):
        if role[k] & (_ENDS_CLAUSE | r.VERB | r.CAUSE):
            break
        if role[k] & r.SENTENCE and not role[k] & r.HELPING:
            return True
    return False


@without_allocation
def _names_a_successor(role: np.ndarray, shape: np.ndarray, last: int) -> bool:
    has_preposition = False
    for k in range(last + 1, last + _NEAR):
        if role[k] & (_ENDS_CLAUSE | r.LINK) or (has_preposition and shape[k] & t.NUMBER):
            break
        if has_preposition and role[k] & r.DRUG:
            return True
        has_preposition |= role[k] & r.PREPOSITION != 0
    return False


@without_allocation
def _mark_subject(role: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> bool:
    """Marks the drugs that a cue such as "was held" is about, and tells if there are any."""
    first, stop = subject_of(role, cue)
    has_any = False
    for k in range(stop - 1, first - 1, -1):
        if role[k] & r.MENTION and not role[k] & r.DRUG and not role[k - 1] & r.PREPOSITION:
            break  # "after vitamin K the bleeding stopped"
        if role[k] & r.DRUG and (phrase != CURRENT or marks[k] < 0):
            marks[k], has_any = phrase, True
        if role[k] & r.MENTION and not (role[k - 1] | role[k - 2]) & (r.LINK | r.PREPOSITION | r.OPEN):
            break
    return has_any


@without_allocation
def _mark_modifiers(role: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> None:
    """Marks the mentions that stand before a noun such as "allergy": "penicillin and sulfa allergies"."""
    k = cue - 1
    while role[k] & r.MENTIONED and cue - k < LOOK:
        marks[k] = phrase
        if role[k] & r.BREAK:
            break
        is_joined = role[k] & r.DRUG and role[k - 1] & (r.AND | r.OR)
        k -= 2 if is_joined else 1 if role[k] & r.IN_MENTION else LOOK


@without_allocation
def _mark_question(role: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> None:
    """Marks the mention that a word or a year answers: "Smoking status: former", "CABG (2004)", "stroke 2011"."""
    is_set_off = role[cue - 1] & (r.COLON | r.OPEN | r.DASH | r.BAR) != 0
    k = cue - 1 - is_set_off
    k -= is_set_off and not role[k] & (r.MENTIONED | r.BREAK | r.SYMBOL)
    while role[k] & r.IN_MENTION:
        k -= 1
    if role[k] & r.MENTION and (is_set_off or not (role[k] & r.DRUG or role[cue + 1] & r.MENTION)):
        marks[k] = phrase


@without_allocation
def _date_clause(
    role: np.ndarray, said: np.ndarray, marks: np.ndarray, phrase: int, first: int, last: int
) -> None:
    """Marks the clause that a time in the past belongs to: "had a stroke in 2010", "in 2010 he had a stroke"."""
    start, has_any = first, False
    while not role[start] & r.BREAK and first - start < LOOK:
        before = role[start - 1]
        if said[start - 1] & q.ONSET:
            return
        is_rider = before & r.END and role[start - 2] & (r.COMMA | r.MENTIONED) and not has_any
        if (before & (r.SEMICOLON | r.END) and not is_rider) or said[start - 1] & (q.NOW | q.WHEN):
            break
        opens_clause = before & r.LINK and (
            start == first or role[start] & (r.VERB | r.SUBJECT | r.DETERMINER)
        )
        is_afterthought = (
            before & r.COMMA and role[last + 1] & r.PAUSE and not has_any
        )  # "a stroke, in 2010."
        if opens_clause and not is_afterthought:
            break
        if has_any and before & (r.COMMA | r.VERB | r.COLON):
            break
        start, has_any = start - 1, has_any or before & r.MENTION != 0
    leads_on = role[last + 1] & (r.VERB | r.MENTION) or said[last + 1] & q.ENDS  # "previously on warfarin"
    if has_any and not leads_on:
        marks[start:first] = phrase
        return
    for k in range(last + 1, last + LOOK):
        is_new_clause = has_any and role[k] & r.LINK and role[k + 1] & (r.SUBJECT | r.SINGULAR)
        turns = role[k] & r.END and not role[k] & r.VERB
        if role[k] & (r.BREAK | r.SEMICOLON) or turns or said[k] & (q.NOW | q.ONSET) or is_new_clause:
            break
        marks[k], has_any = phrase, has_any or role[k] & r.MENTION != 0


@without_allocation
def _mark_last_drug(role: np.ndarray, shape: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> None:
    """Marks the drug that "it" stands for: the last one named, if it is in this sentence or the one before."""
    breaks = 0
    for k in range(cue - 1, max(cue - LOOK, 0), -1):
        breaks += role[k + 1] & r.BREAK != 0
        if breaks > 1 or shape[k + 1] & t.PARAGRAPH:
            break
        if role[k] & r.DRUG:
            marks[k] = phrase
            break


@without_allocation
def _mark_habits(
    role: np.ndarray, shape: np.ndarray, said: np.ndarray, marks: np.ndarray, phrase: int, cue: int
) -> None:
    """Marks the habit that was given up: the one named after "quit", or else the last one before it."""
    for k in range(cue, cue + MARGIN):
        if k > cue and role[k] & (r.PAUSE | r.END):
            break
        if said[k] & q.HABIT or (k > cue and role[k] & r.MENTION):
            marks[k] = phrase
            return
    breaks = 0
    for k in range(cue - 1, max(cue - LOOK, 0), -1):
        breaks += role[k + 1] & r.BREAK != 0
        if breaks > 1 or shape[k + 1] & t.PARAGRAPH:
            break
        if said[k] & q.HABIT:
            while role[k] & r.IN_MENTION:
                k -= 1
            marks[k] = phrase
            break
