"""Finds where sentences, list items and labels start, and tells a wrapped line from a new one."""

import numpy as np

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.compiling import without_allocation
from noterep.text.items import MARGIN, Items

LONGEST_LABEL = 8  # items
_SHORT_LINE, _NARROWEST_WRAP, _WIDEST_WRAP = 30, 45, 135  # characters
_JOINING = r.AND | r.OR | r.PREPOSITION | r.RESUME | r.HELPING
_NEVER_LAST = r.LINK | r.DETERMINER | r.FILLER | r.RESUME | r.OPEN | r.HELPING
_QUESTION_END = r.COLON | r.DASH | r.QUESTION | r.MENTIONED | r.BOX | r.BAR
_FLAT_PARAGRAPH = 4  # spaces: two for each line break


@without_allocation
def mark_layout(items: Items) -> None:
    role, shape, _, start, end = items
    width = line_start = depth = 0
    is_short_list = False
    for k in range(MARGIN, len(role) - MARGIN):
        if shape[k] & t.FIRST:
            _restore_lines(items, k)
            width = _wrap_width(items, k)
        if shape[k] & t.PARAGRAPH:
            role[k] |= r.BREAK
        if role[k - 1] & (r.STOP | r.QUESTION) and _ends_sentence(items, k - 1):
            role[k] |= r.BREAK
        is_numbered = shape[k] & t.NUMBER and role[k + 1] & (r.STOP | r.CLOSE)
        if (is_numbered or role[k] & (r.BULLET | r.BOX)) and _starts_list_item(items, k, depth):
            role[k] |= r.BREAK | r.LIST_ITEM
        if role[k] & r.HEADER and _is_run_in_header(role, shape, k):
            role[k] |= r.BREAK
        if shape[k] & t.NEW_LINE and _is_lone_answer(role, shape, k):
            shape[k] = shape[k] & ~t.NEW_LINE | t.WIDE
        if shape[k] & t.NEW_LINE:
            is_full = end[k - 1] - line_start + end[k] - start[k] + 3 >= width
            is_short_list &= end[k - 1] - line_start < _SHORT_LINE
            if not _is_wrapped(role, shape, k, is_full, is_short_list):
                role[k] |= r.BREAK
            line_start, is_short_list = (
                start[k],
                (role[k] & r.BREAK or role[k - 1] & r.COLON) != 0 and not shape[k] & t.CAPITAL,
            )
        depth = 0 if role[k] & (r.BREAK | r.CLOSE) else depth
        depth += role[k] & r.OPEN != 0
        if role[k] & r.COLON and not (shape[k + 1] & t.NUMBER and shape[k - 1] & t.NUMBER):
            _mark_label(role, shape, k)
        elif role[k] & r.COLON:
            role[k] &= ~r.COLON  # a time or a ratio


@without_allocation
def _restore_lines(items: Items, first: int) -> None:
    """Puts back the line breaks that an export made two spaces, in a note of one line or in a very long line."""
    role, shape, _, start, end = items
    line = first
    for stop in range(first + 1, len(role)):
        if not shape[stop] & t.NEW_LINE:
            continue
        is_whole_note = line == first and shape[stop] & t.FIRST
        if is_whole_note or end[stop - 1] - start[line] > _WIDEST_WRAP:
            for k in range(line + 1, stop):
                if shape[k] & t.WIDE and start[k] - end[k - 1] > 1 and _may_start_line(role, shape, k):
                    is_paragraph = start[k] - end[k - 1] >= _FLAT_PARAGRAPH
                    is_unfinished = role[k - 1] & (_NEVER_LAST | r.FORWARD | r.PREPOSITION)
                    shape[k] ^= t.WIDE | t.NEW_LINE | t.PARAGRAPH * (is_paragraph and not is_unfinished)
        if shape[stop] & t.FIRST:
            return
        line = stop


