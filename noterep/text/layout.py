"""Groups tokens into items, and finds where sentences, list items and labels start."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.matcher import Matches

NO_PHRASE = -1
MARGIN = 4  # empty items at each end, so that looking at a neighbour needs no bounds check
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
    tokens: t.Tokens, cues: Matches, roles: np.ndarray, firsts: np.ndarray, stops: np.ndarray
) -> tuple[Items, np.ndarray]:
    """The items, and each token's item. The inside of a mention is only words: "migraine without aura"."""
    shapes, n = tokens.shape, len(tokens.word)
    mention_stop = np.zeros(n, np.int32)  # of the mention that the token continues
    starts_mention = np.zeros(n, np.bool_)
    for m in range(len(firsts)):
        mention_stop[firsts[m] + 1 : stops[m]] = stops[m]
        starts_mention[firsts[m]] = True

    size = n + 2 * MARGIN
    role, shape = np.zeros(size, np.int64), np.full(size, _EDGE, np.int32)
    phrase, start, end = (
        np.full(size, NO_PHRASE, np.int32),
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
    )
    item_of = np.empty(n, np.int32)
    i, cue, k = 0, 0, MARGIN
    while i < n:
        stop, shape[k] = i + 1, shapes[i]
        if cue < len(cues.first) and cues.first[cue] == i:
            stop = cues.stop[cue]
            if stop > mention_stop[i]:
                role[k], phrase[k] = roles[cues.value[cue]], cues.value[cue]
            if shapes[i] & t.HYPHENED or (stop < n and shapes[stop] & t.HYPHENED):
                role[k] &= ~_GRAMMAR
            if stop < n and starts_mention[i] and mention_stop[stop]:
                role[k] &= ~(r.RELATIVE | r.FAMILY | r.BEFORE_WORDS | r.ANSWER)
            cue += 1
        if mention_stop[i]:
            shape[k] &= ~(t.NEW_LINE | t.WIDE)
        elif shapes[i] & t.SYMBOL and stop == i + 1 and tokens.word[i] != t.PLACEHOLDER:
            role[k] |= r.SYMBOL
        start[k], end[k] = tokens.start[i], tokens.end[stop - 1]
        for token in range(i, stop):
            item_of[token] = k
            role[k] |= r.MENTION if starts_mention[token] else 0
        i, k = stop, k + 1
    size = k + MARGIN
    role[:MARGIN] = role[k:size] = r.BREAK | r.SYMBOL
    return Items(role[:size], shape[:size], phrase[:size], start[:size], end[:size]), item_of


@njit(cache=True, nogil=True)
def mark_layout(items: Items) -> None:
    role, shape, _, start, end = items
    width = line_start = depth = 0
    is_short_list = False
    for k in range(MARGIN, len(role) - MARGIN):
        if shape[k] & t.FIRST:
            width = _wrap_width(items, k)
        if shape[k] & t.PARAGRAPH:
            role[k] |= r.BREAK
        if role[k - 1] & (r.STOP | r.QUESTION) and _ends_sentence(items, k - 1):
            role[k] |= r.BREAK
        if shape[k] & (t.NEW_LINE | t.NUMBER | t.SYMBOL) and _starts_list_item(items, k, depth):
            role[k] |= r.BREAK | r.LIST_ITEM
        if shape[k] & t.NEW_LINE:
            is_full = end[k - 1] - line_start + end[k] - start[k] + 3 >= width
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
def _ends_sentence(items: Items, k: int) -> bool:
    role, shape, _, start, end = items
    if role[k + 1] & (r.STOP | r.QUESTION | r.COMMA | r.CLOSE) or role[k - 1] & r.LIST_ITEM:
        return False
    if role[k] & r.QUESTION:
        return not (shape[k] & t.SPACED or role[k - 1] & r.SYMBOL)  # "? pneumonia" opens a doubt
    is_initial = end[k - 1] - start[k - 1] == 1 and not shape[k - 1] & (t.NUMBER | t.SYMBOL)
    if not shape[k + 1] & t.SPACED:
        return not is_initial and end[k + 1] - start[k + 1] > 1 and not shape[k + 1] & t.NUMBER
    return not is_initial or shape[k + 1] & t.CAPITAL != 0


@njit(cache=True, nogil=True)
def _starts_list_item(items: Items, k: int, depth: int) -> bool:
    role, shape, _, start, end = items
    starts_line = shape[k] & t.NEW_LINE != 0
    if role[k] & (r.BULLET | r.BOX):
        return starts_line or (
            role[k] & r.BULLET != 0 and shape[k] & t.WIDE != 0 and not role[k + 1] & r.ANSWER
        )
    if not shape[k] & t.NUMBER or end[k] - start[k] > 2 or shape[k + 1] & t.SPACED or not shape[k] & t.SPACED:
        return False
    if role[k + 1] & r.CLOSE:
        return depth == 0
    follows_break = starts_line or role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0
    return role[k + 1] & r.STOP != 0 and follows_break and not shape[k + 2] & t.NEW_LINE


@njit(cache=True, nogil=True)
def _mark_label(role: np.ndarray, shape: np.ndarray, colon: int) -> None:
    """A label runs from the start of its line or sentence. In mid-line it is the words with capitals."""
    first = colon - 1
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
