"""The text of a note's attachments."""

import base64
from collections.abc import Iterable
from contextlib import suppress

from noterep.ingest.formats.fhir.elements import Flat, Resource
from noterep.ingest.markup import UnreadableDocument, document_signed, document_text
from noterep.ingest.markup.decoding import (
    UNKNOWN,
    from_base64,
    from_data_url,
    starts_with_tag,
    type_and_charset,
)

NO_TEXT = "no text"

_PLAINEST_FIRST = ("text/plain", "text/html", "html", "rtf", "xml", "pdf")


def in_order(attachments: Iterable[Resource]) -> list[Resource]:
    """Sorts the renditions of one note, with the plainest first."""

    def rank(attachment: Resource) -> list[bool]:
        kind = type_and_charset(attachment.get("contentType"))[0]
        return [word not in kind for word in _PLAINEST_FIRST]

    return sorted(attachments, key=rank)


def with_binary(attachment: Resource, binary: Resource) -> Resource:
    """Puts a Binary's data into the attachment that links to it. Either may state the type and the charset."""
    (kind, charset), (own_kind, own_charset) = (
        type_and_charset(item.get("contentType")) for item in (binary, attachment)
    )
    kind, charset = own_kind if kind == UNKNOWN else kind, charset or own_charset
    form = f"{kind}; charset={charset}" if charset else kind
    return attachment | {"contentType": form, "data": binary.get("data")}


def is_media(content_type: str | None) -> bool:
    return type_and_charset(content_type)[0].startswith(("image/", "audio/", "video/"))


def first_text(attachments: Iterable[Resource]) -> tuple[Resource, Flat]:
    """Finds the first attachment that has text, and gives it with that, or else with the reason why none has."""
    failed: list[tuple[Resource, Flat]] = []
    for attachment in attachments:
        if "text" in (content := _content(attachment)):
            return attachment, content
        failed.append((attachment, content))
    return min(failed, key=lambda failure: "fault" not in failure[1]) if failed else ({}, {"skip": NO_TEXT})


def with_data_of_url(attachment: Resource) -> Resource:
    """Puts what a `data:` URL holds into its attachment. One that is damaged stays in its place, to be rejected."""
    url = attachment.get("url") or ""
    if attachment.get("data") or not url.startswith("data:"):
        return attachment
    try:
        form, data = from_data_url(url)
    except UnreadableDocument:
        return attachment | {"url": None, "data": url}
    return with_binary(attachment, {"contentType": form, "data": base64.b64encode(data).decode()}) | {
        "url": None
    }


def sealed(attachment: Resource) -> str | None:
    """Gives the time at which an attachment was signed, if it is a C-CDA. Any rendition may tell it of the note."""
    written = attachment.get("data") or ""
    with suppress(UnreadableDocument):
        if starts_with_tag(from_base64("".join(written[:128].split())[:64])):  # and so is no scan to decode
            return document_signed(from_base64(written), type_and_charset(attachment.get("contentType"))[1])
    return None


def _content(attachment: Resource) -> Flat:
    kind, charset = type_and_charset(attachment.get("contentType"))
    try:
        data = from_base64(attachment["data"] or "")
    except UnreadableDocument:
        return {"fault": "its attachment is not base64", "data": attachment["data"]}
    try:
        text = None if is_media(kind) else document_text(data, kind, charset)
    except UnreadableDocument as error:
        return {"fault": str(error), "data": attachment["data"]}
    if text is None:
        return {"skip": "not text, such as an image"}
    if not text.strip():
        return {"skip": "a scan without text" if "pdf" in kind else NO_TEXT}
    return {"text": text}
