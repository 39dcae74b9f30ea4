"""The text of a PDF, in the order in which it was drawn."""

import re
import threading
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from noterep.ingest.markup.layout import CELL, LINE, PARAGRAPH, laid_out
from noterep.ingest.markup.limits import (
    DAMAGED_PDF,
    MOST_BYTES,
    MOST_PAGE_CHARACTERS,
    MOST_PAGES,
    UnreadableDocument,
)

_PDFIUM = threading.Lock()  # it takes one thread at a time, even for different documents
_TOO_MUCH = "its PDF unpacks to too much"
_STREAM = re.compile(rb"stream\r?\n(.*?)(?:endstream|\Z)", re.DOTALL)
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_LAST_HYPHEN = "\x02"  # what PDFium makes of a hyphen at a line's end, in place of the line break too
_WORD = re.compile(rf"[^\s{_LAST_HYPHEN}]+{_LAST_HYPHEN}?")
_LABEL = re.compile(r".*:|\W|\w{1,2}[.)]|\[.?\]|\]")  # after which a wide gap is only a tab
_THICKEST_STROKE = 3  # points
_MOST_STROKES_ON_A_LINE = 200
# In heights of a line:
_CELL_GAP = 1.5
_PARAGRAPH_STEP = 1.5


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class _Stroke(NamedTuple):
    level: float
    left: float
    right: float


class _Word(NamedTuple):
    text: str
    box: _Box
    starts_line: bool
    is_upright: bool


def pdf_text(data: bytes) -> str:
    """Gives the text of a PDF's pages, which is empty for a scan without text."""
    _refuse_if_it_unzips_too_far(data)
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MOST_PAGES:
                raise UnreadableDocument(f"its PDF has more than {MOST_PAGES:,} pages")
            pages, size = [], 0
            for page in document:
                with closing(page):
                    pages.append("".join(_marked(page)))
                if (size := size + len(pages[-1])) > MOST_BYTES:
                    raise UnreadableDocument(_TOO_MUCH)
    except pdfium.PdfiumError:
        raise UnreadableDocument(DAMAGED_PDF) from None
    return laid_out(LINE.join(pages))


def _refuse_if_it_unzips_too_far(data: bytes) -> None:
    """Measures the streams that PDFium would unzip into memory. It leaves pictures zipped."""
    room = MOST_BYTES
    for stream in _STREAM.finditer(data):
        if not _PICTURE.search(data[max(0, stream.start() - 1000) : stream.start()].rpartition(b"obj")[2]):
            with suppress(zlib.error):
                room -= len(zlib.decompressobj().decompress(stream[1], room + 1))
        if room < 0:
            raise UnreadableDocument(_TOO_MUCH)


def _marked(page: pdfium.PdfPage) -> Iterator[str]:
    strokes, words = sorted(_strokes(page)), list(_words(page))
    usual_step = _usual_step(words)
    for before, word in zip([None, *words], words, strict=False):
        yield _between(before, word, usual_step) if before else ""
        yield "" if _is_struck(word, strokes) else word.text.replace(_LAST_HYPHEN, "-")


def _words(page: pdfium.PdfPage) -> Iterator[_Word]:
    with closing(page.get_textpage()) as drawn:
        if drawn.count_chars() > MOST_PAGE_CHARACTERS:
            raise UnreadableDocument(_TOO_MUCH)
        # One by one, since the page's text as a whole need not have its characters at their indices.
        codes = (pdfium_c.FPDFText_GetUnicode(drawn.raw, index) for index in range(drawn.count_chars()))
        text, end = "".join(chr(code) if code < 0x110000 else " " for code in codes), 0
        for found in _WORD.finditer(text):
            first, last = (
                _Box(*drawn.get_charbox(at, loose=True)) for at in (found.start(), found.end() - 1)
            )
            yield _Word(
                found[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
                first._replace(right=last.right),
                starts_line="\n" in text[end : found.start()] or text[end - 1] == _LAST_HYPHEN,
                is_upright=abs(pdfium_c.FPDFText_GetCharAngle(drawn.raw, found.start())) < 0.5,
            )
            end = found.end()


def _usual_step(words: list[_Word]) -> float:
    """Measures the spacing of a paragraph's lines: those that begin in lower case, and so go on with a sentence."""
    steps = sorted(
        before.box.bottom - word.box.bottom
        for before, word in pairwise(words)
        if word.starts_line and word.text[0].islower()
    )
    return steps[len(steps) // 2] if steps else 0


def _between(before: _Word, word: _Word, usual_step: float) -> str:
    """Tells from where two words lie whether a space, a cell's edge, a line break or an empty line parts them."""
    if not (before.is_upright and word.is_upright):
        return LINE if word.starts_line else " "
    height = max(before.box.top - before.box.bottom, word.box.top - word.box.bottom)
    step, gap = before.box.bottom - word.box.bottom, word.box.left - before.box.right
    if abs(step) > height / 2 or (word.starts_line and gap < -height):
        return PARAGRAPH if step > _PARAGRAPH_STEP * max(height, usual_step) else LINE
    return CELL if gap > _CELL_GAP * height and not _LABEL.fullmatch(before.text) else " "


def _strokes(page: pdfium.PdfPage) -> Iterator[_Stroke]:
    """Finds the thin level lines of a page, since a PDF strikes text out by drawing over it."""
    for path in page.get_objects([pdfium_c.FPDF_PAGEOBJ_PATH], max_depth=1):
        box = _Box(*path.get_bounds())
        if box.top - box.bottom <= _THICKEST_STROKE:
            yield _Stroke((box.top + box.bottom) / 2, box.left, box.right)
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation, corners = pdfium_c.FPDFPage_GetAnnot(page, index), pdfium_c.FS_QUADPOINTSF()
        if pdfium_c.FPDFAnnot_GetSubtype(annotation) == pdfium_c.FPDF_ANNOT_STRIKEOUT:
            for line in range(pdfium_c.FPDFAnnot_CountAttachmentPoints(annotation)):
                pdfium_c.FPDFAnnot_GetAttachmentPoints(annotation, line, corners)
                yield _Stroke((corners.y1 + corners.y3) / 2, corners.x1, corners.x2)
        pdfium_c.FPDFPage_CloseAnnot(annotation)


def _is_struck(word: _Word, strokes: list[_Stroke]) -> bool:
    """Tells whether a stroke runs through most of a word, above where an underline would."""
    left, bottom, right, top = word.box
    start, end = (bisect_left(strokes, (bottom + share * (top - bottom),)) for share in (0.33, 0.62))
    return word.is_upright and any(
        min(right, stroke.right) - max(left, stroke.left) > 0.6 * (right - left)
        for stroke in strokes[start : min(end, start + _MOST_STROKES_ON_A_LINE)]
    )