@without_allocation
def _may_start_line(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a wide gap may have been a line break. In a form or after a bullet, it only lines things up."""
    if (role[k] | role[k - 1]) & (r.BOX | r.BAR) or role[k - 1] & r.BULLET:
        return False
    if role[k] & r.SYMBOL:
        return role[k] & (r.BULLET | r.OPEN) != 0 and not role[k + 1] & r.ANSWER
    is_numbered = role[k - 1] & (r.STOP | r.CLOSE) and shape[k - 2] & t.NUMBER and shape[k - 2] & t.NEW_LINE
    is_answer = role[k] & r.ANSWER and (role[k + 1] & (r.PAUSE | r.BOX) or shape[k + 1] & t.WIDE)
    return not is_numbered and not (is_answer and not role[k - 1] & (r.STOP | r.ANSWER | r.VERB | r.LINK))


@without_allocation
def _is_lone_answer(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a line holds only the answer to the line before."""
    is_alone = role[k] & r.ANSWER and shape[k + 1] & t.NEW_LINE and shape[k] & t.CAPITAL
    return is_alone != 0 and role[k - 1] & r.MENTIONED != 0 and not shape[k] & t.PARAGRAPH


@without_allocation
def _is_run_in_header(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a header with a capital stands in mid-line, where its line break became a single space."""
    if not shape[k] & t.CAPITAL or shape[k] & t.HYPHENED or role[k] & (r.MENTION | r.FILLER):
        return False
    is_shouted = shape[k - 1] & (t.CAPITAL | t.HAS_LOWER) == t.CAPITAL and not shape[k] & t.HAS_LOWER
    if is_shouted or role[k - 1] & (_NEVER_LAST | r.PREPOSITION | r.FORWARD | r.RELATIVE | r.SYMBOL):
        return False
    return role[k + 1] & r.MENTION != 0 or (shape[k + 1] & t.CAPITAL != 0 and not role[k + 1] & _JOINING)


@without_allocation
def _wrap_width(items: Items, first: int) -> int:
    """Finds the width at which the note that starts here was wrapped. If it was not, gives more than any line's."""
    role, shape, _, start, end = items
    width, line_start, k = 0, 0, first + 1
    has_lower = is_wrapped = False
    while not shape[k] & t.FIRST:
        has_lower |= shape[k] & t.HAS_LOWER != 0
        if shape[k] & t.NEW_LINE:
            length, line_start = end[k - 1] - line_start, start[k]
            runs_on = not (shape[k] & (t.PARAGRAPH | t.SYMBOL | t.NUMBER) or role[k - 1] & r.STOP)
            if runs_on and _NARROWEST_WRAP <= length <= _WIDEST_WRAP:
                width = max(width, length)
                is_wrapped |= not shape[k] & t.CAPITAL
        k += 1
    return width if width and (is_wrapped or not has_lower) else 1 << 40


@without_allocation
def _is_wrapped(roles: np.ndarray, shapes: np.ndarray, k: int, is_full: bool, is_short_list: bool) -> bool:
    """Tells whether the line that starts at k goes on with the one before."""
    earlier, before, role, shape = roles[k - 2], roles[k - 1], roles[k], shapes[k]
    is_titled = (
        shapes[k - 1] & (t.CAPITAL | t.HAS_LOWER) == t.CAPITAL | t.HAS_LOWER and not earlier & r.SYMBOL
    )
    if before & r.ANSWER and not before & r.BREAK and (is_titled or shapes[k - 1] & t.WIDE):
        return False  # "Rash No"
    is_negative_history = before & r.FAMILY_HEADER and earlier & r.ANSWER and not earlier & r.BREAK
    is_last_cell = earlier & r.BAR or (shapes[k - 1] & t.WIDE and is_titled)
    is_header = role & r.HEADER and shape & t.CAPITAL and shapes[k + 1] & t.NEW_LINE
    if is_last_cell or is_header or (is_negative_history and shapes[k - 2] & t.CAPITAL):
        return False
    if before & _NEVER_LAST:
        return True
    is_complete = (before & r.AFTER and not earlier & r.SUBJECT) or (
        before & r.ANSWER and earlier & _QUESTION_END
    )
    if before & (r.FORWARD | r.PREPOSITION) and not (is_complete or before & r.HEADER):
        return not (shape & t.CAPITAL and role & (r.SUBJECT | r.DETERMINER))
    question = roles[k - 3] if earlier & (r.COLON | r.DASH | r.BAR) else earlier
    if before & r.ANSWER and question & r.MENTIONED and is_complete and not is_full:
        return role & _JOINING != 0  # "Fever: denies", whatever the next line starts with
    if not shape & t.CAPITAL:
        return not is_short_list or role & _JOINING != 0 or before & r.FORWARD != 0
    if not shape & t.HAS_LOWER and role & (r.AND | r.OR | r.RESUME):
        return True
    return is_full and not role & (r.SUBJECT | r.DETERMINER | r.FLAG | r.HEADER)


@without_allocation
def _ends_sentence(items: Items, k: int) -> bool:
    role, shape, _, start, end = items
    if role[k + 1] & (r.STOP | r.QUESTION | r.COMMA | r.CLOSE) or role[k - 1] & r.LIST_ITEM:
        return False
    if role[k - 1] & r.STOP and role[k + 1] & r.ANSWER:
        return False  # "fever.....no"
    if role[k] & r.QUESTION:
        return not (shape[k] & t.SPACED or role[k - 1] & r.SYMBOL)  # "? pneumonia" opens a doubt
    is_initial = end[k - 1] - start[k - 1] == 1 and not shape[k - 1] & (t.NUMBER | t.SYMBOL)
    if not shape[k + 1] & t.SPACED:
        return not is_initial and end[k + 1] - start[k + 1] > 1 and not shape[k + 1] & t.NUMBER
    return not is_initial or shape[k + 1] & t.CAPITAL != 0


@without_allocation
def _starts_list_item(items: Items, k: int, depth: int) -> bool:
    role, shape, _, start, end = items
    starts_line = shape[k] & t.NEW_LINE != 0
    if role[k] & (r.BULLET | r.BOX):
        was_flattened = role[k] & r.BULLET != 0 and shape[k] & t.WIDE != 0 and not role[k + 1] & r.ANSWER
        return starts_line or was_flattened
    if end[k] - start[k] > 2 or shape[k + 1] & t.SPACED or not shape[k] & t.SPACED:
        return False
    if role[k + 1] & r.CLOSE:
        return depth == 0
    follows_break = starts_line or role[k] & r.BREAK != 0 or role[k - 1] & r.COLON != 0
    return role[k + 1] & r.STOP != 0 and follows_break and not shape[k + 2] & t.NEW_LINE


@without_allocation
def _mark_label(role: np.ndarray, shape: np.ndarray, colon: int) -> None:
    """Marks the start of the label that ends at this colon, if there is one.

    A label runs from the start of its line or sentence. In mid-line it is the words with capitals.
    """
    first = colon - 1
    opens_list = role[first] & (r.INTRODUCTION | r.FILLER | r.SCOPED) and not role[first] & r.ANSWER
    if (opens_list or role[first - 1] & r.INTRODUCTION) and not shape[first] & t.CAPITAL:
        return
    if not role[first] & r.HEADER or not shape[first] & t.CAPITAL:
        for k in range(first, max(colon - LONGEST_LABEL, 0), -1):
            if role[k] & (r.COLON | r.COMMA | r.SEMICOLON):
                break
            if role[k] & r.BREAK or shape[k] & t.WIDE or (shape[k] & t.NEW_LINE and colon - k <= 3):
                role[k] |= r.BREAK | r.LABEL
                return
        while shape[first - 1] & t.CAPITAL and colon - first < 4 and not role[first - 1] & (r.FLAG | r.BREAK):
            first -= 1
    if shape[first] & t.CAPITAL or role[first] & r.HEADER:
        role[first] |= r.BREAK | r.LABEL
