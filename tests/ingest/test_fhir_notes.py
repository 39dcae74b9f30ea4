"""When FHIR's notes were signed, where their text is, and which copy holds."""

import base64

import pytest

from noterep.ingest.formats.fhir import attachments
from tests.ingest.exports import at, attachment, cells, deleting, document, resource, sample, write
from tests.ingest.test_fhir import read

EPIC = "http://open.epic.com/FHIR/StructureDefinition/extension/clinical-note-authentication-instant"
US_CORE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-authentication-time"
R5 = "http://hl7.org/fhir/5.0/StructureDefinition/extension-DocumentReference.attester"
SIGNER = {"agent": [{"type": {"coding": [{"code": "attester"}]}}]}


def extension(url, day, value="valueDateTime"):
    return {"extension": [{"url": url, value: at(day)}]}


def updated(day):
    return {"meta": {"lastUpdated": at(day)}}


def provenance(**fields):
    return {
        "resourceType": "Provenance",
        "id": "v",
        "target": [{"reference": "DocumentReference/1"}],
        **fields,
    }


def binary(name, text, content_type="text/plain", charset="utf-8", **fields):
    return {"resourceType": "Binary", "id": name, **attachment(text, content_type, charset), **fields}


def link(url, content_type="text/plain"):
    return {"contentType": content_type, "url": url}


@pytest.mark.parametrize(
    ("fields", "day"),
    [
        ({"authenticator": extension(EPIC, 6)}, 6),
        ({"authenticator": extension("http://ehr.example/when", 6, "valueInstant")}, 6),
        (extension(US_CORE, 6), 6),
        ({"extension": [{"url": R5, **extension("time", day)} for day in (6, 4)]}, 6),
        (extension(f"{R5}.time", 6), 6),
        ({"attester": [{"time": at(6)}]}, 6),
        ({"context": extension("http://ehr.example/cosignedDate", 6)}, 6),
        ({"contained": [provenance(signature=[{"when": at(6)}])]}, 6),
        ({"authenticator": extension(EPIC, 6, "valueString")}, 6),
        ({"authenticator": {"extension": [{"url": EPIC, "valueString": "Dr X"}]}}, 2),
        (extension(US_CORE, 1), 2),
        (extension("http://ehr.example/assigned-review", 6), 2),
        ({"authenticator": extension("http://ehr.example/signature-expiry", 6)}, 2),
    ],
)
def test_a_note_waits_for_its_last_signature(tmp_path, fields, day):
    report = resource("DiagnosticReport", "1", issued=at(2), conclusion="clear", **fields)
    found = read(tmp_path, "notes", document("1", **fields), report)
    assert cells(found, "note_time", "available_time") == [("01-02 10:00", f"01-{day:02} 10:00")] * 2


@pytest.mark.parametrize(
    ("other", "day"),
    [
        (provenance(signature=[{"when": at(6)}], recorded=at(9)), 6),
        (provenance(recorded=at(6), **SIGNER), 6),
        *(
            (provenance(recorded=at(6), activity={"coding": [{"code": code}]}), 6)
            for code in ("attest", "verify")
        ),
        (provenance(recorded=at(6), agent=[{"role": [{"coding": [{"code": "LA"}]}]}]), 6),
        (provenance(recorded=at(6), agent=[{"type": {"coding": [{"code": "transmitter"}]}}]), 2),
        (
            document(
                "2", [], at(6), relatesTo=[{"code": "signs", "target": {"reference": "DocumentReference/1"}}]
            ),
            6,
        ),
    ],
)
def test_a_signature_may_be_another_resource(tmp_path, other, day):
    write(tmp_path, f"{other['resourceType']}.ndjson", [other])
    assert cells(read(tmp_path, "notes", document("1")), "available_time") == [f"01-{day:02} 10:00"]


CDA = (
    '<ClinicalDocument xmlns="urn:hl7-org:v3"><legalAuthenticator><!-- when the legalAuthenticator signed -->'
    '<time value="20240106050000-0500"/></legalAuthenticator><authenticator><time nullFlavor="UNK"/></authenticator>'
    '<!-- <authenticator><time value="20300101"/> --><participant><time value="20300101"/></participant><component>'
    "<structuredBody><component><section><text>fever</text></section></component></structuredBody></component>"
    "</ClinicalDocument>"
)


