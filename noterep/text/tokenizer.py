"""Splits a batch of texts into hashed words and symbols, with their offsets and layout."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from noterep.core.arrays import Column, string_bytes
from noterep.core.words import WORD_BASE
from noterep.text import characters as ch

# Bits of a token's shape. First, what stands between it and the token before:
SPACED = 1 << 0  # any white space
WIDE = 1 << 1  # two or more spaces, or a tab
NEW_LINE = 1 << 2
PARAGRAPH = 1 << 3  # an empty line, or the text's start
FIRST = 1 << 4  # the text's start
HYPHENED = 1 << 5  # a hyphen between two words, which is not a token
# Then the token itself:
SYMBOL = 1 << 6  # one character that is no letter or digit; its word is its code point
CAPITAL = 1 << 7  # starts with a capital
HAS_LOWER = 1 << 8
NUMBER = 1 << 9  # starts with a digit
POSSESSIVE = 1 << 10  # ends in 's, which is left out of its word

PLACEHOLDER = 0  # the word of a de-identification tag
_LONGEST_TAG = 200
_ENDS_WORD = np.isin(np.arange(256), list(b" ,.:;\n"))
_CHUNK_BYTES = 1 << 18  # the tokens of a chunk stay in the processor's cache
_STAR, _OPEN, _CLOSE, _DOT, _RETURN, _FEED, _TAB, _S = b"*[].\r\n\ts"
_TILDE, _ZERO, _BRACKET, _T = b"~0)t"
# As HL7, JSON, HTML and XML spell a line break. HL7 also puts a tilde between lines.
_SPELLED = rb"\.br\ \.sp\ \X0D\\X0A\ \X0D0A\ \X0D\ \X0A\ \r\n \n \t <br> <br/> <BR> &#13;&#10; &#10; &#xA;"
_ESCAPES = np.array(_SPELLED.split(), "S16").view(np.uint8).reshape(-1, 16)
_OPENS_ESCAPE = tuple(b"\\<&~")


class Tokens(NamedTuple):
    word: np.ndarray
    letters: np.ndarray  # how many were hashed into the word
    start: np.ndarray  # code points from the start of the token's text
    end: np.ndarray
    shape: np.ndarray
    bounds: np.ndarray  # text i has the tokens bounds[i]:bounds[i + 1]
    byte: np.ndarray  # where the token starts in `text`
    text: np.ndarray  # the UTF-8 bytes of all the texts
    text_bounds: np.ndarray  # text i has the bytes text_bounds[i]:text_bounds[i + 1]


def tokenize(texts: Column) -> Iterator[Tokens]:
    """Splits texts into tokens, and yields them for one run of whole texts after another. A null text has none."""
    for chunk in texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]:
        offsets, data = string_bytes(chunk.cast(pa.large_string()).fill_null(""))
        offsets.flags.writeable = data.flags.writeable = False  # one compiled signature, whoever owns them
        first = 0
        while first < len(chunk):
            last = min(int(np.searchsorted(offsets, offsets[first] + _CHUNK_BYTES)), len(chunk))
            yield _tokens(data, offsets[first : last + 1])
            first = last


def tokenize_one(text: str) -> Tokens:
    """Splits one text into tokens, without the cost of an Arrow array."""
    data = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)  # it may hold half an emoji
    offsets = np.array([0, len(data)])
    offsets.flags.writeable = False
    return _tokens(data, offsets)


def hash_of(word: str) -> int:
    """Gives the `word` of a token that is written in small ASCII letters."""
    return sum(ord(letter) * int(WORD_BASE) ** place for place, letter in enumerate(reversed(word))) % 2**64


def _tokens(data: np.ndarray, offsets: np.ndarray) -> Tokens:
    word, letters, start, end, shape, bounds, byte = _scan(data, offsets, ch.KINDS, ch.FOLDED)
    return Tokens(word, letters, start, end, shape, bounds, byte, data, offsets)


@njit(cache=True, nogil=True, inline="always")
def _decode(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """Reads the UTF-8 character at a byte, and gives its code point and width. Past the text's end there is a space."""
    if at >= stop:
        return 32, 1
    point: Any = np.int64(data[at])
    if point < 0x80:
        return point, 1
    width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0x7F >> width
    for following in range(at + 1, min(at + width, stop)):
        point = point << 6 | data[following] & 0x3F
    return point, width


