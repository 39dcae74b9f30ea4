"""Settles a term with several meanings, such as "PE" or "potassium", by the words around it.

The rules hang in the lexicon's own trie, from a root of their own, so they are saved and hashed with its terms.
"""

import numpy as np
from numba import njit

from noterep.text.compiling import without_allocation
from noterep.text.tokenizer import CAPITAL, HAS_LOWER, NUMBER, PARAGRAPH, WORD_BASE, Tokens
from noterep.text.trie import ROOT, Trie, extend, find

_SENSES_ROOT = np.uint64(1 << 62)
# Where a cue stands.
ALWAYS, SMALL_LETTERS, BEFORE, AFTER, NEAR = (np.uint64(side) for side in range(5))
_LONGEST_CUE = 6  # tokens
_NEAR = 10  # tokens on each side
_ANY_NUMBER = np.uint64(ord("0"))
_NUMBER_WITH_UNIT = np.uint64((ord("0") * int(WORD_BASE) + ord("x")) % 2**64)  # "0x" in a cue, for "20mg"


@njit(cache=True, nogil=True, inline="always")
def _rule_key(term: np.uint64, side: np.uint64, cue: np.uint64) -> np.uint64:
    return extend(extend(_SENSES_ROOT + side, term), cue)


@njit(cache=True, nogil=True)
def rule_keys(terms: np.ndarray, sides: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Gives the trie key of each rule, from its term's key, where its cue stands, and its cue's key."""
    keys = np.empty_like(terms)
    for i in range(len(keys)):
        keys[i] = _rule_key(terms[i], sides[i], cues[i])
    return keys


@without_allocation
def settle(tokens: Tokens, trie: Trie, firsts: np.ndarray, stops: np.ndarray, values: np.ndarray) -> None:
    """Changes the value of each match that has rules to that of its sense here, which may be NO_VALUE.

    A rule's node is odd, so that one for no concept can be told from a missing one.
    """
    words, shapes = tokens.word, tokens.shape
    keys, nodes, buckets, shift = trie
    for m in range(len(firsts)):
        first, stop, term = firsts[m], stops[m], ROOT
        for i in range(first, stop):
            term = extend(term, words[i])
        usual = find(keys, nodes, buckets, shift, _rule_key(term, ALWAYS, ROOT))
        if usual:
            values[m] = ((_cued(words, shapes, trie, term, first, stop) or usual) >> 1) - 1


@without_allocation
def _cued(words: np.ndarray, shapes: np.ndarray, trie: Trie, term: np.uint64, first: int, stop: int) -> int:
    """Finds the node of the rule that decides a term's sense, or 0.

    Small letters decide first, then the longest cue that touches the term, then the nearest word.
    """
    keys, nodes, buckets, shift = trie
    low, high = first, stop  # the tokens in reach, which are of the term's paragraph
    while first - low < _NEAR and not shapes[low] & PARAGRAPH:
        low -= 1
    while high - stop < _NEAR and high < len(words) and not shapes[high] & PARAGRAPH:
        high += 1
    has_near_cues = find(keys, nodes, buckets, shift, _rule_key(term, NEAR, ROOT)) != 0
    for step in range(1 + 2 * (_LONGEST_CUE + _NEAR * has_near_cues)):
        is_before, size = step % 2 == 0, _LONGEST_CUE - (step - 1) // 2
        if step == 0:
            side, begin, end = SMALL_LETTERS, first, first
            if shapes[first] & CAPITAL:
                continue
        elif size > 0:
            side, begin, end = (BEFORE, first - size, first) if is_before else (AFTER, stop, stop + size)
        else:
            begin = first - 1 + size if is_before else stop - size
            side, end = NEAR, begin + 1
        if low <= begin and end <= high:
            cue = ROOT
            for i in range(begin, end):
                number = _NUMBER_WITH_UNIT if shapes[i] & HAS_LOWER else _ANY_NUMBER
                cue = extend(cue, number if shapes[i] & NUMBER else words[i])
            node = find(keys, nodes, buckets, shift, _rule_key(term, side, cue))
            if node:
                return node
    return 0
