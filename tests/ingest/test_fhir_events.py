"""FHIR's events: their kinds and ids, and what retracts them."""

import pytest

from tests.ingest.exports import ICD10, at, cells, condition, deleting, encounter, resource, write
from tests.ingest.test_fhir import read
from tests.ingest.test_fhir_notes import updated

RXNORM, LOINC = "http://www.nlm.nih.gov/research/umls/rxnorm", "http://loinc.org"
STAY = {"encounter": {"reference": "Encounter/stay"}}


def concept(*codings, text=None):
    return {"coding": [{"system": system, "code": code} for system, code in codings], "text": text}


def lab(name, **fields):
    usual = {"category": [concept((None, "laboratory"))], "code": concept(("a", "K"), (LOINC, "2823-3"))}
    return resource("Observation", name, **usual | {"effectiveDateTime": at(2), "issued": at(3)} | fields)


def patient(**fields):
    return {"resourceType": "Patient", "id": "p", "birthDate": "1950-01-02", "gender": "female", **fields}


def test_each_event_is_known_by_its_resource_and_encounter(tmp_path):
    period = {"performedPeriod": {"start": at(3), "end": at(4)}}
    found = read(
        tmp_path,
        "events",
        patient(),
        encounter("stay", "IMP", at(2), at(9)),
        encounter("open", "IMP", at(20), at(25), status="in-progress"),
        condition("c", (ICD10, "I10"), (ICD10, "I10"), (ICD10, "E11.9"), date=at(5), **STAY),
        resource(
            "Procedure", "o", code=concept(("http://www.ama-assn.org/go/cpt", "33533")), **period, **STAY
        ),
        lab("k", **STAY),
    )
    assert cells(found, "event_id", "kind", "code", "encounter_id", "event_time", "stated_time") == [
        ("Condition/c#2", "diagnosis", "E11.9", "stay", "01-05 10:00", None),
        ("Condition/c", "diagnosis", "I10", "stay", "01-05 10:00", None),
        ("Encounter/open", "admission", None, "open", "01-20 10:00", None),
        ("Encounter/stay", "admission", None, "stay", "01-02 10:00", None),
        ("Encounter/stay", "discharge", None, "stay", "01-09 10:00", None),
        ("Observation/k", "lab", "2823-3", "stay", "01-02 10:00", "01-03 10:00"),
        ("Patient/p", "birth", None, None, "01-02 23:59", None),
        ("Patient/p", "sex", "female", None, None, None),
        ("Procedure/o", "procedure", "33533", "stay", "01-03 10:00", "01-04 10:00"),
    ]
    assert found.tally.skips == {"alive": 1}


