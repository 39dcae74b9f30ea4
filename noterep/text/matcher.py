"""Finds the leftmost, longest phrases of a trie among tokens."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text.compiling import without_allocation
from noterep.text.senses import settle
from noterep.text.tokenizer import CAPITAL, HAS_LOWER, HYPHENED, NEW_LINE, PARAGRAPH, SPACED, Tokens
from noterep.text.trie import NO_VALUE, ROOT, Trie, extend, find, join, may_hold

# Acronyms that match only in capitals hang from a root of their own. None starts a longer phrase, so there
# a node's last bit says instead that it is also a word (ALL), which text in capitals cannot tell from it.
CAPITALS_ROOT = np.uint64(1 << 63)
_COLON = np.uint64(ord(":"))


class Matches(NamedTuple):
    first: np.ndarray  # token
    stop: np.ndarray  # the token after the last
    value: np.ndarray


@njit(cache=True, nogil=True, inline="always")
def _in_capitals(shape: int) -> bool:
    return shape & (CAPITAL | HAS_LOWER) == CAPITAL


@njit(cache=True, nogil=True)
def match(tokens: Tokens, trie: Trie) -> Matches:
    """Finds the trie's phrases, each in the sense that the words around it give it."""
    values, lengths = phrases_at(tokens, trie)
    firsts = np.flatnonzero(values != NO_VALUE)
    stops, values = firsts + lengths[firsts], values[firsts]
    settle(tokens, trie, firsts, stops, values)
    kept = np.flatnonzero(values != NO_VALUE)
    return Matches(firsts[kept], stops[kept], values[kept])


@njit(cache=True, nogil=True)
def phrases_at(tokens: Tokens, trie: Trie) -> tuple[np.ndarray, np.ndarray]:
    """Finds, for each token, the value of the phrase that starts there (or NO_VALUE) and its length (or 1)."""
    n = len(tokens.word)
    values, lengths, unsettled = (
        np.full(n, NO_VALUE, np.int32),
        np.ones(n, np.int32),
        np.empty(n + 1, np.int32),
    )
    count = _single_words(tokens, trie, values, unsettled)
    _longer_phrases(tokens, trie, unsettled[:count], values, lengths)
    return values, lengths


@without_allocation
def _longer_phrases(
    tokens: Tokens, trie: Trie, unsettled: np.ndarray, values: np.ndarray, lengths: np.ndarray
) -> None:
    """Walks the trie from each unsettled token, and writes the value and length of the longest phrase there."""
    words, letters, shapes, n = tokens.word, tokens.letters, tokens.shape, len(tokens.word)
    keys, nodes, buckets, shift = trie
    stop = 0
    for first in unsettled:
        if first < stop:
            continue
        value, stop = NO_VALUE, first + 1
        key, i, is_joining, met_hyphen = ROOT, first, False, False
        while True:
            word, i = join(words, letters, shapes, i) if is_joining else (words[i], i + 1)
            key = extend(key, word)
            node = find(keys, nodes, buckets, shift, key)
            if node > 1 and i > stop:
                value, stop = (node >> 1) - 1, i
            following = shapes[i] if i < n else PARAGRAPH
            met_hyphen |= following & HYPHENED != 0
            starts_label = (
                following & NEW_LINE and following & CAPITAL and i + 1 < n and words[i + 1] == _COLON
            )
            starts_label = starts_label and not shapes[i + 1] & SPACED
            if node & 1 and not following & PARAGRAPH and not starts_label:
                continue
            if is_joining or not met_hyphen:
                break
            key, i, is_joining = ROOT, first, True  # walk again, reading "hyper-tension" as one word
        if value == NO_VALUE and _in_capitals(shapes[first]):
            node = find(keys, nodes, buckets, shift, extend(CAPITALS_ROOT, words[first]))
            if not (node & 1 and _reads_as_word(words, letters, shapes, first)):
                value = (node >> 1) - 1
        if value != NO_VALUE:
            values[first:stop] = NO_VALUE
            values[first], lengths[first] = value, stop - first


@without_allocation
def _single_words(tokens: Tokens, trie: Trie, values: np.ndarray, kept: np.ndarray) -> int:
    """Writes each token's value as a phrase of its own. Keeps and counts the few that need a closer look.

    Mispredicted branches are most of a matcher's time, so each loop keeps what it needs without one.
    """
    words, shapes, n = tokens.word, tokens.shape, len(tokens.word)
    keys, nodes, buckets, shift = trie
    candidates = unsettled = 0
    for i in range(n):
        is_odd = (shapes[min(i + 1, n - 1)] & HYPHENED != 0) | _in_capitals(shapes[i])
        kept[candidates] = i
        candidates += may_hold(buckets, shift, extend(ROOT, words[i])) | is_odd
    for i in kept[:candidates]:
        key, following = extend(ROOT, words[i]), min(i + 1, n - 1)
        node = find(keys, nodes, buckets, shift, key)
        values[i], kept[unsettled] = (node >> 1) - 1, i
        longer = extend(key, words[following]) * np.uint64(node & 1)
        is_hyphened = (shapes[following] | shapes[min(i + 2, n - 1)] * (node & 1)) & HYPHENED != 0
        acronym = extend(CAPITALS_ROOT, words[i]) * np.uint64(_in_capitals(shapes[i]))
        may_go_on = (node & 1 != 0) & may_hold(buckets, shift, longer)
        unsettled += may_go_on | is_hyphened | _in_capitals(shapes[i]) & may_hold(buckets, shift, acronym)
    return unsettled


@njit(cache=True, nogil=True)
def _reads_as_word(words: np.ndarray, letters: np.ndarray, shapes: np.ndarray, i: int) -> bool:
    """Tells whether a token in capitals may be an ordinary word, and not an acronym.

    The capitals may be only a header's ("ALL: none") or the whole line's ("ALL LABS NORMAL").
    """
    if i + 1 < len(words) and words[i + 1] == _COLON and not shapes[i + 1] & SPACED:
        return True
    for left in range(max(i - 1, 0), min(i + 1, len(shapes) - 1)):
        side_by_side = shapes[left + 1] & (SPACED | NEW_LINE) == SPACED
        neighbour = left if left < i else left + 1
        if side_by_side and _in_capitals(shapes[neighbour]) and letters[neighbour] > 1:
            return True
    return False
