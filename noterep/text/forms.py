"""Answers to a form's questions, check boxes, and plus and minus signs."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import MARGIN

_LONGEST_QUESTION, _LONGEST_LEADER = 30, 120  # items
_SEPARATOR = r.COLON | r.DASH | r.QUESTION | r.BAR
_PLACE = r.FORWARD | r.AFTER | r.SUFFIX | r.ANSWER | r.BOX


@njit(cache=True, nogil=True)
def read_choices(role: np.ndarray, phrase: np.ndarray) -> None:
    """Makes "[ ] yes [x] no" and "yes [ ] no [x]" one answer: the ticked one, or uncertain if none is."""
    k = MARGIN
    while k < len(role) - MARGIN:
        if not role[k] & (r.BOX | r.ANSWER):
            k += 1
            continue
        box_side = 0 if role[k] & r.BOX else 1
        stop, offered, chosen = k, 0, 0
        while role[stop + box_side] & r.BOX and role[stop + 1 - box_side] & r.ANSWER:
            option = stop + 1 - box_side
            if role[option] & offered or role[stop + 1] & r.BREAK:
                break
            offered |= role[option] & r.FLAG
            chosen = option if role[stop + box_side] & r.AFFIRMED else chosen
            stop += 2
        if stop - k >= 4 or (chosen and box_side == 0 and role[stop] & r.PAUSE):
            flag = role[chosen] & r.FLAG if chosen else r.UNCERTAIN
            keeps_break = 0 if role[k - 1] & (r.COLON | r.QUESTION) else role[k] & r.BREAK
            role[k:stop] = r.SYMBOL
            role[k], phrase[k] = r.ANSWER | r.SYMBOL | flag | keeps_break, phrase[chosen or k + box_side]
            k = stop - 1
        k += 1


@njit(cache=True, nogil=True)
def read_forms(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Finds, for each item, the form's answer or check box that settles it, or 0.

    A cue that was an answer is nothing else.
    """
    answers = np.zeros(len(role), np.int32)
    first = MARGIN
    while first < len(role) - MARGIN:
        stop, found = first + 1, role[first]
        while not role[stop] & r.BREAK:
            found |= role[stop]
            stop += 1
        if found & (r.DASH | r.PLUS):
            _mark_signs(role, shape, first, stop)
        if found & (r.ANSWER | r.BOX | r.DASH | r.PLUS | r.QUESTION):
            last = stop - 2 if role[stop - 1] & r.STOP else stop - 1
            boxes_trail = role[last] & r.BOX != 0 and not role[first] & r.BOX
            for k in range(first, stop):
                if role[k] & r.BOX:
                    _read_box(role, answers, k, boxes_trail)
                elif role[k] & r.ANSWER:
                    _read_answer(role, shape, answers, k)
                elif role[k] & r.QUESTION:
                    leads = shape[k] & t.SPACED or role[k - 1] & r.SYMBOL
                    place = r.BEFORE_PHRASE if leads and not role[k + 1] & r.PAUSE else r.AFTER
                    role[k] |= r.UNCERTAIN | place
        first = stop
    return answers


@njit(cache=True, nogil=True)
def _mark_signs(role: np.ndarray, shape: np.ndarray, first: int, stop: int) -> None:
    """Marks the plus and minus signs of a sentence as boxes that affirm and negate.

    A dash is a minus only among other signs: "+cough, -fever". Elsewhere it is a bullet or a pause.
    """
    has_signs = False
    for k in range(first, stop):
        if role[k] & (r.PLUS | r.DASH) and not (shape[k + 1] | shape[k - 1]) & t.NUMBER:
            is_attached = shape[k] & t.SPACED != 0 and not shape[k + 1] & (t.SPACED | t.SYMBOL)
            is_listed = role[k - 1] & r.COMMA != 0 or role[k + 1] & r.COMMA != 0
            is_answer = role[k - 1] & r.COLON != 0 and role[k + 1] & r.PAUSE != 0
            has_signs |= is_listed or is_answer or (role[k] & r.PLUS != 0 and is_attached)
            has_signs |= role[k] & r.PLUS != 0 and (role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0)
    for k in range(first, stop if has_signs else first):
        if role[k] & (r.PLUS | r.DASH) and not shape[k + 1] & t.NUMBER and not role[k + 1] & (r.PLUS | r.BOX):
            stands_apart = shape[k] & shape[k + 1] & t.SPACED and not role[k + 1] & r.PAUSE
            opens = role[k - 1] & (r.COMMA | r.COLON | r.SEMICOLON) or role[k] & r.BREAK
            closes_word = not shape[k] & t.SPACED and not role[k + 1] & r.PAUSE
            if role[k] & r.PLUS or opens or not (stands_apart or closes_word):
                role[k] = role[k] & ~r.DASH | r.BOX | (r.NEGATED if role[k] & r.DASH else r.AFFIRMED)


