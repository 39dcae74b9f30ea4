"""FHIR's events: their kinds and ids, and what retracts them."""

from contextlib import ExitStack

import pyarrow.compute as pc
import pytest

from noterep.config import Config
from noterep.ingest.canonical import EVENT_INPUT
from noterep.ingest.pending import find_sample
from noterep.ingest.reading import learn_lookups, read_delivery
from noterep.job import Job
from noterep.warehouse.erased import Erased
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


def retracted(folder, *resources):
    """Gives the kind and id of each event that the resources retract, and how many skipped rows are counted."""
    write(folder, "export.ndjson", resources)
    sources = {"events": {"path": str(folder), "format": "fhir"}}
    job = Job(Config.model_validate({"engine": "local", "sources": sources}), ExitStack())
    pending = find_sample(job, EVENT_INPUT, job.config.sources.events)
    learn_lookups(job, pending, Erased(""))
    rows = read_delivery(job, pending, Erased(""), 0).collect().filter(pc.field("outcome") == "skipped")
    gone = rows.filter(pc.field("deleted")).to_pylist()
    return sorted(f"{row['kind']} {row['event_id']}" for row in gone), sum(rows["rows"].to_pylist())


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
    found = read(tmp_path, "events", lab("1", **updated(9)), lab("2", patient="q", status="corrected", **updated(9)))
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
def test_a_condition_that_is_not_confirmed_retracts_its_codes(tmp_path, status):
    doubted = condition("c", (ICD10, "I10"), (ICD10, "E11.9"), verificationStatus=concept((None, status)))
    assert retracted(tmp_path, doubted) == (["diagnosis Condition/c", "diagnosis Condition/c#2"], 1)


@pytest.mark.parametrize(
    ("changed", "kinds", "counted"),
    [
        (encounter("p", "IMP", at(2), status="cancelled"), ["admission", "discharge", "er_visit"], 1),
        (encounter("p", "AMB", at(2)), ["admission", "discharge", "er_visit"], 1),
        (encounter("p", "IMP", at(2)), ["discharge", "er_visit"], 0),
        (patient(deceasedBoolean=False), ["death"], 1),
        (lab("p", status="entered-in-error"), ["lab"], 1),
        (lab("p", category=[concept((None, "vital-signs"))]), ["lab"], 1),
        (lab("p", code=None), [], 1),
    ],
)
def test_a_copy_retracts_what_it_does_not_give(tmp_path, changed, kinds, counted):
    assert retracted(tmp_path, changed) == (
        [f"{kind} {changed['resourceType']}/p" for kind in kinds],
        counted,
    )


def test_a_deletion_retracts_by_itself(tmp_path):
    assert retracted(tmp_path, deleting("Patient/p", "MedicationRequest/m", "Device/d")) == (
        ["birth Patient/p", "death Patient/p", "drug MedicationRequest/m", "sex Patient/p"],
        2,
    )


def test_a_code_that_a_later_copy_lacks_is_retracted(tmp_path):
    first = condition("c", (ICD10, "I10"), (ICD10, "E11.9"), meta={"versionId": "9"})
    then = condition("c", (ICD10, "I10"), meta={"versionId": "10"})
    assert retracted(tmp_path, then, first)[0] == ["diagnosis Condition/c#2"]


def test_a_resource_that_returns_after_its_deletion_is_back(tmp_path):
    resources = [condition("c", (ICD10, "I10"), **updated(6)), deleting("Condition/c") | {"timestamp": at(5)}]
    assert cells(read(tmp_path, "events", *resources), "code") == ["I10"]
    assert retracted(tmp_path, *resources)[0] == []


def test_classes_that_are_not_read_are_listed_briefly(tmp_path):
    codes = ["1", "1", "Jane Doe, born 1950", *(f"c{number}" for number in range(30))]
    found = read(tmp_path, "events", *(encounter(f"e{n}", code, at(2)) for n, code in enumerate(codes)))
    assert (len(found.tally.remarks), found.tally.remarks.total()) == (11, len(codes))
    assert all("`admissions`" in remark and "Jane" not in remark for remark in found.tally.remarks)
    assert "2 encounters have the class 1," in str(found.tally)
