"""From a document's bytes to its characters."""

import base64
import codecs
import re
from contextlib import suppress

from noterep.ingest.markup.limits import UnreadableDocument

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARED = re.compile(rb"""(?i)<(?:\?xml|meta)\b[^<>]*?(?:encoding|charset)\s*=\s*["']?([\w.:-]+)""")
_NOT_TEXT = "its attachment is not text in its charset"


def plain_characters(data: bytes, charset: str | None) -> str:
    """Decodes text by its stated charset, else by its byte order mark, else as UTF-8."""
    try:
        # Encoding it again refuses the halves of characters that some codecs let through.
        return data.decode(charset or _marked(data) or "utf-8").encode().decode()
    except (ValueError, LookupError):
        raise UnreadableDocument(_NOT_TEXT) from None


def markup_characters(data: bytes, charset: str | None) -> str:
    """Decodes HTML or XML by its byte order mark, else by its stated charset, else by what it declares."""
    if stated := _marked(data) or charset:
        return plain_characters(data, _as_browsers_read(stated))
    # Systems recode a document and leave its declaration, and other text is hardly ever valid UTF-8.
    with suppress(UnicodeDecodeError):
        return data.decode()
    declared = _DECLARED.search(data[:4096])
    return plain_characters(data, _as_browsers_read(declared[1].decode()) if declared else "cp1252")


def from_base64(written: str) -> bytes:
    letters = "".join(written.split())
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise UnreadableDocument("its document is not valid base64") from None


def _marked(data: bytes) -> str | None:
    return next((charset for mark, charset in _MARKS.items() if data.startswith(mark)), None)


def _as_browsers_read(charset: str) -> str:
    return (
        "cp1252" if charset.lower() in ("iso-8859-1", "latin1", "latin-1", "us-ascii", "ascii") else charset
    )
