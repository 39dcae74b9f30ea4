"""Groups tokens into items: each phrase of the rules becomes one, so that a neighbour is one step away."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t

NO_PHRASE = -1
MARGIN = 4  # empty items around each note, so that a look at a neighbour stays in bounds and in the note
LOOK = 60  # items; no rule looks further, so that time is linear
_EDGE = t.FIRST | t.PARAGRAPH | t.NEW_LINE | t.SPACED
# Lost inside a hyphened word, such as "follow-on".
_GRAMMAR = r.END | r.ASIDE | r.SUBJECT | r.VERB | r.AND | r.OR | r.PATIENT | r.DEGREE | r.STATE
_SLASH = np.uint64(ord("/"))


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
    """Groups tokens into items, from each token's phrase of the rules and its length.

    Also gives each item's first token.
    """
    words, shapes, n = tokens.word, tokens.shape, len(tokens.word)
    size = n + MARGIN * len(tokens.bounds)
    role, shape, phrase = np.empty(size, np.int64), np.empty(size, np.int32), np.empty(size, np.int32)
    start, end, first_token = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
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
        role[k] = roles[cues[i]] * (cues[i] != NO_PHRASE) & ~(_GRAMMAR * is_hyphened) | r.SYMBOL * is_symbol
        if stop > i + 1 and words[i + 1] == _SLASH and _is_in_slash_list(words, shapes, i, stop):
            role[k] = 0
        shape[k], phrase[k], first_token[k] = shapes[i], cues[i], i
        start[k], end[k] = tokens.start[i], tokens.end[stop - 1]
        i, k = stop, k + 1


@njit(cache=True, nogil=True)
def _is_in_slash_list(words: np.ndarray, shapes: np.ndarray, first: int, stop: int) -> bool:
    """Tells whether a phrase such as "w/" or "c/o" is only part of a list such as "w/r/r" or "n/v/c/o"."""
    follows = not shapes[first] & t.SPACED and words[first - 1] == _SLASH
    slash = stop + (words[stop - 1] == _SLASH)
    return follows or (slash < len(words) and words[slash] == _SLASH and not shapes[stop] & t.SPACED)


@njit(cache=True, nogil=True)
def mark_mentions(
    role: np.ndarray,
    shape: np.ndarray,
    first_token: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
    is_drug: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marks the items of each mention, and gives its first item, its last, and the cue that it starts in, or 0.

    A mention's inside becomes plain words, so "without" is no cue in "migraine without aura".
    But a mention may start inside its cue: "smoker" in "never smoker".
    """
    first, last, own = np.empty_like(firsts), np.empty_like(firsts), np.zeros_like(firsts)
    for m in range(len(firsts)):
        first[m] = np.searchsorted(first_token, firsts[m], "right") - 1
        last[m] = first[m]
        while first_token[last[m] + 1] < stops[m]:
            last[m] += 1
        for k in range(first[m] + 1, last[m] + 1):
            if first_token[k + 1] <= stops[m]:
                role[k] = role[k] & r.MENTION or r.IN_MENTION
            shape[k] &= ~(t.NEW_LINE | t.WIDE)
        if first_token[first[m]] < firsts[m]:
            own[m] = first[m]
        elif last[m] > first[m]:
            role[first[m]] &= ~(r.RELATIVE | r.FAMILY | r.BEFORE_WORDS | r.ANSWER | r.HEADER)
        role[first[m]] = role[first[m]] & ~r.IN_MENTION | r.MENTION | r.DRUG * is_drug[m]
    return first, last, own
