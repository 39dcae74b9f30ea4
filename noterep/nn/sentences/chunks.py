"""Cuts notes into chunks at places that their content chooses, so that copied text gives the same chunks again.

A blank line always ends a chunk. A paragraph that is too long is cut at its strongest boundary, and so on until the
parts fit. Boundaries of one strength are ranked by a hash of the tokens around them, so an edit moves only nearby cuts.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

_BLANK_LINE = re.compile(r"(?:\r\n|\r(?!\n)|\n)[^\S\r\n]*[\r\n]")
# From the weakest to the strongest: the end of a word, of a line and of a sentence.
_BOUNDARIES = [re.compile(each) for each in (r"\S(?=\s)", r"[\r\n]", r"[.!?](?=\s)|。")]
_TOKENS_AROUND = 4
_MIXER = np.uint32(0x9E3779B1)


class Chunk(NamedTuple):
    text: str  # with each run of white space as one space
    n_tokens: int


def cut_into_chunks(texts: Sequence[str], tokenizer: Tokenizer, most_tokens: int) -> list[list[Chunk]]:
    """Gives each text's chunks, in order. A text in which the tokenizer finds nothing has none."""
    chunks = []
    for text in texts:
        paragraphs = list(filter(None, map(str.strip, _BLANK_LINE.split(text))))
        # One space for each character of white space, so that the offsets hold and no line break is a token.
        flat = [re.sub(r"\s", " ", paragraph) for paragraph in paragraphs]
        tokenized = zip(paragraphs, tokenizer.encode_batch(flat, add_special_tokens=False), strict=True)
        chunks.append([chunk for each in tokenized for chunk in _cut_paragraph(*each, most_tokens)])
    return chunks


def _cut_paragraph(paragraph: str, tokens: Encoding, most_tokens: int) -> Iterator[Chunk]:
    offsets = np.array(tokens.offsets, np.int64).reshape(-1, 2)
    ranks = (
        _ranks(paragraph, offsets[:, 1], np.array(tokens.ids, np.uint32))
        if len(offsets) > most_tokens
        else None
    )
    starts, waiting = [0, *offsets[1:, 0].tolist(), len(paragraph)], [(0, len(offsets))] * bool(len(offsets))
    while waiting:
        first, stop = waiting.pop()
        if ranks is not None and stop - first > most_tokens:
            inside = ranks[first + 1 : stop]
            best = np.flatnonzero(inside == inside.max())
            cut = first + 1 + int(best[len(best) // 2])
            waiting += [(cut, stop), (first, cut)]
        elif text := " ".join(paragraph[starts[first] : starts[stop]].split()):
            yield Chunk(text, stop - first)


def _ranks(paragraph: str, ends: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Tells for each token how good it is to cut before it."""
    strengths = np.zeros(len(ids) + 1, np.int64)
    for strength, boundary in enumerate(_BOUNDARIES, 1):
        places = [match.end() for match in boundary.finditer(paragraph)]
        strengths[np.searchsorted(ends, places, side="right")] = strength
    padded, hashes = np.pad(ids, _TOKENS_AROUND), np.zeros(len(ids), np.uint32)
    for shift in range(2 * _TOKENS_AROUND):
        hashes = (hashes ^ hashes >> 15 ^ padded[shift : shift + len(ids)]) * _MIXER
    return strengths[:-1] << 32 | hashes