@njit(cache=True, nogil=True)
def _kind_at(data: np.ndarray, at: int, stop: int, kinds: np.ndarray) -> int:
    return kinds[min(_decode(data, at, stop)[0], 0xFFFF)]


@njit(cache=True, nogil=True)
def _tag_end(data: np.ndarray, at: int, stop: int) -> int:
    """Finds the end of a de-identification tag such as [**Name 12**] or **DATE[Jan 3], or 0 if none starts here."""
    stop = min(stop, at + _LONGEST_TAG)
    if at + 3 >= stop or data[at + 1] != _STAR:
        return 0
    if data[at] == _OPEN:
        for i in range(at + 4, stop):
            if data[i] == _CLOSE and data[i - 1] == _STAR and data[i - 2] == _STAR:
                return i + 1
        return 0
    name_end = at + 2
    while name_end < stop and (65 <= data[name_end] <= 90 or data[name_end] == 45):
        name_end += 1
    if at + 2 < name_end < stop and data[name_end] == _OPEN:
        for i in range(name_end, stop):
            if data[i] == _CLOSE:
                return i + 1
    return 0


@njit(cache=True, nogil=True)
def _unescape(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """Reads the line break or tab that an export spelled out here, and gives it with its width in bytes.

    Where there is none, it gives the byte itself.
    """
    if data[at] == _TILDE:  # unless it means "about", as in "lost ~5 kg"
        is_about = _ZERO <= _decode(data, at + 1, stop)[0] <= _ZERO + 9 and not _ends_list_number(
            data, at + 2, stop
        )
        return _TILDE if is_about or _decode(data, at + 1, stop)[0] == 32 else _FEED, 1
    for escape in range(len(_ESCAPES)):
        width = 0
        while _ESCAPES[escape, width] and at + width < stop and data[at + width] == _ESCAPES[escape, width]:
            width += 1
        if not _ESCAPES[escape, width]:
            return _TAB if data[at + 1] == _T else _FEED, width
    return data[at], 1


@njit(cache=True, nogil=True)
def _ends_list_number(data: np.ndarray, at: int, stop: int) -> bool:
    return _decode(data, at, stop)[0] in (_DOT, _BRACKET) and _decode(data, at + 1, stop)[0] == 32


@njit(cache=True, nogil=True)
def _joins_words(data: np.ndarray, after: int, stop: int, kinds: np.ndarray) -> bool:
    """Tells whether a word follows this hyphen, at once or in lower case on the next line, even a flattened one."""
    if ch.LOWER <= _kind_at(data, after, stop, kinds) <= ch.DIGIT:
        return True
    lines, first = 0, after
    while after < stop and data[after] <= 32:
        lines += data[after] == _FEED
        after += 1
    return (lines == 1 or (lines == 0 and after - first == 2)) and _kind_at(
        data, after, stop, kinds
    ) == ch.LOWER


@njit(cache=True, nogil=True, inline="always")
def _read_word(
    data: np.ndarray, at: int, stop: int, kinds: np.ndarray, folded: np.ndarray
) -> tuple[np.uint64, int, int, int, int]:
    """Reads the word at a byte, and gives its hash, letters, shape, length in code points, and the byte after it."""
    word, letters, shape, length, previous = np.uint64(0), 0, 0, 0, ch.SYMBOL
    while at < stop:
        # Small letters are most of any note. An unsigned index spares the test for a negative one.
        if 97 <= data[np.uint64(at)] <= 122:
            word = word * WORD_BASE + np.uint64(data[np.uint64(at)])
            letters, length, at, shape, previous = (
                letters + 1,
                length + 1,
                at + 1,
                shape | HAS_LOWER,
                ch.LOWER,
            )
            continue
        point, width = _decode(data, at, stop)
        kind = kinds[min(point, 0xFFFF)]
        is_decimal = (
            point == _DOT and previous == ch.DIGIT and _kind_at(data, at + 1, stop, kinds) == ch.DIGIT
        )
        if ch.LOWER <= kind <= ch.DIGIT or is_decimal:
            packed = folded[point]
            while packed:
                word = word * WORD_BASE + np.uint64(packed & 0xFFFF)
                packed >>= ch.BITS_PER_LETTER
                letters += 1
            shape |= HAS_LOWER if kind == ch.LOWER else 0
        elif kind == ch.APOSTROPHE and ch.LOWER <= _kind_at(data, at + width, stop, kinds) <= ch.UPPER:
            is_last = not ch.LOWER <= _kind_at(data, at + width + 1, stop, kinds) <= ch.DIGIT
            if data[at + width] | 32 == _S and is_last:
                return word, letters, shape | POSSESSIVE, length + 2, at + width + 1
        elif kind != ch.INVISIBLE:
            break
        length, at, previous = length + 1, at + width, kind
    return word, letters, shape, length, at


@njit(cache=True, nogil=True)
def _scan(data: np.ndarray, offsets: np.ndarray, kinds: np.ndarray, folded: np.ndarray) -> tuple:
    """Tokenizes the UTF-8 texts between these byte offsets, and gives the fields of `Tokens`."""
    room = offsets[-1] - offsets[0]
    words, sizes = np.empty(room, np.uint64), np.empty(room, np.int32)
    starts, ends, shapes = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    bounds, places = np.zeros(len(offsets), np.int64), np.empty(room, np.int64)
    n = 0
    for text in range(len(offsets) - 1):
        at, stop, position = offsets[text], offsets[text + 1], 0
        gap, word_end = FIRST | PARAGRAPH | NEW_LINE | SPACED, -1
        while at < stop:
            # Most tokens are one space, small ASCII letters, and then a space or a stop.
            word, after = np.uint64(0), at + 1
            while after < stop and 97 <= data[np.uint64(after)] <= 122:
                word, after = word * WORD_BASE + np.uint64(data[np.uint64(after)]), after + 1
            if not gap and data[at] == 32 and at + 1 < after < stop and _ENDS_WORD[data[after]]:
                words[n], sizes[n], shapes[n] = word, after - at - 1, SPACED | HAS_LOWER
                starts[n], ends[n], places[n] = position + 1, position + after - at, at + 1
                n, at, position = n + 1, after, position + after - at
                continue
            point, width = _decode(data, at, stop)
            kind = kinds[min(point, 0xFFFF)]
            length = 1
            if point in _OPENS_ESCAPE:
                point, width = _unescape(data, at, stop)
                kind, length = kinds[point], width
            if kind == ch.SPACE:
                gap |= SPACED | (WIDE if gap & SPACED or point == _TAB else 0)
            elif kind == ch.NEWLINE:
                if point != _RETURN or _decode(data, at + 1, stop)[0] not in (_FEED, _RETURN):
                    gap |= SPACED | NEW_LINE | (PARAGRAPH if gap & NEW_LINE else 0)
            elif kind == ch.HYPHEN and at == word_end and _joins_words(data, at + width, stop, kinds):
                gap |= HYPHENED
            elif kind != ch.INVISIBLE:
                if ch.LOWER <= kind <= ch.DIGIT:
                    words[n], sizes[n], shape, length, word_end = _read_word(data, at, stop, kinds, folded)
                    shape |= CAPITAL if kind == ch.UPPER else NUMBER if kind == ch.DIGIT else 0
                    width = word_end - at
                else:
                    words[n], sizes[n], shape = folded[point] if point < 0xFFFF else point, 1, SYMBOL
                    tag_end = _tag_end(data, at, stop) if point in (_OPEN, _STAR) else 0
                    if tag_end:
                        words[n], width, length = PLACEHOLDER, tag_end - at, 0
                        for i in range(at, tag_end):
                            length += data[i] & 0xC0 != 0x80
                starts[n], ends[n], shapes[n], places[n] = position, position + length, shape | gap, at
                n, gap = n + 1, 0
            at, position = at + width, position + length
        bounds[text + 1] = n
    return words[:n], sizes[:n], starts[:n], ends[:n], shapes[:n], bounds, places[:n]
