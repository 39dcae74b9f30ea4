"""From a document's bytes to its characters."""

import base64
import codecs
import re
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from noterep.ingest.markup.limits import UnreadableDocument

UNKNOWN = "application/octet-stream"

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARED = re.compile(rb"""(?i)<(?:\?xml|meta)\b[^<>]*?(?:encoding|charset)\s*=\s*["']?([\w.:-]+)""")
_MOST_MESS = 1.0  # notes are full of signs and figures, which the usual 0.2 takes for a wrong charset
_NOT_TEXT = "its attachment is not text in its charset"


def plain_characters(data: bytes, charset: str | None) -> str:
    """Decodes text by its stated charset, else by its byte order mark, else as UTF-8 or Windows-1252."""
    if not (charset or _marked(data)):
        with suppress(UnicodeDecodeError):
            return data.decode()
        from charset_normalizer import from_bytes

        # Among all charsets, it would take a degree sign in a short note for a letter of another alphabet.
        if (found := from_bytes(data, cp_isolation=["cp1252"], threshold=_MOST_MESS).best()) is None:
            raise UnreadableDocument(_NOT_TEXT)
        return str(found)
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


def from_data_url(url: str) -> tuple[str, bytes]:
    """Gives the content type and the bytes that a `data:` URL holds."""
    header, _, written = url.removeprefix("data:").partition(",")
    data = unquote_to_bytes(written)
    if header.endswith(";base64"):
        return header.removesuffix(";base64"), from_base64(data.decode("latin-1"))
    return header, data


@lru_cache(256)
def type_and_charset(content_type: str | None) -> tuple[str, str | None]:
    header = Message()
    header["content-type"] = content_type or UNKNOWN
    return header.get_content_type(), header.get_content_charset()


def starts_with_tag(data: bytes) -> bool:
    return data[:1024].lstrip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe").startswith(b"<")  # in UTF-8 or UTF-16


def _marked(data: bytes) -> str | None:
    return next((charset for mark, charset in _MARKS.items() if data.startswith(mark)), None)


def _as_browsers_read(charset: str) -> str:
    return (
        "cp1252" if charset.lower() in ("iso-8859-1", "latin1", "latin-1", "us-ascii", "ascii") else charset
    )