@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_a_signature_in_the_cda_header_of_any_rendition_counts(tmp_path, charset):
    inline, linked = attachment(CDA, "application/xml", charset), link("Binary/b", "application/xml")
    renditions = [
        [*plain, signed]
        for plain in ([], [attachment("a")], [link("Binary/a")])
        for signed in (inline, linked)
    ]
    notes = [document(str(number), each) for number, each in enumerate(renditions)]
    found = read(tmp_path, "notes", *notes, binary("a", "a"), binary("b", CDA, "application/xml", charset))
    assert cells(found, "available_time") == ["01-06 10:00"] * 6


def test_a_cda_in_a_column_waits_for_its_signature(tmp_path):
    texts = [
        CDA,
        base64.b64encode(CDA.encode()).decode(),
        "<p>fever</p>",
        CDA.replace("20240106", "20241306"),
    ]
    rows = [
        {"note_id": n, "patient_id": "p", "note_time": at(2), "text": text} for n, text in enumerate(texts)
    ]
    write(tmp_path, "notes.csv", rows)
    found = sample(tmp_path, "notes")
    assert cells(found, "note_id", "available_time") == [
        ("0", "01-06 10:00"),
        ("1", "01-06 10:00"),
        ("2", "01-02 10:00"),
    ]
    assert found.tally.reasons == {"unreadable signed": 1}


@pytest.mark.parametrize("time", ["later", "03/06/2024", "6-Mar-24"])
def test_a_note_that_was_signed_at_no_readable_time_is_quarantined(tmp_path, time):
    notes = [document("1"), document("2", extension=[{"url": US_CORE, "valueDateTime": time}]), document("3")]
    found = read(tmp_path, "notes", *notes, provenance(signature=[{"when": time}]))
    assert (cells(found, "note_id"), found.tally.reasons) == (["3"], {"unreadable signed": 2})


def test_text_is_read_however_loosely_it_is_attached(tmp_path):
    renditions = [
        {"data": "Q291Z2g"},
        {"url": "data:text/html;base64,PHA+Q291Z2g8L3A+"},
        {"url": "data:,Cou%67h", "contentType": "text/markdown"},
        {"url": "data:text/plain;base64,!"},
    ]
    found = read(tmp_path, "notes", *(document(str(n), [each]) for n, each in enumerate(renditions)))
    assert (cells(found, "text"), found.tally.reasons) == (["Cough"] * 3, {"its attachment is not base64": 1})


def test_a_link_gives_the_text_of_the_plainest_binary_that_is_there(tmp_path):
    html = link("Binary/html", "text/html")
    binaries = [
        binary("plain", "plain"),
        binary("html", "<p>marked</p>", "text/html"),
        binary("latin", "café", "application/octet-stream", "latin-1"),
        binary("picture", "GIF", "image/gif"),
        binary("blank", " "),
        binary("stray", "alone"),
        binary("broken", "") | {"data": "not base64!"},
    ]
    write(tmp_path, "files/0001.ndjson", binaries)
    found = read(
        tmp_path,
        "notes",
        document("1", [html, link("https://ehr.example/r4/Binary/plain/_history/2?_format=json")]),
        document("2", [link("Binary/lost"), link("Binary/blank"), html]),
        document("3", [link("urn:uuid:latin", "text/plain; charset=iso-8859-1")]),
        document("4", [link("#b")], contained=[binary("b", "inside")]),
        document("5", [attachment("inline"), html]),
        document("6", [link("Binary/lost")]),
        document("7", [link("Binary/picture", "image/gif")]),
        document("8", [link("https://ehr.example/files/8.txt")]),
        document("9", [link("Binary/broken")]),
        resource("DiagnosticReport", "copy", issued=at(2), presentedForm=[html]),
        resource("DiagnosticReport", "own", "q", issued=at(2), presentedForm=[html], conclusion="short"),
        resource(
            "DiagnosticReport", "lost", issued=at(2), presentedForm=[link("Binary/lost")], conclusion="short"
        ),
    )
    assert dict(cells(found, "note_id", "text")) == {
        **{"1": "plain", "2": "marked", "3": "café", "4": "inside", "5": "inline"},
        **{"DiagnosticReport/own": "marked", "DiagnosticReport/lost": "short"},
    }
    assert found.tally.skips == {
        "another type of resource": len(binaries),
        "only a URL of a Binary that the export lacks": 1,
        "only a URL": 1,
        "not text, such as an image": 1,
        "a copy of a DocumentReference": 1,
        "a Binary or a signature of no note": 1,
    }
    assert found.tally.reasons == {"its attachment is not base64": 1}


