"""A note's sentences, and the paragraphs that the encoder reads. Both are spans that cover the whole note."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from noterep.adr.spans import Span
from noterep.text.items import group
from noterep.text.layout import mark_layout
from noterep.text.matcher import phrases_at
from noterep.text.roles import BREAK
from noterep.text.rules import compile_rules
from noterep.text.tokenizer import tokenize

_RUN_ON = 500  # characters; a longer sentence has probably lost its line breaks
_OPENING = re.compile(r"(?<=\s)[A-Z][a-z]+ [a-z]")
_WORD_START = re.compile(r"(?<=\s)\S")
_MOST_OVERLAP = 200  # characters on each side of a cut


def sentence_bounds(texts: Sequence[str]) -> list[list[int]]:
    """Finds each text's sentences by the annotator's rules: 0, where each further one starts, and the text's length."""
    rules, starts = compile_rules(), []
    for tokens in tokenize(pa.array(texts, pa.large_string())):
        items, first_token = group(tokens, *phrases_at(tokens, rules.trie), rules.roles)
        mark_layout(items)
        opens = (items.role & BREAK != 0) & (items.end > 0)
        starts += np.split(items.start[opens], np.searchsorted(first_token[opens], tokens.bounds[1:-1]))
    return [
        _without_run_ons(text, [0, *own[1:].tolist(), len(text)])
        for text, own in zip(texts, starts, strict=True)
    ]


def _without_run_ons(text: str, bounds: list[int]) -> list[int]:
    run_ons = [(start, end) for start, end in pairwise(bounds) if end - start > _RUN_ON]
    return sorted({*bounds, *(found.start() for span in run_ons for found in _OPENING.finditer(text, *span))})


def sentences_in(bounds: Sequence[int], span: Span) -> list[Span]:
    inner = bounds[bisect_right(bounds, span[0]) : bisect_left(bounds, span[1])]
    return list(pairwise([span[0], *inner, span[1]]))


def whole_sentences(bounds: Sequence[int], span: Span) -> Span:
    return bounds[bisect_right(bounds, span[0]) - 1], bounds[bisect_left(bounds, span[1])]


def paragraphs(text: str, bounds: Sequence[int], most: int, fits: Callable[[Span], bool]) -> list[Span]:
    """Divides a text into the paragraphs that the encoder reads.

    They are runs of three quarters of `most` sentences or more, each halved with an overlap until it `fits`.
    """
    sentences = len(bounds) - 1
    count = -(-sentences // most)
    least = min(-(-3 * most // 4), sentences)
    cuts = [sentences * number // count for number in range(count + 1)] if sentences else []
    runs = [(min(first, sentences - least), max(stop, first + least)) for first, stop in pairwise(cuts)]
    return [
        part
        for first, stop in runs
        for part in _halved(text, bounds, (bounds[first], bounds[min(stop, sentences)]), fits)
    ]


def _halved(text: str, bounds: Sequence[int], span: Span, fits: Callable[[Span], bool]) -> Iterator[Span]:
    """Halves a span until each part fits.

    Both halves keep the sentence in the middle, or as much of a long one as the overlap allows.
    """
    start, end = span
    if end - start < 2 or fits(span):
        yield span
        return
    middle, reach = (start + end) // 2, min((end - start) // 6, _MOST_OVERLAP)
    low, high = middle - reach, middle + reach
    words = [found.start() for found in _WORD_START.finditer(text, low, high)] or [low, high]
    before, after = whole_sentences(bounds, (middle, middle + 1))
    yield from _halved(text, bounds, (start, after if after <= high else words[-1]), fits)
    yield from _halved(text, bounds, (before if before >= low else words[0], end), fits)
