"""What each code point is, and what it becomes without case and accents."""

import unicodedata

import numpy as np

SYMBOL, LOWER, UPPER, DIGIT, SPACE, NEWLINE, HYPHEN, APOSTROPHE, INVISIBLE = range(9)
BITS_PER_LETTER = 16

# Unicode 3.2 is frozen in every Python, so that two machines compile a lexicon alike.
_UNICODE = unicodedata.ucd_3_2_0
# Code points outside these, such as ideographs and emoji, are symbols: each is a token of its own.
_ALPHABETS = (range(0x2200), range(0x3000, 0x3001), range(0xFB00, 0xFB07), range(0xFE00, 0xFF5F))
_SPECIAL = {
    NEWLINE: "\n\r\v\f\x85\u2028\u2029",
    SPACE: "\t\x00",
    HYPHEN: "-\u2010\u2011\u2012\u2013\u2212",
    APOSTROPHE: "'`\u00b4\u2018\u2019\u02bc",
    INVISIBLE: "\u00ad\u200b\u200c\u200d\u2060\ufeff",
}
_KINDS = {"Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Zs": SPACE, "Cc": SPACE, "Mn": INVISIBLE}
_SPELLINGS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})


def _fold(character: str) -> str:
    """Spells a character without case and accents, in at most three letters."""
    parts = _UNICODE.normalize("NFKD", character).casefold().translate(_SPELLINGS)
    return "".join(part for part in parts if _UNICODE.category(part) != "Mn")[:3] or character


def _tables() -> tuple[np.ndarray, np.ndarray]:
    kinds = np.full(0x10000, SYMBOL, np.uint8)
    folded = np.arange(0x10000, dtype=np.int64)
    for alphabet in _ALPHABETS:
        for point in alphabet:
            category = _UNICODE.category(chr(point))
            kinds[point] = _KINDS.get(category, LOWER if category[0] == "L" else SYMBOL)
            if category[0] == "L" or category == "Nd" or point > 0xFF00:
                letters = _fold(chr(point))
                folded[point] = sum(ord(letter) << BITS_PER_LETTER * i for i, letter in enumerate(letters))
    for kind, characters in _SPECIAL.items():
        kinds[[ord(character) for character in characters]] = kind
    folded[kinds == HYPHEN] = folded[0x2014] = ord("-")  # an em dash never joins words
    folded[kinds == APOSTROPHE] = ord("'")
    return kinds, folded


# FOLDED packs up to three letters, as a ligature or an ß becomes several.
KINDS, FOLDED = _tables()
