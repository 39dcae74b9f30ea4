"""What the resources that hold notes say, as flat rows."""

from collections.abc import Iterator

from noterep.ingest.formats.fhir import attachments, signing
from noterep.ingest.formats.fhir.elements import (
    DELETED,
    IN_ERROR,
    Flat,
    Resource,
    at,
    contained,
    deletions,
    keyword,
    referred_to,
    subject,
)
from noterep.ingest.iso_times import first_of, last_of, latest_reading
from noterep.ingest.markup.html import html_text

NOTE_TYPES = ("DocumentReference", "DiagnosticReport", "Composition")
FIELDS = (
    "note_type text data conclusion links start end date created signed sealed amended void replaces signs"
)

_VOID = {"entered-in-error": IN_ERROR, "cancelled": "cancelled"}


def document_reference(resource: Resource) -> Iterator[Flat]:
    content = _content(resource, [item["attachment"] for item in resource.get("content") or ()])
    period = at(resource, "context", "period")
    times = {"start": at(period, "start"), "end": at(period, "end"), "date": resource.get("date")}
    yield _note(resource, "type", [resource.get("status"), resource.get("docStatus")], times, content)


def diagnostic_report(resource: Resource) -> Iterator[Flat]:
    content = _content(resource, resource.get("presentedForm") or [])
    if content.get("skip") and resource.get("conclusion"):
        # Where there are links, it is taken only if they give no text.
        content |= {"skip": None, "conclusion" if content["links"] else "text": resource["conclusion"]}
    times = {
        "start": resource.get("effectiveDateTime") or at(resource, "effectivePeriod", "start"),
        "end": at(resource, "effectivePeriod", "end"),
        "date": resource.get("issued"),
    }
    yield _note(resource, "code", [resource.get("status")], times, content)


def composition(resource: Resource) -> Iterator[Flat]:
    text = "\n\n".join(_sections(resource)) or html_text(at(resource, "text", "div") or "")
    events = resource.get("event") or ()
    times = {
        "start": first_of(at(event, "period", "start") for event in events),
        "end": last_of(at(event, "period", "end") for event in events),
        "date": resource.get("date"),
    }
    content: Flat = {"text": text} if text else {"skip": attachments.NO_TEXT}
    yield _note(resource, "type", [resource.get("status")], times, content)


def deleted_notes(bundle: Resource) -> Iterator[Flat]:
    for row in deletions(bundle):
        if row["type"] in NOTE_TYPES:
            yield row | {"id": _note_id(row["type"], row["id"]), "void": DELETED}


def binary(resource: Resource) -> Iterator[Flat]:
    form = resource.get("contentType")
    data = "" if attachments.is_media(form) else resource.get("data") or ""
    yield {"form": form, "data": data, "sealed": attachments.sealed(resource)}


def provenance(resource: Resource) -> Iterator[Flat]:
    """Gives a row for each note that a Provenance says was signed."""
    if time := signing.signed_in_provenance(resource):
        for target in resource.get("target") or ():
            kind, name = referred_to(target.get("reference"), "DocumentReference")
            if kind in NOTE_TYPES:
                yield {"id": _note_id(kind, name), "signed": latest_reading(time)}


def references(resource: Resource) -> Iterator[Flat]:
    """Gives the ids of what a note links to, signs and replaces, without decoding its text."""
    forms = [
        *(item["attachment"] for item in resource.get("content") or ()),
        *(resource.get("presentedForm") or ()),
    ]
    targets = (referred_to(attachment.get("url"), "Binary") for attachment in forms)
    yield {
        "id": _note_id(resource["resourceType"], resource.get("id")),
        "link": " ".join(str(name) for kind, name in targets if kind == "Binary"),
        "signs": _related(resource, "signs"),
        "replaces": "" if _void(resource) else _related(resource, "replaces"),
    }


def _void(resource: Resource) -> str | None:
    statuses = [keyword(resource.get(name)) for name in ("status", "docStatus")]
    return next((reason for status, reason in _VOID.items() if status in statuses), None)


def _related(resource: Resource, code: str) -> str:
    targets = [
        referred_to(
            at(link.get("target") or link.get("targetReference"), "reference"), resource["resourceType"]
        )
        for link in resource.get("relatesTo") or ()
        if keyword(link.get("code")) == code
    ]
    return " ".join(filter(None, (_note_id(*target) for target in targets)))


def _note_id(kind: str | None, name: str | None) -> str | None:
    """Makes a resource's `note_id`.

    Ids are unique only within a type, so all but a DocumentReference's get their type in front.
    """
    return name and (name if kind == "DocumentReference" else f"{kind}/{name}")


def _note(resource: Resource, named_by: str, statuses: list[str | None], times: Flat, content: Flat) -> Flat:
    kind, statuses = resource["resourceType"], [*map(keyword, statuses)]

    return {
        "id": _note_id(kind, resource.get("id")),
        "note_type": at(resource, named_by, "text") or at(resource, named_by, "coding", 0, "display"),
        "void": _void(resource),
        "amended": "yes" if {"amended", "corrected", "appended"} & set(statuses) else None,
        "replaces": _related(resource, "replaces"),
        "signs": _related(resource, "signs"),
        **{
            name: latest_reading(time)
            for name, time in (times | {"signed": signing.signed(resource)}).items()
        },
        **content,
        **subject(resource),
    }


def _content(resource: Resource, renditions: list[Resource]) -> Flat:
    """Gives the text that a resource itself holds, and a line in `links` for each Binary: its id and its type."""
    renditions, inline, links = attachments.in_order(map(attachments.with_data_of_url, renditions)), [], []
    for attachment in renditions:
        kind, name = referred_to(attachment.get("url"), "Binary")
        if attachment.get("data"):
            inline.append(attachment)
        elif inner := contained(resource, attachment.get("url")):
            inline.append(attachments.with_binary(attachment, {"data": None} | inner))
        if kind == "Binary":
            links.append(" ".join(f"{name} {attachment.get('contentType') or ''}".split()))
    chosen, content = attachments.first_text(inline)
    if not inline and any(attachment.get("url") for attachment in renditions):
        content = {"skip": "only a URL"}
    created = at(chosen if "text" in content else at(renditions, 0), "creation")
    content |= {"sealed": last_of(map(attachments.sealed, inline))}
    return content | {"links": "\n".join(links) or None, "created": latest_reading(created)}


def _sections(parent: Resource) -> Iterator[str]:
    """Gives the text of each section of a Composition, with its subsections.

    A title heads its text, as in a note, so that a section such as Family history is known for one.
    """
    for section in parent.get("section") or ():
        body = "\n\n".join(filter(None, [html_text(at(section, "text", "div") or ""), *_sections(section)]))
        if body:
            yield f"{section['title'].rstrip(': ')}:\n{body}" if section.get("title") else body