@njit(cache=True, nogil=True)
def _read_box(role: np.ndarray, answers: np.ndarray, k: int, boxes_trail: bool) -> None:
    opens = role[k] & r.BREAK or (role[k - 1] & (r.COMMA | r.SEMICOLON) and not role[k - 1] & r.BAR)
    if not opens and (boxes_trail or role[k + 1] & r.PAUSE):
        _answer_question(role, answers, k, False)
    elif role[k] & r.SCOPED:
        _answer_following(role, answers, k)


@njit(cache=True, nogil=True)
def _read_answer(role: np.ndarray, shape: np.ndarray, answers: np.ndarray, k: int) -> None:
    before = role[k - 1]
    is_choice = role[k] & r.SYMBOL != 0
    # As in "fever....no".
    has_leader = before & role[k - 2] & r.SYMBOL != 0 and not before & (r.COMMA | r.SEMICOLON)
    is_set_off = before & _SEPARATOR != 0 or has_leader or shape[k] & (t.WIDE | t.HYPHENED) != 0
    starts_sentence = role[k] & r.BREAK != 0 and not before & (r.COLON | r.QUESTION)
    is_last = not starts_sentence and _stands_last(role, shape, k)
    if is_choice and starts_sentence:
        _answer_following(role, answers, k)
    elif is_choice or (is_last and (is_set_off or _is_bare_answer(role, shape, k))):
        _answer_question(role, answers, k, is_choice or is_set_off)
        if role[k] & r.FORWARD and role[k + 1] & r.RESUME and not role[k + 1] & r.BREAK:
            role[k] &= ~(r.ANSWER | r.AFTER)  # "Tobacco: denies use of cigars" also reaches on
            return
    else:
        role[k] &= ~r.ANSWER
        return
    role[k] = role[k] & ~_PLACE | r.ANSWER


@njit(cache=True, nogil=True)
def _stands_last(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a word such as "no" is a whole answer, and not the start of "no radiation"."""
    after, follows_colon = role[k + 1], role[k - 1] & r.COLON != 0
    if after & r.FAMILY_HEADER and role[k + 2] & r.BREAK:
        return True  # "Gout: no family history"
    if shape[k] & t.NUMBER:
        return follows_colon and after & r.PAUSE != 0
    if after & (r.PAUSE | r.OPEN | r.DASH) or shape[k + 1] & (t.WIDE | t.NEW_LINE) == t.WIDE:
        return True
    next_is_question = role[k + 2] & r.COLON != 0 or (
        role[k + 3] & r.COLON != 0 and role[k + 4] & r.ANSWER != 0
    )
    trails_off = after & r.PREPOSITION != 0 or (after & r.FILLER != 0 and role[k + 2] & r.PAUSE != 0)
    return follows_colon and not after & r.SYMBOL and (next_is_question or trails_off)


@njit(cache=True, nogil=True)
def _is_bare_answer(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a word answers a mention with no separator before it.

    It does in "Fever no", unlike "suture No. 2" and "fever, cause unknown".
    """
    if role[k + 1] & r.STOP and shape[k + 2] & t.NUMBER:
        return False
    if role[k] & (r.UNCERTAIN | r.STATE | r.AFTER) or role[k - 1] & (r.SYMBOL | r.VERB | r.OR):
        return False
    return (role[k - 1] & r.IN_MENTION) | (role[k - 1] | role[k - 2]) & r.MENTION != 0


@njit(cache=True, nogil=True)
def _answer_question(role: np.ndarray, answers: np.ndarray, answer: int, over_commas: bool) -> None:
    last = answer - 1
    while role[last] & (r.SYMBOL | r.BREAK | r.BOX) == r.SYMBOL and answer - last < _LONGEST_LEADER:
        role[last] &= ~(r.UNCERTAIN | r.AFTER)  # this question mark has its answer
        last -= 1
    first, nearest_comma, has_mention = last + 1, 0, False
    for k in range(last, max(last - _LONGEST_QUESTION, 0), -1):
        has_mention |= role[k] & r.MENTION != 0
        if role[k] & r.BAR and not has_mention and not role[k] & r.BREAK:
            continue  # "Fever | 3 March | No"
        if role[k] & (r.ANSWER | r.BOX | r.SEMICOLON) or (role[k] & r.COMMA and not over_commas):
            break
        if role[k] & r.COLON or (role[k] & r.SCOPED and role[k] & r.FORWARD):
            first = max(first, nearest_comma)  # what came before that comma is no part of the question
            if not (role[k] & r.COLON or nearest_comma or role[answer] & r.SCOPED):
                return  # "no fever: yes"
            break
        first = k
        nearest_comma = nearest_comma or (k if role[k] & r.COMMA else 0)
        if role[k] & r.BREAK:
            break
    for k in range(first, last + 1):
        answers[k] = answer


@njit(cache=True, nogil=True)
def _answer_following(role: np.ndarray, answers: np.ndarray, box: int) -> None:
    for k in range(box + 1, box + _LONGEST_QUESTION):
        is_own_label = k == box + 1 and role[k] & r.LABEL
        if role[k] & (r.BREAK | r.BOX | r.SEMICOLON | r.END | r.AFFIRMED) and not is_own_label:
            return
        answers[k] = box
