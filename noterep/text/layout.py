"""Groups tokens into items, and finds where sentences, list items and labels start."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t

NO_PHRASE = -1
MARGIN = 4  # empty items around each note, so that a look at a neighbour stays in bounds and in the note
_EDGE = t.FIRST | t.PARAGRAPH | t.NEW_LINE | t.SPACED
_LONGEST_LABEL = 8  # items
_NARROWEST_WRAP, _WIDEST_WRAP = 45, 135  # characters
_GRAMMAR = r.END | r.ASIDE | r.SUBJECT | r.VERB | r.AND | r.OR | r.PATIENT | r.DEGREE | r.STATE
_JOINING = r.AND | r.OR | r.PREPOSITION | r.RESUME | r.HELPING


class Items(NamedTuple):
    role: np.ndarray
    shape: np.ndarray  # of the first token
    phrase: np.ndarray  # index into the rules
    start: np.ndarray
    end: np.ndarray


@njit(cache=True, nogil=True)
def group(
    tokens: t.Tokens, cues: np.ndarray, lengths: np.ndarray, roles: np.ndarray
) -> tuple[Items, np.ndarray]:
    """The items, from each token's phrase of the rules and its length; and each item's first token."""
    words, shapes, n = tokens.word, tokens.shape, len(tokens.word)
    size = n + MARGIN * len(tokens.bounds)
    role, shape, phrase = np.empty(size, np.int64), np.empty(size, np.int32), np.empty(size, np.int32)
    start, end, first_token = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    roles = np.append(roles, 0)  # for NO_PHRASE
    i = k = 0
    while True:
        if i == n or shapes[i] & t.FIRST:
            for _ in range(MARGIN):
                role[k], shape[k], phrase[k] = r.BREAK | r.SYMBOL, _EDGE, NO_PHRASE
                start[k], end[k], first_token[k], k = 0, 0, i, k + 1
        if i == n:
            return Items(role[:k], shape[:k], phrase[:k], start[:k], end[:k]), first_token[:k]
        stop = i + lengths[i]
        is_hyphened = (shapes[i] | shapes[min(stop, n - 1)] * (stop < n)) & t.HYPHENED != 0
        is_symbol = (shapes[i] & t.SYMBOL != 0) & (stop == i + 1) & (words[i] != t.PLACEHOLDER)
        role[k] = roles[cues[i]] & ~(_GRAMMAR * is_hyphened) | r.SYMBOL * is_symbol
        shape[k], phrase[k], first_token[k] = shapes[i], cues[i], i
        start[k], end[k] = tokens.start[i], tokens.end[stop - 1]
        i, k = stop, k + 1


@njit(cache=True, nogil=True)
def mark_mentions(
    items: Items, first_token: np.ndarray, firsts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each mention's first and last item. Its inside becomes plain words: "migraine without aura"."""
    role, shape = items.role, items.shape
    first = np.searchsorted(first_token, firsts, "right") - 1
    last = np.searchsorted(first_token, stops) - 1
    for m in range(len(firsts)):
        for k in range(first[m] + 1, last[m] + 1):
            role[k] &= r.MENTION if first_token[k + 1] <= stops[m] else ~0
            shape[k] &= ~(t.NEW_LINE | t.WIDE)
        if last[m] > first[m] and first_token[first[m]] == firsts[m]:
            role[first[m]] &= ~(r.RELATIVE | r.FAMILY | r.BEFORE_WORDS | r.ANSWER)
        role[first[m]] |= r.MENTION
    return first, last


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
        may_start_item = role[k] & (r.BULLET | r.BOX) or (
            shape[k] & t.NUMBER and role[k + 1] & (r.STOP | r.CLOSE)
        )
        if may_start_item and _starts_list_item(role, shape, length, k, depth):
            role[k] |= r.BREAK | r.LIST_ITEM
        if shape[k] & t.NEW_LINE:
            is_full = end[k - 1] - line_start + length[k] + 3 >= width
            is_short_list &= end[k - 1] - line_start < _NARROWEST_WRAP - 15
            if not _is_wrapped(role[k - 1], role[k], shape[k], is_full, is_short_list):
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
    """The width at which the note that starts here was wrapped. If it was not, more than any line's."""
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
def _is_wrapped(before: int, role: int, shape: int, is_full: bool, is_short_list: bool) -> bool:
    if before & (r.COMMA | r.DETERMINER | r.FILLER | r.AND | r.OR | r.RESUME | r.OPEN | r.HELPING):
        return True
    if before & (r.FORWARD | r.PREPOSITION) and not before & (r.ANSWER | r.AFTER | r.HEADER):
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
        return starts_line or (
            role[k] & r.BULLET != 0 and shape[k] & t.WIDE != 0 and not role[k + 1] & r.ANSWER
        )
    if not shape[k] & t.NUMBER or length[k] > 2 or shape[k + 1] & t.SPACED or not shape[k] & t.SPACED:
        return False
    if role[k + 1] & r.CLOSE:
        return depth == 0
    follows_break = starts_line or role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0
    return role[k + 1] & r.STOP != 0 and follows_break and not shape[k + 2] & t.NEW_LINE


@njit(cache=True, nogil=True)
def _mark_label(role: np.ndarray, shape: np.ndarray, colon: int) -> None:
    """A label runs from the start of its line or sentence. In mid-line it is the words with capitals."""
    first = colon - 1
    if role[first - 1] & r.INTRODUCTION and not shape[first] & t.CAPITAL:
        return
    if role[first] & (r.INTRODUCTION | r.FILLER | r.SCOPED) and not role[first] & r.ANSWER:
        if not shape[first] & t.CAPITAL:
            return
    if not role[first] & r.HEADER or not shape[first] & t.CAPITAL:
        for k in range(first, max(colon - _LONGEST_LABEL, 0), -1):
            if role[k] & (r.COLON | r.COMMA | r.SEMICOLON):
                break
            if role[k] & r.BREAK or shape[k] & t.WIDE or (shape[k] & t.NEW_LINE and colon - k <= 3):
                role[k] |= r.BREAK | r.LABEL
                return
        while shape[first - 1] & t.CAPITAL and colon - first < 4 and not role[first - 1] & (r.FLAG | r.BREAK):
            first -= 1
    if shape[first] & t.CAPITAL or role[first] & r.HEADER:
        role[first] |= r.BREAK | r.LABEL
