import pytest

from noterep.core.errors import InputError
from noterep.ingest.markup.html import html_text
from tests.ingest.exports import (
    ICD10,
    at,
    attachment,
    cells,
    condition,
    deleting,
    document,
    encounter,
    resource,
    sample,
    write,
)


def read(folder, kind, *resources, **settings):
    write(folder, "export.ndjson", resources)
    return sample(folder, kind, "fhir", **settings)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<title>T</title><style>p {}</style><script>a<b</script>INR <2 &amp; BP &gt; 90",
            "INR <2 & BP > 90",
        ),
        ("<div>No fever<br/>Cough</div>\n  <div>Rash</div><p>Plan</p>", "No fever\nCough\nRash\n\nPlan"),
        ("<table><tr><th>chest</th><td>pain</td></tr><tr><td>a</td></tr></table>", "chest\tpain\na"),
        ("<p>K<normal, no fever</p><!-- a < b --><p>a <![x b</p>", "K<normal, no fever\n\na <![x b"),
        ("hyper<b>tension</b> <i>now</i>", "hypertension now"),
    ],
)
def test_html(html, text):
    assert html_text(html) == text


def test_one_rendition_is_taken_and_the_rest_are_counted(tmp_path):
    image, html = attachment("GIF", "image/gif"), attachment("<p>b</p>", "text/html")
    found = read(
        tmp_path,
        "notes",
        document("1", [image, html, attachment("café", 'Text/Plain; charset="ISO-8859-1"', "latin-1")]),
        document("2", [attachment("x", "application/xhtml+xml"), html]),
        document("3", [image]),
        document("4", [{"contentType": "text/plain", "url": "Binary/4"}]),
        document("5", [attachment("café", "text/plain; charset=utf-8", "latin-1")]),
        document("6", [{"contentType": "text/plain", "data": "not base64!"}]),
        document("7", subject={"reference": "Group/1"}),
        document("8", content="text"),
        resource("Observation", "9"),
        resource("DiagnosticReport", "10", issued=at(2), conclusion="cut \ud83d"),
    )
    assert cells(found, "note_id", "text") == [("1", "café"), ("2", "b")]
    assert set(found.tally.skips) == {
        "not text, such as an image",
        "only a URL of a Binary that the export lacks",
        "not about a patient",
        "another type of resource",
    }
    assert (found.tally.counts["read"], sorted(found.tally.reasons.values())) == (10, [1, 1, 2])
    assert found.tally.reasons["not a JSON object of the expected shape"] == 2


def test_when_a_note_could_be_read(tmp_path):
    reloaded = {"meta": {"lastUpdated": at(30)}}
    section = {"title": "Family history", "text": {"div": "<div>gout</div>"}}
    found = read(
        tmp_path,
        "notes",
        document("1", date=at(3), context={"period": {"start": at(2)}}, **reloaded),
        document("2", date=at(2), context={"period": {"start": at(2), "end": at(5)}}),
        document("3", date=at(2), docStatus="amended", **reloaded),
        document("4", date="2024-02"),
        document("5", date="2024-01-02T23:59:60-05:00"),
        resource(
            "Composition",
            "1",
            date=at(2),
            attester=[{"time": "2024-01-03T23:00:00-11:00"}, {"time": at(4, 1)}],
            section=[{"section": [section]}],
        ),
        resource("DiagnosticReport", "1", effectiveDateTime=at(2), issued=at(6), conclusion="clear"),
    )
    assert cells(found, "note_id", "note_time", "available_time") == [
        ("1", "01-02 10:00", "01-03 10:00"),
        ("2", "01-02 10:00", "01-05 10:00"),
        ("3", "01-02 10:00", "01-30 10:00"),
        ("4", "02-29 23:59", "02-29 23:59"),
        ("5", "01-03 04:59", "01-03 04:59"),
        ("Composition/1", "01-02 10:00", "01-04 10:00"),
        ("DiagnosticReport/1", "01-02 10:00", "01-06 10:00"),
    ]
    assert "Family history:\ngout" in cells(found, "text")


def test_statuses_successors_and_deletions(tmp_path):
    def related(code, target):
        return {"relatesTo": [{"code": code, "target": {"reference": f"DocumentReference/{target}"}}]}

    write(tmp_path, "deleted/Bundle.000.ndjson", [deleting("DocumentReference/gone", "Observation/alone")])
    found = read(
        tmp_path,
        "notes",
        document("alone", status="superseded"),
        document("addendum", date=at(4), **related("appends", "alone")),
        document("old", status="superseded"),
        document("new", date=at(5), **related("replaces", "old")),
        document("wrong", status="entered-in-error", **related("replaces", "alone")),
        document("mistaken"),
        document("mistaken", docStatus="entered-in-error"),
        document("gone"),
    )
    assert cells(found, "note_id", "available_time", "deleted") == [
        ("addendum", "01-04 10:00", False),
        ("alone", "01-02 10:00", False),
        ("new", "01-05 10:00", False),
        ("old", "01-02 10:00", False),
        ("old", "01-05 10:00", True),
    ]
    assert found.tally.skips == {"entered in error": 2, "deleted": 1, "another row retracts it": 2}


def test_a_later_version_in_the_same_delivery_waits_for_its_update(tmp_path):
    versions = [("final", 9), ("draft", 3), ("final", 20)]
    found = read(
        tmp_path, "notes", *(document("1", text, meta={"lastUpdated": at(day)}) for text, day in versions)
    )
    assert cells(found, "text", "available_time") == [("draft", "01-02 10:00"), ("final", "01-09 10:00")]


