"""Answers to a form's questions, check boxes, and plus and minus signs."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.layout import MARGIN

LONGEST_QUESTION = 30  # items
_PAUSE = r.BREAK | r.COMMA | r.SEMICOLON | r.STOP | r.CLOSE
_SEPARATOR = r.COLON | r.DASH | r.QUESTION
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
        if stop - k >= 4 or (chosen and box_side == 0 and role[stop] & _PAUSE):
            flag = role[chosen] & r.FLAG if chosen else r.UNCERTAIN
            keeps_break = 0 if role[k - 1] & (r.COLON | r.QUESTION) else role[k] & r.BREAK
            role[k:stop] = r.SYMBOL
            role[k], phrase[k] = r.ANSWER | r.SYMBOL | flag | keeps_break, phrase[chosen or k + box_side]
            k = stop - 1
        k += 1


@njit(cache=True, nogil=True)
def read_forms(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """For each item, the answer or box that settles it, or 0. A cue that was an answer is nothing else."""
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
                    role[k] |= r.UNCERTAIN | (
                        r.BEFORE_PHRASE if leads and not role[k + 1] & _PAUSE else r.AFTER
                    )
        first = stop
    return answers


@njit(cache=True, nogil=True)
def _mark_signs(role: np.ndarray, shape: np.ndarray, first: int, stop: int) -> None:
    """A dash is a minus only among other signs: "+cough, -fever". Elsewhere it is a bullet or a pause."""
    has_signs = False
    for k in range(first, stop):
        if role[k] & (r.PLUS | r.DASH) and not (shape[k + 1] | shape[k - 1]) & t.NUMBER:
            is_attached = shape[k] & t.SPACED != 0 and not shape[k + 1] & (t.SPACED | t.SYMBOL)
            is_listed = role[k - 1] & r.COMMA != 0 or role[k + 1] & r.COMMA != 0
            is_answer = role[k - 1] & r.COLON != 0 and role[k + 1] & _PAUSE != 0
            has_signs |= is_listed or is_answer or (role[k] & r.PLUS != 0 and is_attached)
            has_signs |= role[k] & r.PLUS != 0 and (role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0)
    for k in range(first, stop if has_signs else first):
        if role[k] & (r.PLUS | r.DASH) and not shape[k + 1] & t.NUMBER and not role[k + 1] & (r.PLUS | r.BOX):
            stands_apart = shape[k] & shape[k + 1] & t.SPACED and not role[k + 1] & _PAUSE
            opens = role[k - 1] & (r.COMMA | r.COLON | r.SEMICOLON) or role[k] & r.BREAK
            closes_word = not shape[k] & t.SPACED and not role[k + 1] & _PAUSE
            if role[k] & r.PLUS or opens or not (stands_apart or closes_word):
                role[k] = role[k] & ~r.DASH | r.BOX | (r.NEGATED if role[k] & r.DASH else r.AFFIRMED)


@njit(cache=True, nogil=True)
def _read_box(role: np.ndarray, answers: np.ndarray, k: int, boxes_trail: bool) -> None:
    opens = role[k] & r.BREAK or role[k - 1] & (r.COMMA | r.SEMICOLON)
    if not opens and (boxes_trail or role[k + 1] & _PAUSE):
        _answer_question(role, answers, k, False)
    elif role[k] & r.SCOPED:
        _answer_following(role, answers, k)


@njit(cache=True, nogil=True)
def _read_answer(role: np.ndarray, shape: np.ndarray, answers: np.ndarray, k: int) -> None:
    is_choice = role[k] & r.SYMBOL != 0
    is_set_off = role[k - 1] & _SEPARATOR != 0 or shape[k] & (t.WIDE | t.HYPHENED) != 0
    is_set_off |= role[k - 1] & role[k - 2] & r.SYMBOL != 0 and not role[k - 1] & (r.COMMA | r.SEMICOLON)
    is_last = role[k + 1] & _PAUSE != 0 or (shape[k + 1] & t.WIDE != 0 and not shape[k + 1] & t.NEW_LINE)
    if (
        role[k - 1] & r.COLON and not role[k + 1] & r.SYMBOL
    ):  # the next question follows: "fever: no cough: yes"
        is_last |= role[k + 2] & r.COLON != 0 or (role[k + 3] & r.COLON != 0 and role[k + 4] & r.ANSWER != 0)
    is_last |= role[k + 1] & (r.OPEN | r.DASH) != 0
    starts_sentence = role[k] & r.BREAK != 0 and not role[k - 1] & (r.COLON | r.QUESTION)
    if shape[k] & t.NUMBER and (not role[k - 1] & r.COLON or not role[k + 1] & _PAUSE):
        is_set_off = is_last = False
    if is_choice and starts_sentence:
        _answer_following(role, answers, k)
    elif not starts_sentence and (is_choice or (is_last and is_set_off)):
        _answer_question(role, answers, k, True)
    elif is_last and not starts_sentence and not role[k] & r.AFTER and _is_bare_answer(role, shape, k):
        _answer_question(role, answers, k, False)
    else:
        role[k] &= ~r.ANSWER
        return
    role[k] = role[k] & ~_PLACE | r.ANSWER


@njit(cache=True, nogil=True)
def _is_bare_answer(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """ "Fever no", but not "suture No. 2" or "the cause of the fever is unknown"."""
    is_numbering = role[k + 1] & r.STOP != 0 and shape[k + 2] & t.NUMBER != 0
    follows_term = (role[k - 1] | role[k - 2]) & r.MENTION != 0 and not role[k - 1] & (
        r.SYMBOL | r.VERB | r.OR
    )
    return follows_term and not is_numbering and not role[k] & (r.UNCERTAIN | r.STATE)


@njit(cache=True, nogil=True)
def _answer_question(role: np.ndarray, answers: np.ndarray, answer: int, over_commas: bool) -> None:
    last = answer - 1
    while (
        role[last] & r.SYMBOL and not role[last] & (r.BREAK | r.BOX) and answer - last < 4 * LONGEST_QUESTION
    ):
        role[last] &= ~(r.UNCERTAIN | r.AFTER)  # this question mark has its answer
        last -= 1
    first, nearest_comma = last + 1, 0
    for k in range(last, max(last - LONGEST_QUESTION, 0), -1):
        if role[k] & (r.ANSWER | r.BOX | r.COLON | r.SEMICOLON) or (role[k] & r.COMMA and not over_commas):
            first = max(first, nearest_comma) if role[k] & r.COLON else first
            break
        if role[k] & r.SCOPED and role[k] & r.FORWARD:
            first = max(first, nearest_comma) if nearest_comma or role[answer] & r.SCOPED else last + 1
            break
        first = k
        nearest_comma = nearest_comma or (k if role[k] & r.COMMA else 0)
        if role[k] & r.BREAK:
            break
    answers[first : last + 1] = answer


@njit(cache=True, nogil=True)
def _answer_following(role: np.ndarray, answers: np.ndarray, box: int) -> None:
    for k in range(box + 1, box + LONGEST_QUESTION):
        if role[k] & (r.BREAK | r.BOX | r.SEMICOLON | r.END | r.AFFIRMED) and not (
            k == box + 1 and role[k] & r.LABEL
        ):
            return
        answers[k] = box
