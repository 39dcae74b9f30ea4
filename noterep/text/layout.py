"""Finds where sentences, list items and labels start, and tells a wrapped line from a new one."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import MARGIN, Items

LONGEST_LABEL = 8  # items
_SHORT_LINE, _NARROWEST_WRAP, _WIDEST_WRAP = 30, 45, 135  # characters
_JOINING = r.AND | r.OR | r.PREPOSITION | r.RESUME | r.HELPING
_NEVER_LAST = r.LINK | r.DETERMINER | r.FILLER | r.RESUME | r.OPEN | r.HELPING
_QUESTION_END = r.COLON | r.DASH | r.QUESTION | r.MENTION | r.BOX


@njit(cache=True, nogil=True)
def mark_layout(items: Items) -> None:
    role, shape, _, start, end = items
    length = end - start
    width = line_start = depth = 0
    is_short_list = False
    for k in range(MARGIN, len(role) - MARGIN):
        if shape[k] & t.FIRST:
            width = _wrap_width(items, k)
        if shape[k] & t.PARAGRAPH:
            role[k] |= r.BREAK
        if role[k - 1] & (r.STOP | r.QUESTION) and _ends_sentence(role, shape, length, k - 1):
            role[k] |= r.BREAK
        is_numbered = shape[k] & t.NUMBER and role[k + 1] & (r.STOP | r.CLOSE)
        if (is_numbered or role[k] & (r.BULLET | r.BOX)) and _starts_list_item(role, shape, length, k, depth):
            role[k] |= r.BREAK | r.LIST_ITEM
        if shape[k] & t.NEW_LINE:
            is_full = end[k - 1] - line_start + length[k] + 3 >= width
            is_short_list &= end[k - 1] - line_start < _SHORT_LINE
            if not _is_wrapped(role[k - 2], role[k - 1], role[k], shape[k], is_full, is_short_list):
                role[k] |= r.BREAK
            line_start, is_short_list = start[k], role[k] & r.BREAK != 0 and not shape[k] & t.CAPITAL
        depth = 0 if role[k] & (r.BREAK | r.CLOSE) else depth
        depth += role[k] & r.OPEN != 0
        if role[k] & r.COLON and not (shape[k + 1] & t.NUMBER and shape[k - 1] & t.NUMBER):
            _mark_label(role, shape, k)
        elif role[k] & r.COLON:
            role[k] &= ~r.COLON  # a time or a ratio


@njit(cache=True, nogil=True)
def _wrap_width(items: Items, first: int) -> int:
    """Finds the width at which the note that starts here was wrapped. If it was not, gives more than any line's."""
    role, shape, _, start, end = items
    width, line_start, k = 0, 0, first + 1
    has_lower = is_wrapped = False
    while not shape[k] & t.FIRST:
        has_lower |= shape[k] & t.HAS_LOWER != 0
        if shape[k] & t.NEW_LINE:
            length, line_start = end[k - 1] - line_start, start[k]
            runs_on = not (shape[k] & (t.PARAGRAPH | t.SYMBOL | t.NUMBER) or role[k - 1] & r.STOP)
            if runs_on and _NARROWEST_WRAP <= length <= _WIDEST_WRAP:
                width = max(width, length)
                is_wrapped |= not shape[k] & t.CAPITAL
        k += 1
    return width if width and (is_wrapped or not has_lower) else 1 << 40


@njit(cache=True, nogil=True)
def _is_wrapped(earlier: int, before: int, role: int, shape: int, is_full: bool, is_short_list: bool) -> bool:
    """Tells whether a line goes on with the one before, from that one's last two items and this one's first."""
    if before & _NEVER_LAST:
        return True
    is_complete = (before & r.AFTER and not earlier & r.SUBJECT) or (
        before & r.ANSWER and earlier & _QUESTION_END
    )
    if before & (r.FORWARD | r.PREPOSITION) and not (is_complete or before & r.HEADER):
        return not (shape & t.CAPITAL and role & (r.SUBJECT | r.DETERMINER))
    if not shape & t.CAPITAL:
        return not is_short_list or role & _JOINING != 0 or before & r.FORWARD != 0
    if not shape & t.HAS_LOWER and role & (r.AND | r.OR | r.RESUME):
        return True
    return is_full and not role & (r.SUBJECT | r.DETERMINER | r.FLAG | r.HEADER)


@njit(cache=True, nogil=True)
def _ends_sentence(role: np.ndarray, shape: np.ndarray, length: np.ndarray, k: int) -> bool:
    if role[k + 1] & (r.STOP | r.QUESTION | r.COMMA | r.CLOSE) or role[k - 1] & r.LIST_ITEM:
        return False
    if role[k - 1] & r.STOP and role[k + 1] & r.ANSWER:
        return False  # "fever.....no"
    if role[k] & r.QUESTION:
        return not (shape[k] & t.SPACED or role[k - 1] & r.SYMBOL)  # "? pneumonia" opens a doubt
    is_initial = length[k - 1] == 1 and not shape[k - 1] & (t.NUMBER | t.SYMBOL)
    if not shape[k + 1] & t.SPACED:
        return not is_initial and length[k + 1] > 1 and not shape[k + 1] & t.NUMBER
    return not is_initial or shape[k + 1] & t.CAPITAL != 0


@njit(cache=True, nogil=True)
def _starts_list_item(role: np.ndarray, shape: np.ndarray, length: np.ndarray, k: int, depth: int) -> bool:
    starts_line = shape[k] & t.NEW_LINE != 0
    if role[k] & (r.BULLET | r.BOX):
        was_flattened = role[k] & r.BULLET != 0 and shape[k] & t.WIDE != 0 and not role[k + 1] & r.ANSWER
        return starts_line or was_flattened
    if length[k] > 2 or shape[k + 1] & t.SPACED or not shape[k] & t.SPACED:
        return False
    if role[k + 1] & r.CLOSE:
        return depth == 0
    follows_break = starts_line or role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0
    return role[k + 1] & r.STOP != 0 and follows_break and not shape[k + 2] & t.NEW_LINE


@njit(cache=True, nogil=True)
def _mark_label(role: np.ndarray, shape: np.ndarray, colon: int) -> None:
    """Marks the start of the label that ends at this colon, if there is one.

    A label runs from the start of its line or sentence. In mid-line it is the words with capitals.
    """
    first = colon - 1
    opens_list = role[first] & (r.INTRODUCTION | r.FILLER | r.SCOPED) and not role[first] & r.ANSWER
    if (opens_list or role[first - 1] & r.INTRODUCTION) and not shape[first] & t.CAPITAL:
        return
    if not role[first] & r.HEADER or not shape[first] & t.CAPITAL:
        for k in range(first, max(colon - LONGEST_LABEL, 0), -1):
            if role[k] & (r.COLON | r.COMMA | r.SEMICOLON):
                break
            if role[k] & r.BREAK or shape[k] & t.WIDE or (shape[k] & t.NEW_LINE and colon - k <= 3):
                role[k] |= r.BREAK | r.LABEL
                return
        while shape[first - 1] & t.CAPITAL and colon - first < 4 and not role[first - 1] & (r.FLAG | r.BREAK):
            first -= 1
    if shape[first] & t.CAPITAL or role[first] & r.HEADER:
        role[first] |= r.BREAK | r.LABEL