def test_drugs(tmp_path):
    def medication(name, code):
        return {
            "resourceType": "Medication",
            "id": name,
            "code": concept(("a", "7"), (RXNORM, code), text="Warfarin"),
        }

    def request(name, day, reference, display=None, **fields):
        named = {"reference": reference, "display": display}
        return resource("MedicationRequest", name, authoredOn=at(day), medicationReference=named, **fields)

    own = {"medicationCodeableConcept": concept((RXNORM, "3"), (RXNORM, "4"), text="Aspirin")}
    write(tmp_path, "Medication.ndjson", [medication("m", "1")])
    found = read(
        tmp_path,
        "events",
        request("1", 1, "Medication/m", "other"),
        request("2", 2, "#in", contained=[medication("in", "2")]),
        request("3", 3, "Medication/lost", "Heparin"),
        resource("MedicationAdministration", "4", effectivePeriod={"start": at(4)}, **own),
        resource("MedicationStatement", "5", effectiveDateTime="2001", dateAsserted=at(5), **own),
        resource("MedicationStatement", "6", effectiveDateTime="2001", **own),
        resource("MedicationAdministration", "7", effectiveDateTime=at(7), status="not-done", **own),
        request("8", 8, "Medication/lost"),
        request("9", 9, "Medication/m", doNotPerform=True),
    )
    assert cells(found, "event_time", "code_system", "code", "value_text") == [
        ("01-01 10:00", "rxnorm", "1", "Warfarin"),
        ("01-02 10:00", "rxnorm", "2", "Warfarin"),
        ("01-03 10:00", "unknown", "Heparin", "Heparin"),
        ("01-04 10:00", "rxnorm", "3", "Aspirin"),
        ("01-05 10:00", "rxnorm", "3", "Aspirin"),
    ]
    assert found.tally.skips == {"no time": 1, "no code": 1, "not done": 1, "not ordered": 1}


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"valueQuantity": {"value": 5.9}}, (5.9, None, "high")),
        ({"valueQuantity": {"value": 0}}, (0, None, "low")),
        ({"valueQuantity": {"value": 5.0}}, (5, None, None)),
        ({"valueQuantity": {"value": 20, "unit": "mg/dL"}}, (20, None, None)),
        ({"valueQuantity": {"value": 2, "comparator": "<"}}, (None, "<2", "low")),
        ({"valueQuantity": {"value": 9, "comparator": "<"}}, (None, "<9", None)),
        ({"valueQuantity": {"value": 4}, "interpretation": [concept((None, "LL"))]}, (4, None, "low")),
        ({"valueQuantity": {"value": 5.9}, "interpretation": [concept((None, "N"))]}, (5.9, None, None)),
        ({"valueCodeableConcept": concept(text="Positive")}, (None, "Positive", None)),
    ],
)
def test_a_lab_s_value_and_flag(tmp_path, result, expected):
    normal = {"low": {"value": 3.5, "unit": "mmol/L"}, "high": {"value": 5, "unit": "mmol/L"}}
    found = read(tmp_path, "events", lab("k", referenceRange=[normal], **result))
    assert cells(found, "value", "value_text", "flag") == [expected]


def test_a_corrected_result_waits_for_its_correction(tmp_path):
    found = read(tmp_path, "events", lab("1", **updated(9)), lab("2", status="corrected", **updated(9)))
    assert cells(found, "stated_time") == ["01-03 10:00", "01-09 10:00"]


def test_what_lacks_a_code_or_a_time_is_skipped(tmp_path):
    found = read(
        tmp_path,
        "events",
        resource("Procedure", "1", performedString="as a child", code=concept(text="tonsillectomy")),
        resource("Procedure", "2", performedDateTime=at(2)),
        lab("3", effectiveDateTime=None, issued=None),
        patient(birthDate="1900-01-01", gender="unknown"),
    )
    assert (len(found.rows), found.tally.reasons) == (0, {})
    assert found.tally.skips == {"no time": 3, "no code": 2, "alive": 1}


@pytest.mark.parametrize(
    "status", ["differential", "provisional", "unconfirmed", "refuted", "entered-in-error"]
)
def test_a_condition_that_is_not_confirmed_is_counted_once(tmp_path, status):
    doubted = condition("c", (ICD10, "I10"), (ICD10, "E11.9"), verificationStatus=concept((None, status)))
    found = read(tmp_path, "events", doubted)
    assert (len(found.rows), found.tally.skips) == (0, {status.replace("-", " "): 1})


@pytest.mark.parametrize(("day", "codes"), [(4, []), (6, ["I10"])])
def test_a_resource_that_returns_after_its_deletion_is_back(tmp_path, day, codes):
    resources = [
        condition("c", (ICD10, "I10"), **updated(day)),
        deleting("Condition/c") | {"timestamp": at(5)},
    ]
    assert cells(read(tmp_path, "events", *resources), "code") == codes


def test_the_copy_with_the_highest_version_holds(tmp_path):
    copies = [
        condition("c", (ICD10, code), meta={"versionId": n}) for code, n in [("I10", "10"), ("J45", "9")]
    ]
    assert cells(read(tmp_path, "events", *copies), "code") == ["I10"]


def test_classes_that_are_not_read_are_listed_briefly(tmp_path):
    codes = ["1", "1", "Jane Doe, born 1950", *(f"c{number}" for number in range(30))]
    found = read(tmp_path, "events", *(encounter(f"e{n}", code, at(2)) for n, code in enumerate(codes)))
    assert (len(found.tally.remarks), found.tally.remarks.total()) == (11, len(codes))
    assert all("`admissions`" in remark and "Jane" not in remark for remark in found.tally.remarks)
    assert "2 encounters have the class 1," in str(found.tally)
