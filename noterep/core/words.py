"""A word's token is `word/fever` or `word/fever:negated`. A note stores each of its words as a key of 64 bits.

A key is the tokenizer's hash of the word, shifted left, with a last bit that says whether it is negated. Only a
vocabulary spells its words, so nothing else pays for strings. Keys are stored, so their rule may never change.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask, string_bytes

WORD = "word/"
NEGATED = ":negated"
WORD_BASE = np.uint64(0x9E3779B97F4A7C15)  # a word is a polynomial in its letters, so words can be joined
KEY_BYTES = 8


def is_word(tokens: Column) -> np.ndarray:
    return mask(pc.starts_with(tokens, WORD))


def spelling_of(tokens: Column) -> pa.Array:
    """Takes the letters out of words' tokens."""
    return as_array(pc.replace_substring(pc.utf8_slice_codeunits(tokens, len(WORD)), NEGATED, ""))


def keys_of(tokens: Column) -> np.ndarray:
    """Gives the keys of words' tokens."""
    spellings = np.array(spelling_of(tokens).to_pylist(), str)
    hashes = np.zeros(len(tokens), np.uint64)
    for letters in spellings.view(np.uint32).reshape(len(tokens), spellings.itemsize // 4).T:
        hashes = np.where(letters, hashes * WORD_BASE + letters, hashes)
    return (hashes << np.uint64(1) | mask(pc.ends_with(tokens, NEGATED))).view(np.int64)


def pack(offsets: np.ndarray, keys: np.ndarray) -> pa.Array:
    """Makes one value of each note's keys, which travels several times faster than a list."""
    buffers = [None, pa.py_buffer((offsets * KEY_BYTES).astype(np.int32)), pa.py_buffer(keys)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def unpack(packed: Column) -> tuple[np.ndarray, np.ndarray]:
    """Undoes `pack`. A null has no keys."""
    offsets, data = string_bytes(as_array(packed).fill_null(b"").view(pa.string()))
    return (offsets - offsets[0]) // KEY_BYTES, data[offsets[0] : offsets[-1]].view(np.int64)
