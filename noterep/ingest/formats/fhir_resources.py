"""What each type of FHIR R4 resource says, as flat rows. `skip` and `fault` give a reason not to take one."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from email.message import Message

from noterep.ingest.formats.fhir_files import (
    Flat,
    Resource,
    at,
    deletions,
    first_of,
    is_partial,
    keyword,
    last_of,
    latest_reading,
    referred_to,
    subject,
)
from noterep.ingest.markup.html import html_text

NOTE_TYPES = ("DocumentReference", "DiagnosticReport", "Composition")
NOTE_FIELDS = (
    "patient_id",
    "note_type",
    "text",
    "start",
    "end",
    "date",
    "signed",
    "amended",
    "void",
    "replaces",
)
EVENT_FIELDS = ("patient_id", "kind", "start", "end", "part_of", "code_system", "code", "undated")

OBSERVATION_STAYS = ("obsenc", "ss")

_IN_ERROR = "entered-in-error"
_VOID = {_IN_ERROR: "entered in error", "cancelled": "cancelled"}
_RENDITIONS = ("text/plain", "text/html", "application/xhtml+xml")
_ICD = {
    "http://hl7.org/fhir/sid/icd-10-cm": "icd10cm",
    "urn:oid:2.16.840.1.113883.6.90": "icd10cm",
    "http://hl7.org/fhir/sid/icd-9-cm": "icd9cm",
    "urn:oid:2.16.840.1.113883.6.103": "icd9cm",
}


def note_id(kind: str | None, name: str | None) -> str | None:
    """Makes a resource's `note_id`.

    Ids are unique only within a type, so all but a DocumentReference's get their type in front.
    """
    return name and (name if kind == "DocumentReference" else f"{kind}/{name}")


def document_reference(resource: Resource) -> Iterator[Flat]:
    attachment, content = _rendition([item["attachment"] for item in resource.get("content") or ()])
    period = at(resource, "context", "period")
    times = {"start": at(period, "start"), "end": at(period, "end"), "date": resource.get("date")}
    statuses = [resource.get("status"), resource.get("docStatus")]
    yield _note(resource, "type", statuses, times | {"signed": attachment.get("creation")}, content)


def diagnostic_report(resource: Resource) -> Iterator[Flat]:
    _, content = _rendition(resource.get("presentedForm") or [])
    if content.get("skip") and resource.get("conclusion"):
        content = {"text": resource["conclusion"]}
    times = {
        "start": resource.get("effectiveDateTime") or at(resource, "effectivePeriod", "start"),
        "end": at(resource, "effectivePeriod", "end"),
        "date": resource.get("issued"),
    }
    yield _note(resource, "code", [resource.get("status")], times, content)


def composition(resource: Resource) -> Iterator[Flat]:
    text = "\n\n".join(_sections(resource)) or html_text(at(resource, "text", "div") or "")
    events, attesters = resource.get("event") or (), resource.get("attester") or ()
    times = {
        "start": first_of(at(event, "period", "start") for event in events),
        "end": last_of(at(event, "period", "end") for event in events),
        "signed": last_of(attester.get("time") for attester in attesters),
        "date": resource.get("date"),
    }
    content: Flat = {"text": text} if text else {"skip": "no text"}
    yield _note(resource, "type", [resource.get("status")], times, content)


def deleted_notes(bundle: Resource) -> Iterator[Flat]:
    for kind, name in deletions(bundle):
        if kind in NOTE_TYPES:
            yield {"type": kind, "id": note_id(kind, name), "void": "deleted"}


def _note(resource: Resource, named_by: str, statuses: list[str | None], times: Flat, content: Flat) -> Flat:
    kind, statuses = resource["resourceType"], [*map(keyword, statuses)]
    replaced = [
        referred_to(at(link.get("target") or link.get("targetReference"), "reference"), kind)
        for link in resource.get("relatesTo") or ()
        if keyword(link.get("code")) == "replaces"
    ]
    return {
        "id": note_id(kind, resource.get("id")),
        "note_type": at(resource, named_by, "text") or at(resource, named_by, "coding", 0, "display"),
        "void": next((reason for status, reason in _VOID.items() if status in statuses), None),
        "amended": "yes" if {"amended", "corrected", "appended"} & set(statuses) else None,
        "replaces": " ".join(filter(None, (note_id(*target) for target in replaced))),
        **{name: latest_reading(time) for name, time in times.items()},
        **content,
        **subject(resource),
    }


def _rendition(attachments: list[Resource]) -> tuple[Resource, Flat]:
    """Picks the plainest of the attachments, and gives it with its text or the reason why there is none."""
    inline = [(_content_type(attachment), attachment) for attachment in attachments if attachment.get("data")]
    readable = [
        (form, item) for kind in _RENDITIONS for form, item in inline if form.get_content_type() == kind
    ]
    if not readable:
        is_link = any(attachment.get("url") for attachment in attachments)
        lacking = "only a URL" if is_link else "no text"
        return {}, {"skip": "not text, such as PDF or RTF" if inline else lacking}
    form, attachment = readable[0]
    try:
        data = base64.b64decode("".join(attachment["data"].split()), validate=True)
        text = data.decode(form.get_content_charset() or "utf-8")
    except (ValueError, LookupError):
        return attachment, {
            "fault": "its attachment is not base64 of text in its charset",
            "text": attachment["data"],
        }
    text = text if form.get_content_type() == "text/plain" else html_text(text)
    return attachment, {"text": text} if text.strip() else {"skip": "no text"}


def _content_type(attachment: Resource) -> Message:
    header = Message()
    header["content-type"] = attachment.get("contentType") or "application/octet-stream"
    return header


def _sections(parent: Resource) -> Iterator[str]:
    """Gives the text of each section of a Composition, with its subsections.

    A title heads its text, as in a note, so that a section such as Family history is known for one.
    """
    for section in parent.get("section") or ():
        body = "\n\n".join(filter(None, [html_text(at(section, "text", "div") or ""), *_sections(section)]))
        if body:
            yield f"{section['title'].rstrip(': ')}:\n{body}" if section.get("title") else body


def condition(resource: Resource) -> Iterator[Flat]:
    statuses = {keyword(coding.get("code")) for coding in at(resource, "verificationStatus", "coding") or ()}
    codings = [coding for coding in at(resource, "code", "coding") or () if coding.get("code")]
    # ICD-10 before ICD-9 before any other, whatever their order. Several of one system are several diagnoses.
    systems = [_ICD.get(coding.get("system"), coding.get("system") or "unknown") for coding in codings]
    best = min(
        systems, key=lambda system: (system != "icd10cm", system != "icd9cm", system), default="unknown"
    )
    codes = [coding["code"] for coding, system in zip(codings, systems, strict=True) if system == best]
    row = {"kind": "diagnosis", "start": latest_reading(resource.get("recordedDate")), "code_system": best}
    if statuses & {"refuted", _IN_ERROR}:
        row["skip"] = "refuted" if "refuted" in statuses else "entered in error"
    elif not row["start"]:
        row["fault"] = "missing recordedDate"  # the onset is backdated, so it cannot stand in
    for code in codes or [at(resource, "code", "text")]:
        yield row | {"code": code} | subject(resource)


def encounter(resource: Resource, classes: Mapping[str, Sequence[str]]) -> Iterator[Flat]:
    """Gives a row for each kind of event that an Encounter is, such as an admission or an ER visit.

    `classes` gives the class codes of each kind of event, as `keyword` spells them.
    """
    if (status := keyword(resource.get("status"))) in ("planned", "cancelled", _IN_ERROR):
        yield {"skip": status.replace("-", " ")} | subject(resource)
        return
    history = [
        (keyword(at(item, "class", "code")), item.get("period"))
        for item in resource.get("classHistory") or ()
    ]
    own, began = keyword(at(resource, "class", "code")), at(resource, "period", "start")
    starts = {}
    for kind, codes in classes.items():
        if periods := [period for code, period in history if code in codes]:
            starts[kind] = first_of(at(period, "start") for period in periods) or began
        elif own in codes:  # it has been of this class since its history ended
            starts[kind] = last_of([began, *(at(period, "end") for _, period in history)])
    if not starts:
        reason = "an observation stay" if own in OBSERVATION_STAYS else "another class"
        yield {"skip": reason} | subject(resource)
    for kind, start in starts.items():
        yield {
            "kind": kind,
            "start": latest_reading(start),
            "end": latest_reading(at(resource, "period", "end")),
            "part_of": referred_to(at(resource, "partOf", "reference"), "Encounter")[1],
        } | subject(resource)


def patient(resource: Resource) -> Iterator[Flat]:
    """Gives the row of a Patient's death, which is skipped if they are alive.

    A death in some month could be before or after any time in it, so it has no date.
    """
    died = resource.get("deceasedDateTime")
    row = {"patient_id": resource.get("id"), "kind": "death", "undated": "yes"}
    if died or resource.get("deceasedBoolean") in (True, "true"):
        yield row | {"start": None if is_partial(died) else died}
    else:
        yield row | {"skip": "alive"}


def merges(resource: Resource) -> Iterator[Flat]:
    for link in resource.get("link") or ():
        kind, other = referred_to(at(link, "other", "reference"), "Patient")
        if kind == "Patient" and link.get("type") in ("replaced-by", "replaces"):
            ids = (resource.get("id"), other)
            yield dict(zip(("old", "new"), ids if link["type"] == "replaced-by" else ids[::-1], strict=True))


def deleted_events(bundle: Resource) -> Iterator[Flat]:
    return (
        {"type": kind, "id": name} for kind, name in deletions(bundle) if kind in ("Condition", "Encounter")
    )
