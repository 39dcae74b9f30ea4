"""Finds the leftmost, longest phrases of a trie among tokens."""

from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.text.tokenizer import CAPITAL, HAS_LOWER, HYPHENED, NEW_LINE, PARAGRAPH, SPACED, Tokens
from noterep.text.trie import NO_VALUE, ROOT, Trie, extend, find, join

# Acronyms that match only in capitals hang from roots of their own.
CAPITALS_ROOT = np.uint64(1 << 63)  # MI
WORD_LIKE_ROOT = np.uint64(1 << 62)  # ALL, which text in capitals cannot tell from the word
_COLON = np.uint64(ord(":"))


class Matches(NamedTuple):
    first: np.ndarray  # token
    stop: np.ndarray  # the token after the last
    value: np.ndarray


@njit(cache=True, nogil=True, inline="always")
def _in_capitals(shape: int) -> bool:
    return shape & (CAPITAL | HAS_LOWER) == CAPITAL


@njit(cache=True, nogil=True)
def _acronym(tokens: Tokens, trie: Trie, i: int) -> int:
    word, shape = tokens.word, tokens.shape
    node = find(trie.keys, trie.nodes, trie.buckets, trie.shift, extend(CAPITALS_ROOT, word[i]))
    if not node:
        node = find(trie.keys, trie.nodes, trie.buckets, trie.shift, extend(WORD_LIKE_ROOT, word[i]))
        for left in range(max(i - 1, 0), min(i + 1, len(word) - 1)):
            side_by_side = shape[left + 1] & (SPACED | NEW_LINE) == SPACED
            neighbour = left if left < i else left + 1
            if side_by_side and _in_capitals(shape[neighbour]) and tokens.letters[neighbour] > 1:
                return NO_VALUE
    return (node >> 1) - 1


@njit(cache=True, nogil=True)
def _longest(tokens: Tokens, trie: Trie, i: int, joined: bool) -> tuple[int, int, bool]:
    """The longest phrase at i: its value and stop, and whether the walk met a hyphen."""
    words, shapes, n = tokens.word, tokens.shape, len(tokens.word)
    key, value, stop, met_hyphen = ROOT, NO_VALUE, i, False
    while True:
        word, i = join(words, tokens.letters, shapes, i) if joined else (words[i], i + 1)
        key = extend(key, word)
        node = find(trie.keys, trie.nodes, trie.buckets, trie.shift, key)
        if node > 1:
            value, stop = (node >> 1) - 1, i
        met_hyphen |= i < n and shapes[i] & HYPHENED != 0
        if not node & 1 or i == n or shapes[i] & PARAGRAPH:
            return value, stop, met_hyphen
        if shapes[i] & NEW_LINE and shapes[i] & CAPITAL and i + 1 < n and words[i + 1] == _COLON:
            return value, stop, met_hyphen  # the next line starts with a label


@njit(cache=True, nogil=True)
def match(tokens: Tokens, trie: Trie) -> Matches:
    words, shapes, n = tokens.word, tokens.shape, len(tokens.word)
    keys, nodes, buckets, shift = trie
    firsts, stops, values = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    i = found = 0
    while i < n:
        value, stop = NO_VALUE, i + 1
        if find(keys, nodes, buckets, shift, extend(ROOT, words[i])) or (
            i + 1 < n and shapes[i + 1] & HYPHENED
        ):
            value, stop, met_hyphen = _longest(tokens, trie, i, False)
            if met_hyphen:
                joined_value, joined_stop, _ = _longest(tokens, trie, i, True)
                if joined_stop > stop:
                    value, stop = joined_value, joined_stop
        if stop <= i + 1 and _in_capitals(shapes[i]):
            acronym = _acronym(tokens, trie, i)
            if acronym != NO_VALUE:
                value, stop = acronym, i + 1
        if value != NO_VALUE:
            firsts[found], stops[found], values[found] = i, stop, value
            found += 1
        i = max(stop, i + 1)
    return Matches(firsts[:found], stops[:found], values[:found])
