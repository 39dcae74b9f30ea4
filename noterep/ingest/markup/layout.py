"""Lays a document's text out in lines.

The reader of each format writes the text with the marks below in it. They are code points that Unicode keeps out of
documents. White space between them counts as one space, as in HTML.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from noterep.ingest.markup.limits import MOST_NESTED_BLOCKS, TOO_DEEP, UnreadableDocument
from noterep.ingest.markup.signs import unmistakable

BREAK = "\ufdd0"  # ends a line, even an empty one
LINE = "\ufdd1"  # ends a line that has text
PARAGRAPH = "\ufdd2"  # leaves an empty line
CELL = "\ufdd3"  # parts a row's cells, or an item's bullet from its text
KEPT_SPACE = "\ufdd4"
ROW, ITEM, END = "\ufdd5", "\ufdd6", "\ufdd7"  # two kinds of block, and the end of either
PREFORMATTED, END_PREFORMATTED = "\ufdd8", "\ufdd9"

_BREAKS = BREAK + LINE + PARAGRAPH
_BLANK = f" {_BREAKS}{KEPT_SPACE}"
_BLOCK_MARKS = re.compile(f"([{ROW}-{END}])")
_PREFORMATTED_MARKS = re.compile(f"([{PREFORMATTED}{END_PREFORMATTED}])")
_SPACES = re.compile("  +")
_GAPS = re.compile(f"([{BREAK}-{CELL}][ {BREAK}-{KEPT_SPACE}]*)")
# A tab parts cells, as when a browser copies them, and ties an answer to its label. A bar ends a denial's reach.
_CELL_THAT_DENIES = re.compile(r"\b((?i:no|not|denies|without|negative for) [^\t\n]{1,200})\t")
_LONGEST_LABEL = 120  # characters. A longer cell is a column of the page
_PLAINER = {"\xa0": KEPT_SPACE, "\u202f": KEPT_SPACE, "\u2011": "-"}
_PLAINER |= dict.fromkeys("\n\r\t\f", " ") | dict.fromkeys("\0\xad\u200b\ufeff", "")


def laid_out(marked: str) -> str:
    """Turns text with marks into the lines that a reader would see."""
    if PREFORMATTED in marked:
        marked = "".join(_with_white_space_kept(marked))
    for character, plainer in _PLAINER.items():
        marked = marked.replace(character, plainer)
    marked = _SPACES.sub(" ", marked)
    parts = _GAPS.split(_with_blocks_closed(marked) if END in marked else marked)
    parts[::2] = [words.rstrip(_BLANK) for words in parts[::2]]
    parts[1::2] = [_gap(marks) if len(marks) < 100 else _gap.__wrapped__(marks) for marks in parts[1::2]]
    text = "".join(parts).replace(KEPT_SPACE, " ").strip()
    if "\t" in text:
        text = "\n".join([_with_bars(line) if "\t" in line else line for line in text.split("\n")])
    return unmistakable(text)


def _with_bars(row: str) -> str:
    return _CELL_THAT_DENIES.sub(lambda cell: f"{cell[1]} | ", row)


def preformatted(text: str) -> str:
    """Marks the white space of a text as meant."""
    return text.replace("\n", BREAK).replace(" ", KEPT_SPACE).replace("\t", KEPT_SPACE)


def _with_white_space_kept(marked: str) -> Iterator[str]:
    depth = 0
    for piece in _PREFORMATTED_MARKS.split(marked):
        if piece in (PREFORMATTED, END_PREFORMATTED):
            depth += 1 if piece == PREFORMATTED else -1
        else:
            yield preformatted(piece) if depth > 0 else piece


def _with_blocks_closed(marked: str) -> str:
    """Writes out each row and item, the innermost first."""
    pieces = _BLOCK_MARKS.split(marked)
    kinds, blocks = list[str](), [[pieces[0]]]
    for mark, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if mark != END:
            kinds.append(mark)
            blocks.append([])
            if len(kinds) > MOST_NESTED_BLOCKS:
                raise UnreadableDocument(TOO_DEEP)
        elif kinds:
            inner = "".join(blocks.pop())
            blocks[-1].append(_row(inner) if kinds.pop() == ROW else _item(inner))
        blocks[-1].append(text)
    return "".join(map("".join, blocks))


def _row(marked: str) -> str:
    """Puts a row's cells on one line. Only the last one, or a column of the page, keeps its own line breaks."""
    cells = [cell.strip(_BLANK) for cell in marked.strip(_BLANK + CELL).split(CELL)]
    if len(cells) - cells.count("") == 2 and len(cells[-1]) > 1:
        cells = [cells[0], cells[-1]]  # spacers between a label and its answer; a lone X needs its column
    return "".join([LINE, *map(_before_next_cell, cells[:-1]), cells[-1], LINE])


def _before_next_cell(cell: str) -> str:
    if not _GAPS.search(cell):
        return f"{cell}\t"
    return cell + PARAGRAPH if len(cell) > _LONGEST_LABEL or "\t" in cell else f"{_on_one_line(cell)}\t"


def _on_one_line(cell: str) -> str:
    first, *others = _GAPS.split(cell)[::2]
    for line in others:
        first = first.rstrip(_BLANK)
        # A capital begins a statement of its own, which an earlier "no" must not reach.
        first += ("; " if first[-1:].isalnum() and line[:1].isupper() else " ") + line
    return first


def _item(marked: str) -> str:
    bullet, _, text = marked.partition(CELL)
    text = text.strip(_BLANK)
    return f"{LINE}{bullet} {text}{LINE}" if text else LINE


@lru_cache(1024)
def _gap(marks: str) -> str:
    """Gives the white space that a run of marks stands for: at most one empty line, and the next line's indent."""
    breaks, line_has_text = 0, True
    for mark in marks:
        if mark == KEPT_SPACE:
            line_has_text = True
        elif mark in _BREAKS:
            breaks += 2 if mark == PARAGRAPH else mark == BREAK or line_has_text
            line_has_text = False
    if not breaks:
        return "\t"  # cells that no row holds
    return "\n" * min(breaks, 2) + " " * marks[len(marks.rstrip(f" {KEPT_SPACE}")) :].count(KEPT_SPACE)
