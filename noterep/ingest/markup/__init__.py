"""The one step that turns a document into the text that its reader would see."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.ingest.checking import Checker
from noterep.ingest.markup import signs
from noterep.ingest.markup.decoding import (
    UNKNOWN,
    from_base64,
    from_data_url,
    markup_characters,
    plain_characters,
    starts_with_tag,
    type_and_charset,
)
from noterep.ingest.markup.fragments import untyped_text
from noterep.ingest.markup.html import html_text
from noterep.ingest.markup.limits import DAMAGED_PDF, UnreadableDocument, refuse_if_too_large
from noterep.ingest.markup.rtf import rtf_text
from noterep.ingest.outcomes import Outcome
from noterep.ingest.values import is_blank

__all__ = [
    "NO_TEXT",
    "UnreadableDocument",
    "column_signed",
    "column_text",
    "document_signed",
    "document_text",
    "html_text",
    "skip_textless",
]

NO_TEXT = "a scan, or a document without text"

_HTML_TYPES = ("text/html", "application/html", "application/xhtml+xml", "application/xhtml")
_RTF_TYPES = ("text/rtf", "application/rtf", "application/x-rtf")
_PDF_TYPES = ("application/pdf", "application/x-pdf")
_UNTYPED = ("", UNKNOWN, "binary/octet-stream")
# Control characters that text in a charset of single bytes or in UTF-8 never has.
_BINARY = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
_PDF_START = re.compile(rb"[^%<{]{0,1000}?(?<![ -~])%PDF-\d")  # viewers allow some bytes before it
_RTF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")


def document_text(data: bytes, content_type: str, charset: str | None = None) -> str | None:
    """Gives the text of an attachment, or None if it is of a type that has none, such as an image.

    A scan gives an empty text. What a document says that it is holds over its content type.
    """
    return _document_text(data, content_type, charset, may_be_cda=True)


def column_text(checker: Checker, written: pa.Array) -> pa.Array:
    """Gives the text of each note in a column, and rejects the damaged documents. Plain notes stay as they are."""
    # Three patterns, since Arrow then leaps from one `<` or `&` to the next.
    patterns = (f"{signs.OPENING}|{signs.ENCODED_TAG}", signs.TAG, signs.ENTITY)
    is_markup = mask(reduce(pc.or_, (pc.match_substring_regex(written, each) for each in patterns)))
    if not is_markup.any():
        return written
    texts, faults = _texts_and_faults(
        written.filter(is_markup)
    )  # threads are slower, since most of it holds the GIL
    reasons = pc.replace_with_mask(pa.nulls(len(written), pa.string()), is_markup, faults)
    for reason in pc.unique(faults).drop_null().to_pylist():
        # A row that retracts a note needs no text.
        checker.reject(mask(pc.and_not(pc.equal(reasons, reason), checker.flag("deleted"))), reason)
    return pc.replace_with_mask(written, is_markup, texts)


def document_signed(data: bytes, charset: str | None = None) -> str | None:
    """Gives the time of a C-CDA's last signature, and None for any other document."""
    if starts_with_tag(data):
        with suppress(UnreadableDocument):
            return _signed(markup_characters(data, charset))
    return None


def column_signed(checker: Checker, written: pa.Array) -> pa.Array:
    """Gives the time at which each C-CDA in a column was signed, and rejects those that state an unreadable one."""
    patterns = ("ClinicalDocument", f"{signs.OPENING}|{signs.ENCODED_TAG}")
    may_be = mask(pc.or_(*(pc.match_substring_regex(written, each) for each in patterns)))
    found = pa.array(map(_note_signed, written.filter(may_be).to_pylist()), pa.string())
    stated = pc.replace_with_mask(pa.nulls(len(written), pa.string()), may_be, found)
    times = checker.times.read(stated, "signed", late=True)
    checker.reject(mask(pc.and_(stated.is_valid(), times.is_null())), "unreadable signed")
    return times


def skip_textless(checker: Checker, notes: pa.Table) -> pa.Table:
    """Counts the good rows whose document had no text, and gives the others."""
    is_textless = mask(pc.and_not(is_blank(notes["text"]), notes["deleted"]))
    if not is_textless.any():
        return notes
    weights = notes["rows"].to_numpy() if "rows" in notes.column_names else np.ones(len(notes), np.int64)
    count = weights[is_textless].sum()
    checker.counts.append(pa.table({"outcome": [Outcome.SKIPPED], "reason": [NO_TEXT], "rows": [count]}))
    return notes.filter(~is_textless)