def test_a_scan_is_counted_unless_another_rendition_has_text(tmp_path, monkeypatch):
    monkeypatch.setattr(attachments, "document_text", lambda data, *_: data.decode().strip("%"))
    scan, typed = attachment("%", "application/pdf"), attachment("%fever", "application/pdf")
    found = read(tmp_path, "notes", document("1", [scan]), document("2", [scan, typed]))
    assert (cells(found, "note_id", "text"), found.tally.skips) == (
        [("2", "fever")],
        {"a scan without text": 1},
    )


def test_a_binary_s_last_text_is_never_dated_by_an_earlier_copy(tmp_path):
    found = read(
        tmp_path,
        "notes",
        document("1", [link("Binary/a")], **updated(2)),
        document("1", [link("Binary/a")], **updated(6), **extension(US_CORE, 6)),
        binary("a", "signed"),
        document("2", [link("Binary/b")]),
        binary("b", "edited", **updated(8)),
        binary("b", "draft", **updated(2)),
    )
    assert cells(found, "text", "available_time") == [("edited", "01-08 10:00"), ("signed", "01-06 10:00")]


@pytest.mark.parametrize(("day", "texts"), [(4, []), (6, ["fever"])])
def test_a_note_that_returns_after_its_deletion_is_back(tmp_path, day, texts):
    deletion = deleting("DocumentReference/1") | updated(5)
    assert cells(read(tmp_path, "notes", document("1", **updated(day)), deletion), "text") == texts


def test_dated_folders_put_copies_without_times_in_order(tmp_path):
    write(tmp_path, "2024-01/DocumentReference.ndjson", [document("1", "draft"), document("2")])
    write(tmp_path, "2024-02/deleted/Bundle.ndjson", [deleting("DocumentReference/1", "DocumentReference/2")])
    write(tmp_path, "2024-03/DocumentReference.ndjson", [document("1", "final")])
    assert cells(sample(tmp_path, "notes", "fhir"), "note_id", "text") == [("1", "final")]


@pytest.mark.parametrize(
    ("first", "later", "time"),
    [({}, {}, "01-20 23:59"), (updated(2), {}, "01-20 23:59"), ({}, updated(15), "01-15 10:00")],
)
def test_a_changed_copy_waits_for_its_export(tmp_path, first, later, time):
    for day, text, meta in [("03", "draft", first), ("20", "final", later), ("25", "final", later)]:
        notes = [
            document("inline", text, **meta),
            document("linked", [link("Binary/b")]),
            document("relinked", [link(f"Binary/{text}")], **meta),
            document("same", "same"),
        ]
        binaries = [binary("b", text, **meta), binary(text, text)]
        write(tmp_path, f"2024-01-{day}/export.ndjson", notes + binaries)
    assert cells(sample(tmp_path, "notes", "fhir"), "note_id", "text", "available_time") == [
        ("inline", "draft", "01-02 10:00"),
        ("inline", "final", time),
        ("linked", "final", time),
        ("relinked", "final", time),
        ("same", "same", "01-02 10:00"),
    ]


def test_a_successor_s_newest_copy_says_what_it_replaces(tmp_path):
    claim = [{"code": "replaces", "target": {"reference": "DocumentReference/1"}}]
    successors = [
        document("2", date=at(4), relatesTo=claim, **updated(4)),
        document("2", date=at(4), **updated(5)),
    ]
    found = read(tmp_path, "notes", document("1"), *successors)
    assert cells(found, "note_id", "deleted") == [("1", False), ("2", False)]


def patient(name, day, **links):
    links = [
        {"type": kind.replace("_", "-"), "other": {"reference": f"Patient/{to}"}}
        for kind, to in links.items()
    ]
    return {"resourceType": "Patient", "id": name, "link": links, **updated(day)}


@pytest.mark.parametrize(
    ("patients", "owner"),
    [
        ([patient("p", 3), patient("p", 2, replaced_by="q")], "p"),
        ([patient("p", 2), patient("p", 3, replaced_by="q")], "q"),
        ([patient("p", 3, replaced_by="r"), patient("p", 2, replaced_by="z")], "r"),
        ([patient("q", 2, replaces="p"), patient("p", 3)], "q"),
        ([patient("q", 2, replaces="p"), patient("q", 3)], "p"),
        ([patient("q", 2, replaces="p"), patient("p", 2, replaced_by="q"), patient("p", 3)], "p"),
    ],
)
def test_a_link_that_a_later_patient_lacks_is_withdrawn(tmp_path, patients, owner):
    assert cells(read(tmp_path, "notes", document("1"), *patients), "patient_id") == [owner]
