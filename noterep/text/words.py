"""A note's words, taken from the annotator's reading of it. `core/words.py` describes their keys."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from noterep.core.arrays import Column
from noterep.core.words import NEGATED, WORD, WORD_BASE, pack
from noterep.text import characters as ch
from noterep.text.annotator import Annotator
from noterep.text.reading import Reading
from noterep.text.tokenizer import NUMBER, POSSESSIVE, SYMBOL, Tokens, tokenize

MOST_LETTERS = 30
_POSSESSIVE_LENGTH = 2


def distinct_words(reading: Reading) -> pa.Array:
    """Gives each text's distinct words, as packed keys."""
    return pack(*_distinct(_keys(reading), _is_word(reading.tokens), reading.tokens.bounds))


def spell(texts: Column, keys: np.ndarray) -> dict[int, str]:
    """Gives the token of each key whose word is in the texts."""
    wanted, letters, done = pa.array(np.unique(keys & ~1)), {}, 0
    for tokens in tokenize(texts):
        affirmed = (tokens.word << np.uint64(1)).view(np.int64)
        found = np.flatnonzero(np.asarray(pc.is_in(affirmed, wanted)) & _is_word(tokens))
        new, firsts = np.unique(affirmed[found], return_index=True)
        firsts = found[firsts]
        rows = np.searchsorted(tokens.bounds, firsts, "right") - 1
        ends = tokens.end[firsts] - _POSSESSIVE_LENGTH * (tokens.shape[firsts] & POSSESSIVE != 0)
        own = texts[done : done + len(tokens.bounds) - 1].to_pylist()
        for key, row, start, end in zip(
            *(each.tolist() for each in (new, rows, tokens.start[firsts], ends)), strict=True
        ):
            letters[key] = _folded(own[row][start:end])
        wanted, done = pa.array(np.setdiff1d(wanted, new, assume_unique=True)), done + len(own)
    return {
        key: f"{WORD}{letters[key & ~1]}{NEGATED * (key & 1)}" for key in keys.tolist() if key & ~1 in letters
    }


def find_words(annotator: Annotator, texts: Column, keys: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Finds where each text first has its own one of the keys, and gives the text's number and that span."""
    done = 0
    for reading in annotator.read(texts):
        tokens = reading.tokens
        owners = done + np.repeat(np.arange(len(tokens.bounds) - 1), np.diff(tokens.bounds))
        found = np.flatnonzero((_keys(reading) == keys[owners]) & _is_word(tokens))
        for place in found[np.diff(owners[found], prepend=-1) > 0]:
            yield int(owners[place]), int(tokens.start[place]), int(tokens.end[place])
        done += len(tokens.bounds) - 1


def _is_word(tokens: Tokens) -> np.ndarray:
    """Leaves out what starts with a digit: dates, doses and record numbers say little, and may identify someone."""
    return (tokens.shape & (SYMBOL | NUMBER) == 0) & (tokens.letters <= MOST_LETTERS)


def _keys(reading: Reading) -> np.ndarray:
    return (reading.tokens.word << np.uint64(1) | reading.is_negated).view(np.int64)


def _folded(word: str) -> str:
    """Spells a word as the tokenizer hashes it: without case, accents or apostrophes."""
    if word.isascii() and word.isalnum():
        return word.lower()
    packed = (
        int(ch.FOLDED[ord(each)]) for each in word if ch.KINDS[ord(each)] not in (ch.APOSTROPHE, ch.INVISIBLE)
    )
    return "".join(each.to_bytes(8, "little").decode("utf-16-le").rstrip("\0") for each in packed)


@njit(cache=True, nogil=True)
def _distinct(keys: np.ndarray, is_word: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keeps the first of each text's equal keys, and gives the texts' offsets among those."""
    kept, offsets, size = np.empty(len(keys), np.int64), np.zeros(len(bounds), np.int64), 0
    for text in range(len(bounds) - 1):
        bits = int(np.log2(bounds[text + 1] - bounds[text] + 1)) + 2
        places = np.full(1 << bits, -1, np.int32)  # in `kept`, by open addressing
        for token in range(bounds[text], bounds[text + 1]):
            if is_word[token]:
                slot = np.int64(np.uint64(keys[token]) * WORD_BASE >> np.uint64(64 - bits))
                while places[slot] >= 0 and kept[places[slot]] != keys[token]:
                    slot = (slot + 1) & (len(places) - 1)
                if places[slot] < 0:
                    places[slot], kept[size] = size, keys[token]
                    size += 1
        offsets[text + 1] = size
    return offsets, kept[:size].copy()
