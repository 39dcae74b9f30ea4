"""Marks what stands before a cue such as "was held" or "in 2010"."""

import numpy as np

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.backward import subject_of
from noterep.text.compiling import without_allocation
from noterep.text.items import LOOK, MARGIN
from noterep.text.qualifiers import roles as q


@without_allocation
def mark_subject(role: np.ndarray, shape: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> bool:
    """Marks the drugs that a cue such as "was held" is about, and tells if there are any."""
    first, stop = subject_of(role, cue)
    if role[cue - 1] & r.BAR or shape[cue] & t.WIDE:  # a table's cell is about its row
        first = stop = cue
        while not role[first] & (r.BREAK | r.DRUG) and cue - first < LOOK:
            first -= 1
        stop = first + 1
    has_any = False
    for k in range(stop - 1, first - 1, -1):
        if role[k] & r.MENTION and not role[k] & r.DRUG and not role[k - 1] & r.PREPOSITION:
            break  # "after vitamin K the bleeding stopped"
        if role[k] & r.DRUG and (phrase != q.CURRENT or marks[k] < 0):
            marks[k], has_any = phrase, True
        if role[k] & r.MENTION and not (role[k - 1] | role[k - 2]) & (r.LINK | r.PREPOSITION | r.OPEN):
            break
    return has_any


@without_allocation
def mark_modifiers(role: np.ndarray, marks: np.ndarray, phrase: int, cue: int) -> bool:
    """Marks the mentions that stand before a noun such as "allergy": "penicillin and sulfa allergies".

    Tells whether a drug is among them.
    """
    k, has_drug = cue - 1, False
    while cue - k < LOOK and role[k] & r.MENTIONED:
        marks[k], has_drug = phrase, has_drug or role[k] & r.DRUG != 0
        if role[k] & r.BREAK:
            break
        is_joined = role[k] & r.DRUG and role[k - 1] & (r.AND | r.OR)
        k -= 2 if is_joined else 1 if role[k] & r.IN_MENTION else LOOK
    return has_drug


@without_allocation
def mark_question(
    role: np.ndarray, shape: np.ndarray, marks: np.ndarray, flag: int, phrase: int, first: int, last: int
) -> None:
    """Marks the mention that a word or a year answers: "Smoking status: former", "CABG x3 (2004)", "2011 - stroke"."""
    is_year = shape[first] & t.NUMBER != 0
    if role[first] & r.BREAK and not role[first - 1] & (r.COLON | r.DASH):
        k = last + 1 + (role[last + 1] & (r.COLON | r.DASH | r.BAR) != 0)
        while is_year and k - last <= MARGIN and not role[k] & (r.PAUSE | r.VERB):
            marks[k], k = phrase, k + 1
        return
    is_set_off = role[first - 1] & (r.COLON | r.OPEN | r.DASH | r.BAR) != 0 or shape[first] & t.WIDE != 0
    is_whole = role[last + 1] & (r.PAUSE | r.LINK | r.OPEN | r.DASH) or role[last] & r.DASH
    if not (is_set_off or is_year) or not (is_whole or (is_set_off and role[last + 1] & r.MENTION)):
        return
    wanted = r.MENTION if flag == q.HISTORICAL else r.DRUG
    for k in range(first - 1, first - q.NEAR, -1):
        if role[k] & wanted:
            marks[k] = phrase if is_set_off or not role[k] & r.DRUG else marks[k]  # "heparin 2000" is a dose
        is_days_date = is_year and role[k] & role[k - 2] & r.SYMBOL and shape[k - 1] & shape[k - 3] & t.NUMBER
        if role[k] & (wanted | r.BREAK | r.LINK | q.TURNS) or is_days_date:  # which may be the note's own
            return


@without_allocation
def date_clause(
    role: np.ndarray, said: np.ndarray, marks: np.ndarray, flag: int, phrase: int, first: int, last: int
) -> None:
    """Marks the clause that a time in the past belongs to: "had a stroke in 2010", "in 2010 he had a stroke"."""
    start, has_any = first, False
    while not role[start] & r.BREAK and first - start < LOOK:
        before = role[start - 1]
        if flag == q.HISTORICAL and said[start - 1] & (q.CANCELS if has_any else q.CANCELS | q.NOW):
            return
        is_rider = before & r.END and role[start - 2] & (r.COMMA | r.MENTIONED) and not has_any
        if (before & (r.SEMICOLON | r.END) and not is_rider) or said[start - 1] & (q.NOW | q.WHEN):
            break
        opens_clause = before & r.LINK and (
            start == first or role[start] & (r.VERB | r.SUBJECT | r.DETERMINER)
        )
        is_afterthought = before & r.COMMA and role[last + 1] & r.PAUSE and not has_any
        if opens_clause and not is_afterthought:  # unlike "a stroke, in 2010."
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
        if role[k] & (r.BREAK | r.SEMICOLON) or turns or said[k] & (q.NOW | q.CANCELS) or is_new_clause:
            break
        marks[k], has_any = phrase, has_any or role[k] & r.MENTION != 0


@without_allocation
def mark_last_drug(
    role: np.ndarray, shape: np.ndarray, marks: np.ndarray, phrase: int, cue: int, sentences_back: int
) -> None:
    """Marks the drug that "it" stands for: the last one named, in this sentence or so many before it."""
    for k in range(cue - 1, max(cue - LOOK, 0), -1):
        sentences_back -= role[k + 1] & r.BREAK != 0
        if sentences_back < 0 or shape[k + 1] & t.PARAGRAPH:
            break
        if role[k] & r.DRUG:
            marks[k] = phrase
            break


@without_allocation
def mark_habits(
    role: np.ndarray, shape: np.ndarray, said: np.ndarray, marks: np.ndarray, phrase: int, cue: int
) -> None:
    """Marks the habit that was given up: the one named after "quit", or else the last one before it."""
    for k in range(cue, cue + MARGIN):
        if k > cue and role[k] & (r.PAUSE | r.END):
            break
        if said[k] & q.HABIT or (k > cue and role[k] & (r.MENTION | r.DRUG) == r.MENTION):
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