def test_a_note_that_was_filed_again_in_the_same_delivery_ends_with_its_last_patient(tmp_path):
    copies = [
        document("1", patient=name, meta={"lastUpdated": at(day)})
        for name, day in [("right", 5), ("wrong", 2)]
    ]
    found = read(tmp_path, "notes", *copies)
    assert cells(found, "available_time", "patient_id") == [
        ("01-02 10:00", "wrong"),
        ("01-05 10:00", "right"),
    ]


def test_a_note_that_does_not_say_when_it_was_written_has_no_time_of_its_own(tmp_path):
    found = read(
        tmp_path, "notes", document("1", date=None, context={"period": {"start": at(2), "end": at(3)}})
    )
    assert cells(found, "stated_time", "available_time") == [(None, "01-03 10:00")]


def test_a_report_that_repeats_a_document_is_read_once(tmp_path):
    reports = [
        resource("DiagnosticReport", name, patient, issued=at(day), presentedForm=[attachment("fever")])
        for name, patient, day in [("copy", "p", 2), ("later", "p", 9), ("other", "q", 2)]
    ]
    found = read(tmp_path, "notes", document("1"), *reports)
    assert cells(found, "note_id") == ["1", "DiagnosticReport/later", "DiagnosticReport/other"]


def test_references_in_every_form_and_merges(tmp_path):
    references = [
        "Patient/a",
        "https://ehr.example/r4/Patient/a/_history/2",
        "urn:uuid:a",
        "Patient/b",
        "Patient/c",
    ]
    links = [("c", "replaced-by", "b"), ("a", "replaces", "b"), ("a", "seealso", "d")]
    patients = [
        {
            "resourceType": "Patient",
            "id": name,
            "link": [{"type": kind, "other": {"reference": f"Patient/{other}"}}],
        }
        for name, kind, other in links
    ]
    write(tmp_path, "Patient.ndjson", patients)
    write(tmp_path, "Observation.ndjson", [resource("Observation", "1")])
    notes = [document(f"n{n}", subject={"reference": reference}) for n, reference in enumerate(references)]
    found = read(tmp_path, "notes", *notes, document("x", subject={"reference": "Patient?identifier=1"}))
    assert cells(found, "patient_id") == ["a"] * 5
    assert (found.tally.counts["read"], found.tally.reasons) == (
        6,
        {"its subject is no reference to a Patient": 1},
    )


def test_conditions(tmp_path):
    snomed, refuted = (
        ("http://snomed.info/sct", "1"),
        {"verificationStatus": {"coding": [{"code": "refuted"}]}},
    )
    found = read(
        tmp_path,
        "events",
        condition("1", snomed, (ICD10, "I10"), onsetDateTime="2001"),
        condition("2", ("urn:oid:2.16.840.1.113883.6.103", "042")),
        condition("3", snomed),
        condition("4", (ICD10, "E11.9"), meta={"lastUpdated": at(3)}),
        condition("4", (ICD10, "E11.9"), meta={"lastUpdated": at(4)}, **refuted),
        condition("5", (ICD10, "J45"), date=None, onsetDateTime=at(1)),
        condition("6", (ICD10, "K21")),
        deleting("Condition/6", "Encounter/1"),
    )
    assert cells(found, "code_system", "code", "event_time") == [
        (*snomed, "01-02 10:00"),
        ("icd10cm", "I10", "01-02 10:00"),
        ("icd9cm", "042", "01-02 10:00"),
    ]
    assert found.tally.reasons == {"missing recordedDate": 1}
    assert {"an older version", "refuted", "deleted"} <= set(found.tally.skips)
    assert "1 diagnoses are in a code system that cannot be mapped" in str(found.tally)


def test_encounters_and_deaths(tmp_path):
    history = [
        {"class": {"code": code}, "period": {"start": at(2, hour)}}
        for code, hour in [("EMER", 8), ("IMP", 12)]
    ]
    within = {"partOf": {"reference": "Encounter/stay"}}
    patients = [("dated", "2024-01-09"), ("vague", "2024-01"), ("undated", True), ("alive", False)]
    resources = [
        encounter("stay", "IMP", at(2, 8), at(9), classHistory=history),
        encounter("ward", "ACUTE", at(4), **within),
        encounter("readmission", "IMP", at(20), **within),
        encounter("planned", "IMP", at(21), status="planned"),
        encounter("observed", "OBSENC", at(22)),
        encounter("local", "4", at(23)),
        encounter("elsewhere", "IMP", at(4), patient="q", **within),
        encounter("upstairs", "IMP", at(24), patient="r", classHistory=[{"period": {"end": at(25)}}]),
        *(
            {
                "resourceType": "Patient",
                "id": name,
                f"deceased{'DateTime' if type(died) is str else 'Boolean'}": died,
            }
            for name, died in patients
        ),
    ]
    assert cells(read(tmp_path, "events", *resources), "patient_id", "kind", "event_time") == [
        ("dated", "death", "01-09 23:59"),
        ("p", "admission", "01-02 12:00"),
        ("p", "admission", "01-20 10:00"),
        ("p", "discharge", "01-09 10:00"),
        ("p", "er_visit", "01-02 08:00"),
        ("q", "admission", "01-04 10:00"),
        ("r", "admission", "01-25 10:00"),
        ("undated", "death", None),
        ("vague", "death", None),
    ]
    chosen = cells(
        read(tmp_path, "events", *resources, er_visits=[4], observation_stays=True), "kind", "event_time"
    )
    assert {("admission", "01-22 10:00"), ("er_visit", "01-23 10:00")} <= set(chosen)


def test_json_that_is_not_one_resource_a_line_is_refused(tmp_path):
    write(tmp_path, "export.ndjson", '{\n"resourceType": "SECRET"\n}')
    with pytest.raises(InputError, match="not NDJSON"):
        sample(tmp_path, "notes", "fhir")
