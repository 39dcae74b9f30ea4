"""A word trie in flat arrays. A node is the 64-bit hash of the words that lead to it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from noterep.text.tokenizer import HYPHENED, NUMBER, WORD_BASE, Tokens, tokenize

ROOT = np.uint64(0)
NO_VALUE = -1
_HALF = np.uint64(32)
_SHORTEST_JOINED = 5  # letters: "w-as" is not "was"
_MOST_JOINED = 8  # words


class Trie(NamedTuple):
    keys: np.ndarray  # sorted, so equal sets of phrases give equal arrays
    nodes: np.ndarray  # 2 * (value + 1), plus 1 if a longer phrase starts with this one
    # For each value of a key's leading bits: where its keys start (high half), and which values of the next
    # five bits they have (low half). Most look-ups fail, and end here without a second cache miss.
    buckets: np.ndarray
    shift: np.uint64

    @classmethod
    def of(cls, keys: np.ndarray, nodes: np.ndarray) -> "Trie":
        """Makes a trie from sorted keys and their nodes, by adding the buckets that index them."""
        bits = max(len(keys).bit_length() - 2, 12)
        shift = np.uint64(64 - bits)
        keys, nodes = keys.view(), nodes.view()
        keys.flags.writeable = nodes.flags.writeable = False  # one compiled signature, built or loaded
        return cls(keys, nodes, _buckets(keys, shift), shift)

    @classmethod
    def build(cls, keys: np.ndarray, values: np.ndarray, prefixes: np.ndarray) -> "Trie":
        """Builds a trie from the distinct keys of whole phrases, their values, and the keys of their beginnings."""
        every = distinct(np.concatenate([keys, prefixes]))
        nodes = np.zeros(len(every), np.int32)
        nodes[np.searchsorted(every, keys)] = 2 * (values + 1)
        nodes[np.searchsorted(every, distinct(prefixes))] |= 1
        return cls.of(every, nodes)


def distinct(keys: np.ndarray) -> np.ndarray:
    """Gives the distinct keys in order, by sorting: on millions of keys, many times faster than np.unique's hashing."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def phrase_keys(phrases: pa.Array | pa.ChunkedArray, joined: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Hashes phrases into trie keys: each phrase's own (ROOT if it is empty), and those of all their beginnings.

    With `joined`, the keys are of the phrases written without their hyphens, and ROOT for those that have none to drop.
    """
    parts = [_phrase_keys(tokens, joined) for tokens in tokenize(phrases)]
    empty = [np.empty(0, np.uint64)]
    return np.concatenate(empty + [p[0] for p in parts]), np.concatenate(empty + [p[1] for p in parts])


@njit(cache=True, nogil=True, inline="always")
def extend(key: np.uint64, word: np.uint64) -> np.uint64:
    """Gives the key of a phrase with one more word at its end."""
    key = (key + word + np.uint64(1)) * np.uint64(0xBF58476D1CE4E5B9)
    return (key ^ key >> np.uint64(31)) * np.uint64(0x94D049BB133111EB)


@njit(cache=True, nogil=True, inline="always")
def find(keys: np.ndarray, nodes: np.ndarray, buckets: np.ndarray, shift: np.uint64, key: np.uint64) -> int:
    """Looks up a key's node, and gives 0 if the trie lacks it."""
    node = 0
    if may_hold(buckets, shift, key):
        bucket = buckets[key >> shift]
        i = (bucket >> _HALF) + _count_bits(
            bucket & _bit(key, shift) - np.uint64(1)
        )  # each has a smaller key
        while keys[i] < key and i < np.uint64(len(keys) - 1):
            i += np.uint64(1)
        node = nodes[i] if keys[i] == key else 0
    return node


@njit(cache=True, nogil=True, inline="always")
def may_hold(buckets: np.ndarray, shift: np.uint64, key: np.uint64) -> bool:
    return buckets[key >> shift] & _bit(key, shift) != 0


@njit(cache=True, nogil=True, inline="always")
def _bit(key: np.uint64, shift: np.uint64) -> np.uint64:
    return np.uint64(1) << (key >> (shift - np.uint64(5)) & np.uint64(31))


@njit(cache=True, nogil=True, inline="always")
def _count_bits(bits: np.uint64) -> np.uint64:
    """Counts the ones among 32 bits, by adding neighbours up."""
    sums = np.int64(bits) - (np.int64(bits) >> 1 & 0x55555555)
    sums = (sums & 0x33333333) + (sums >> 2 & 0x33333333)
    return np.uint64((sums + (sums >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF)


@njit(cache=True, nogil=True)
def _buckets(keys: np.ndarray, shift: np.uint64) -> np.ndarray:
    buckets = np.zeros(1 << (64 - np.int64(shift)), np.uint64)
    for i, key in enumerate(keys):
        if not buckets[key >> shift]:
            buckets[key >> shift] = np.uint64(i) << _HALF
        buckets[key >> shift] |= _bit(key, shift)
    return buckets


@njit(cache=True, nogil=True)
def join(words: np.ndarray, letters: np.ndarray, shapes: np.ndarray, i: int) -> tuple[np.uint64, int]:
    """Runs the word at i together with those hyphened to it, and gives that word and the token after them."""
    word, size, end = words[i], letters[i], i + 1
    while end < min(len(words), i + _MOST_JOINED) and shapes[end] & HYPHENED:
        is_range = shapes[end] & shapes[end - 1] & NUMBER
        if is_range or (letters[end] == 1 and not shapes[end] & NUMBER):  # "Retin-A" is not "retina"
            break
        for _ in range(letters[end]):
            word *= WORD_BASE
        word, size, end = word + words[end], size + letters[end], end + 1
    return (word, end) if size >= _SHORTEST_JOINED else (words[i], i + 1)


@njit(cache=True, nogil=True)
def _phrase_keys(tokens: Tokens, joined: bool) -> tuple[np.ndarray, np.ndarray]:
    keys = np.zeros(len(tokens.bounds) - 1, np.uint64)
    prefixes, n = np.empty(len(tokens.word), np.uint64), 0
    for phrase in range(len(keys)):
        i, stop = tokens.bounds[phrase], tokens.bounds[phrase + 1]
        key, before, is_wanted = ROOT, n, not joined
        while i < stop:
            word, end = (
                join(tokens.word, tokens.letters, tokens.shape, i) if joined else (tokens.word[i], i + 1)
            )
            key, is_wanted, i = extend(key, word), is_wanted or end > i + 1, end
            if i < stop:
                prefixes[n] = key
                n += 1
        if is_wanted:
            keys[phrase] = key
        else:
            n = before
    return keys, prefixes[:n].copy()


@njit(cache=True, nogil=True)
def extend_all(key: np.uint64, words: np.ndarray) -> np.ndarray:
    return np.array([extend(key, word) for word in words], np.uint64)
