"""Reads the value after a measurement, as in "Hgb of 6.1", and tells whether it is high or low."""

import numpy as np
from numba import njit

from noterep.text import tokenizer as t
from noterep.text.items import NO_PHRASE
from noterep.text.qualifiers import roles as q
from noterep.text.ranges import HIGHEST, LEAST, LOWEST, MOST, UNIT
from noterep.text.trie import ROOT, Trie, extend, find

_MOST_LINKS = 10  # phrases between a measurement and its value
_LONGEST_CUE, _LONGEST_NUMBER = 4, 15  # tokens; digits
_SPECIMEN_REACH = 25  # tokens
_BETWEEN = q.LINK | q.TREND | q.ABOVE | q.BELOW | q.HIGH | q.LOW | q.UNIT
_DOT, _COMMA, _SLASH, _COLON, _CLOSE, _ZERO = b".,/:)0"
_AND = np.uint64(t.hash_of("and"))


@njit(cache=True, nogil=True)
def read_values(
    tokens: t.Tokens,
    firsts: np.ndarray,
    stops: np.ndarray,
    rows: np.ndarray,
    limits: np.ndarray,
    trie: Trie,
    found: np.ndarray,
    lengths: np.ndarray,
    roles: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Gives each mention's value (or NaN) and level (1 for high, -1 for low, or 0).

    Mention m is a measurement if rows[m, 0] >= 0, and its ranges are limits[rows[m, 0] : rows[m, 1]].
    `found` and `lengths` give the phrase of `trie` that starts at each token.
    """
    values, levels = np.full(len(firsts), np.nan), np.zeros(len(firsts), np.int8)
    for m, first in enumerate(firsts):
        before = _role_before(tokens.shape, found, lengths, roles, first) if rows[m, 0] >= 0 else q.TARGET
        if before & q.TARGET:
            continue
        following = firsts[m + 1] if m + 1 < len(firsts) else len(found) + _LONGEST_CUE
        values[m], unit, seen = _value_after(tokens, trie, found, lengths, roles, first, stops[m], following)
        level = _level(limits[rows[m, 0] : rows[m, 1]], values[m], unit)
        is_open = seen & (q.BELOW if level > 0 else q.ABOVE)  # "troponin < 0.05" may be anything under it
        if (seen | before) & (q.HIGH | q.LOW):
            levels[m] = 1 if (seen | before) & q.HIGH else -1
        elif level and not is_open and not _is_other_specimen(tokens, found, roles, first):
            levels[m] = level
    return values, levels


@njit(cache=True, nogil=True)
def _value_after(
    tokens: t.Tokens,
    trie: Trie,
    found: np.ndarray,
    lengths: np.ndarray,
    roles: np.ndarray,
    first: int,
    stop: int,
    next_mention: int,
) -> tuple[float, int, int]:
    """Reads on from a mention, and gives its value, its unit's phrase, and the roles of the words between."""
    word, shape, n = tokens.word, tokens.shape, len(tokens.word)
    value, unit, seen, i = np.nan, NO_PHRASE, 0, stop
    is_second_test = word[first - 1] == _SLASH and not shape[first] & t.FIRST  # "AST/ALT 90/80"
    for _ in range(_MOST_LINKS):
        if i == n or shape[i] & t.PARAGRAPH:
            break
        if not _starts_number(word, shape, i):
            role = _role(roles, found[i])
            is_anothers = (
                role & (q.HIGH | q.LOW) and next_mention <= i + lengths[i]
            )  # "sodium - low potassium"
            if (
                not role & _BETWEEN
                or is_anothers
                or (shape[i] & t.NEW_LINE and shape[i] & (t.CAPITAL | t.SYMBOL))
            ):
                break
            seen, unit, i = seen | role, found[i] if role & q.UNIT else unit, i + lengths[i]
            continue
        number, suffix, i = _number(tokens, i)
        if _after_date(word, shape, i) > i:
            lower, suffix, after = _number(tokens, i + 1)
            if is_second_test or word[i] == _COLON or not _is_pressure(number, lower):
                i = _after_date(word, shape, i)
                continue
            i = after
        phrase = found[i] if i < n and not shape[i] & (t.NEW_LINE | t.WIDE) else NO_PHRASE
        if suffix:
            phrase = (find(trie.keys, trie.nodes, trie.buckets, trie.shift, extend(ROOT, suffix)) >> 1) - 1
        role = _role(roles, phrase)
        if role & q.NOT_VALUE or (i + 1 < n and word[i] == _AND and _ends_pair(tokens, found, roles, i + 1)):
            break
        value, unit = number, phrase if role & q.UNIT else unit
        if suffix or not (role & q.ARROW and (seen & q.TREND or shape[i] & t.SYMBOL)):
            break
        i += lengths[i]  # "from 12 to 6.1": the later value is the one that holds
    return value, unit, seen


@njit(cache=True, nogil=True, inline="always")
def _role(roles: np.ndarray, phrase: int) -> int:
    return roles[phrase] if phrase != NO_PHRASE else 0


@njit(cache=True, nogil=True)
def _is_other_specimen(tokens: t.Tokens, found: np.ndarray, roles: np.ndarray, first: int) -> bool:
    """Tells whether the sentence has named a specimen other than blood, as in "CSF: protein 46, glucose 55"."""
    for i in range(first - 1, max(first - _SPECIMEN_REACH, 0) - 1, -1):
        if tokens.shape[i + 1] & t.PARAGRAPH or tokens.word[i] == _DOT:
            break
        if _role(roles, found[i]) & q.SPECIMEN:
            return True
    return False


@njit(cache=True, nogil=True)
def _role_before(
    shape: np.ndarray, found: np.ndarray, lengths: np.ndarray, roles: np.ndarray, first: int
) -> int:
    for i in range(first - 1, max(first - _LONGEST_CUE, 0) - 1, -1):
        if shape[i + 1] & t.PARAGRAPH:
            break
        if found[i] != NO_PHRASE and i + lengths[i] == first:
            return roles[found[i]]
    return 0


@njit(cache=True, nogil=True)
def _starts_number(word: np.ndarray, shape: np.ndarray, i: int) -> bool:
    """Tells whether a number starts here that is not a list's "2."."""
    following = shape[i + 1] if i + 1 < len(word) else t.SPACED
    if word[i] == _DOT:
        return shape[i] & t.SPACED != 0 and following & (t.NUMBER | t.SPACED) == t.NUMBER
    is_set_off = shape[i] & (t.NEW_LINE | t.WIDE) and word[i - 1] != _COLON
    may_number_a_list = is_set_off and not following & t.SPACED and word[i + 1] in (_DOT, _CLOSE)
    return shape[i] & t.NUMBER != 0 and not (may_number_a_list and word[i] < 256)


@njit(cache=True, nogil=True)
def _number(tokens: t.Tokens, i: int) -> tuple[float, np.uint64, int]:
    """Reads "8.2", ".5", "250,000" or "8,2". Also gives the word that is attached to it, or 0, and the next token."""
    text, at = tokens.text, tokens.byte[i]
    end = tokens.text_bounds[np.searchsorted(tokens.bounds, i, "right")]
    whole, digits, decimals = 0, 0, -1
    while at < tokens.byte[i] + _LONGEST_NUMBER and at < end:
        run = 0
        while at + 1 + run < end and _ZERO <= text[at + 1 + run] <= _ZERO + 9 and run < 4:
            run += 1
        if _ZERO <= text[at] <= _ZERO + 9:
            whole, digits, decimals = 10 * whole + text[at] - _ZERO, digits + 1, decimals + (decimals >= 0)
        elif decimals < 0 and run and (text[at] == _DOT or (text[at] == _COMMA and (run < 3 or not whole))):
            decimals = 0
        elif not (text[at] == _COMMA and run == 3 and decimals < 0):
            break
        at += 1
    stop, suffix = i + 1, np.uint64(0)
    while stop < len(tokens.word) and tokens.byte[stop] < at:
        stop += 1
    while at < end and 97 <= text[at] | 32 <= 122:
        suffix, at = suffix * t.WORD_BASE + np.uint64(text[at] | 32), at + 1
    is_whole = digits and at < tokens.byte[i] + _LONGEST_NUMBER
    return whole / 10 ** max(decimals, 0) if is_whole else np.nan, suffix, stop


@njit(cache=True, nogil=True)
def _ends_pair(tokens: t.Tokens, found: np.ndarray, roles: np.ndarray, i: int) -> bool:
    """Tells whether a number here ends a pair, as in "hemoglobin and hematocrit of 8 and 25"."""
    if not tokens.shape[i] & t.NUMBER or tokens.shape[i] & t.PARAGRAPH:
        return False
    stop = _number(tokens, i)[2]
    if stop == len(found) or tokens.shape[stop] & t.NEW_LINE:
        return True
    return tokens.word[stop] in (_DOT, _COMMA) or _role(roles, found[stop]) & q.LINK != 0


@njit(cache=True, nogil=True)
def _is_pressure(upper: float, lower: float) -> bool:
    """Tells whether two numbers such as 82/40 can be a blood pressure, and so are no date."""
    return 40 <= upper <= 300 and 10 <= lower < upper


@njit(cache=True, nogil=True)
def _after_date(word: np.ndarray, shape: np.ndarray, i: int) -> int:
    while (
        i + 1 < len(word) and word[i] in (_SLASH, _COLON) and shape[i + 1] & (t.NUMBER | t.SPACED) == t.NUMBER
    ):
        i += 2
    return i


@njit(cache=True, nogil=True)
def _level(ranges: np.ndarray, value: float, unit: int) -> int:
    """Compares a value with the range of its unit. Without a unit, all those in which it is possible must agree."""
    level, is_settled = 0, False
    for limits in ranges:
        is_possible = limits[LEAST] <= value <= limits[MOST]
        takes_any_unit = limits[MOST] == np.inf
        if is_possible if unit == NO_PHRASE or takes_any_unit else limits[UNIT] == unit:
            own = 1 if value > limits[HIGHEST] else -1 if value < limits[LOWEST] else 0
            if is_settled and own != level:
                return 0
            level, is_settled = own, True
    return level