def _texts_and_faults(notes: pa.Array) -> tuple[pa.Array, pa.Array]:
    texts, faults = [""] * len(notes), list[str | None]([None] * len(notes))
    for row, note in enumerate(notes.to_pylist()):
        try:
            texts[row] = _note_text(note, may_be_cda=True)
        except UnreadableDocument as fault:
            faults[row] = str(fault)
    return pa.array(texts, notes.type), pa.array(faults, pa.string())


def _document_text(data: bytes, content_type: str, charset: str | None, *, may_be_cda: bool) -> str | None:
    kind = content_type.partition(";")[0].strip().lower()
    if _PDF_START.match(data):
        from noterep.ingest.markup.pdf import pdf_text

        refuse_if_too_large(data)
        return pdf_text(data)
    if _RTF_START.match(data):
        refuse_if_too_large(data)
        return rtf_text(_rtf_characters(data))
    is_plain = kind.startswith("text/") and not kind.endswith("xml") and kind not in _HTML_TYPES + _RTF_TYPES
    is_plain |= kind in _UNTYPED and (
        data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or not _BINARY.search(data)
    )
    if is_plain and not starts_with_tag(data):
        return _note_text(plain_characters(data, charset), may_be_cda=may_be_cda)
    is_text = is_plain or kind in _HTML_TYPES + _RTF_TYPES
    if is_text or (starts_with_tag(data) and not kind.startswith("image/svg")):
        refuse_if_too_large(data)
        text = markup_characters(data, charset)
        if kind in _HTML_TYPES and not signs.opening(text) and not _is_cda(text):
            return html_text(text)
        if is_text or _is_cda(text) or _is_page(text):
            return _note_text(text, may_be_cda=may_be_cda)
    if kind in _PDF_TYPES and data.strip():
        raise UnreadableDocument(DAMAGED_PDF)
    return "" if kind in _PDF_TYPES else None


def _note_text(note: str, *, may_be_cda: bool) -> str:
    """Reads a note that has no content type, by the signs in it."""
    if signs.opening(note):
        refuse_if_too_large(note)
        note = note.lstrip(signs.SPACE)
        if note.startswith(signs.RTF):
            return rtf_text(note)
        if note.startswith("data:"):
            content_type, data = from_data_url(note)
            return _document_text(data, *type_and_charset(content_type), may_be_cda=may_be_cda) or ""
        data = note.encode() if note.startswith(signs.PDF) else from_base64(note)
        return _document_text(data, "application/pdf", None, may_be_cda=False) or ""
    if markup := _decoded_markup(note):
        return _note_text(markup, may_be_cda=may_be_cda)
    if _is_cda(note):
        from noterep.ingest.markup.cda import cda_text

        if not may_be_cda:
            raise UnreadableDocument("its C-CDA holds another")
        return cda_text(note, lambda *body: _document_text(*body, may_be_cda=False))
    return untyped_text(note) if signs.find_html(note) or signs.find_entity(note) else note


def _note_signed(note: str) -> str | None:
    with suppress(UnreadableDocument):
        if (bare := note.lstrip(signs.SPACE)).startswith("data:"):
            content_type, data = from_data_url(bare)
            return document_signed(data, type_and_charset(content_type)[1])
        return _signed(_decoded_markup(note) or note)
    return None


def _signed(text: str) -> str | None:
    if not _is_cda(text):
        return None
    from noterep.ingest.markup.cda import signing_time

    return signing_time(text)


def _decoded_markup(note: str) -> str | None:
    """Gives the HTML or the C-CDA that a note is in base64, or None if it only looks so."""
    if signs.encoded_tag(note):
        with suppress(UnreadableDocument):
            text = markup_characters(from_base64(note.strip(signs.SPACE)), None)
            return text if signs.find_html(text) or _is_cda(text) else None
    return None


def _is_cda(text: str) -> bool:
    return "ClinicalDocument" in text and bool(signs.find_cda(text)) and _root_of(text) not in (None, "html")


def _is_page(text: str) -> bool:
    return _root_of(text) in ("html", "head", "body", "div", "p", "table")


def _root_of(text: str) -> str | None:
    """Gives the name of the tag that a document opens with, past any declarations and comments."""
    found = signs.first_tag(text)
    return found[1].lower() if found else None


def _rtf_characters(data: bytes) -> str:
    """Decodes RTF that a system has saved as UTF-8, and otherwise leaves its bytes to its own code pages."""
    if b"\\bin" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    return data.removeprefix(b"\xef\xbb\xbf").decode("ascii", "surrogateescape")
