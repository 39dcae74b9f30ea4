"""The text of a note's attachments."""

import base64
from collections.abc import Iterable
from email.message import Message
from functools import lru_cache

from noterep.ingest.formats.fhir.elements import Flat, Resource
from noterep.ingest.formats.fhir.signing import signed_in_cda
from noterep.ingest.markup import UnreadableDocument, document_text

NO_TEXT = "no text"

_PLAINEST_FIRST = ("text/plain", "text/html", "html", "rtf", "xml", "pdf")
_UNKNOWN = "application/octet-stream"


def in_order(attachments: Iterable[Resource]) -> list[Resource]:
    """Sorts the renditions of one note, with the plainest first."""

    def rank(attachment: Resource) -> list[bool]:
        kind = _form(attachment.get("contentType"))[0]
        return [word not in kind for word in _PLAINEST_FIRST]

    return sorted(attachments, key=rank)


def with_binary(attachment: Resource, binary: Resource) -> Resource:
    """Puts a Binary's data into the attachment that links to it. Either may state the type and the charset."""
    (kind, charset), (own_kind, own_charset) = (
        _form(item.get("contentType")) for item in (binary, attachment)
    )
    kind, charset = own_kind if kind == _UNKNOWN else kind, charset or own_charset
    form = f"{kind}; charset={charset}" if charset else kind
    return attachment | {"contentType": form, "data": binary.get("data")}


def is_media(content_type: str | None) -> bool:
    return _form(content_type)[0].startswith(("image/", "audio/", "video/"))


def first_text(attachments: Iterable[Resource]) -> tuple[Resource, Flat]:
    """Finds the first attachment that has text, and gives it with that, or else with the reason why none has."""
    failed: list[tuple[Resource, Flat]] = []
    for attachment in attachments:
        if "text" in (content := _content(attachment)):
            return attachment, content
        failed.append((attachment, content))
    return min(failed, key=lambda failure: "fault" not in failure[1]) if failed else ({}, {"skip": NO_TEXT})


def _content(attachment: Resource) -> Flat:
    kind, charset = _form(attachment.get("contentType"))
    try:
        data = base64.b64decode("".join((attachment["data"] or "").split()), validate=True)
    except ValueError:
        return {"fault": "its attachment is not base64", "data": attachment["data"]}
    try:
        text = None if is_media(kind) else document_text(data, kind, charset)
    except UnreadableDocument as error:
        return {"fault": str(error), "data": attachment["data"]}
    if text is None:
        return {"skip": "not text, such as an image"}
    if not text.strip():
        return {"skip": "a scan without text" if "pdf" in kind else NO_TEXT}
    return {"text": text, "sealed": signed_in_cda(data)}


@lru_cache(256)
def _form(content_type: str | None) -> tuple[str, str | None]:
    header = Message()
    header["content-type"] = content_type or _UNKNOWN
    return header.get_content_type(), header.get_content_charset()
