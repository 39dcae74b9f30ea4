"""The one step that turns a document into the text that its reader would see."""

import pyarrow as pa

from noterep.ingest.checking import Checker
from noterep.ingest.markup.html import html_text


class UnreadableDocument(Exception):
    """A document that is damaged. The message is a reason for the quarantine, and quotes nothing."""


def document_text(data: bytes, content_type: str, charset: str | None = None) -> str | None:
    """Gives the text of an attachment, or None if it is of a type that has none, such as an image."""
    if content_type not in ("text/plain", "text/html", "application/xhtml+xml"):
        return None
    try:
        text = data.decode(charset or "utf-8")
    except (ValueError, LookupError):
        raise UnreadableDocument("its attachment is not text in its charset") from None
    return text if content_type == "text/plain" else html_text(text)


def column_text(checker: Checker, written: pa.Array) -> pa.Array:
    """Gives the text of each note in a column."""
    return written
