"""A FHIR folder that gains files night after night."""

from pathlib import Path

import pandas as pd
import pytest

from noterep.ingest.formats.fhir.files import Resources
from noterep.warehouse.reader import Warehouse
from tests.ingest.exports import ICD10, at, condition, deleting, document, encounter, resource, write
from tests.ingest.test_fhir_events import RXNORM, concept, lab, patient
from tests.ingest.test_fhir_notes import binary, link, provenance
from tests.ingest.test_ingesting_formats import Export

MERGED = {"link": [{"type": "replaced-by", "other": {"reference": "Patient/q"}}]}


@pytest.mark.parametrize("keeps_files", [True, False])
def test_a_later_copy_retracts_what_it_does_not_give(tmp_path, capsys, keeps_files):
    site, codes = Export(tmp_path, events={"format": "fhir"}), [(ICD10, "I10"), (ICD10, "E11.9")]
    site.deliver(
        first_ndjson=[
            *(condition(name, *codes) for name in ("refuted", "deleted", "shorter")),
            *(encounter(name, "IMP", at(2), at(3)) for name in ("cancelled", "outpatient", "reopened")),
            *(lab(name) for name in ("wrong", "vital", "uncoded")),
            patient(deceasedDateTime=at(9)),
        ]
    )
    if not keeps_files:
        (site.data / "first.ndjson").unlink()
    site.deliver(
        second_ndjson=[
            condition("refuted", *codes, verificationStatus=concept((None, "refuted"))),
            deleting("Condition/deleted"),
            condition("shorter", codes[0]),
            encounter("cancelled", "IMP", at(2), at(3), status="cancelled"),
            encounter("outpatient", "AMB", at(2), at(3)),
            encounter("reopened", "IMP", at(2)),
            lab("wrong", status="entered-in-error"),
            lab("vital", category=[concept((None, "vital-signs"))]),
            lab("uncoded", code=None),
            patient(),
        ]
    )
    assert site.rows("events", "kind", "event_id") == [
        ("admission", "Encounter/reopened"),
        ("birth", "Patient/p"),
        ("diagnosis", "Condition/shorter"),
        ("lab", "Observation/uncoded"),
        ("sex", "Patient/p"),
    ]
    told = capsys.readouterr().err
    assert all(
        f"{reason}: 1" in told for reason in ("refuted", "deleted", "cancelled", "another class", "alive")
    )
    site.deliver(third_ndjson=[condition("deleted", codes[0])])
    assert ("Condition/deleted",) in site.rows("events", "event_id")


def test_a_merge_and_a_deletion_are_withdrawn(tmp_path):
    site = Export(tmp_path, notes={"format": "fhir"}, events={"format": "fhir"})
    site.deliver(
        DocumentReference_1_ndjson=[document("1"), document("2")],
        Patient_1_ndjson=[patient(deceasedDateTime=at(9), **MERGED)],
    )
    assert site.rows("events", "kind", "patient_id") == [("death", "q")]
    site.deliver(Bundle_ndjson=[deleting("DocumentReference/2")])
    assert site.rows("notes", "note_id", "patient_id") == [("1", "q")]
    site.deliver(
        DocumentReference_0_ndjson=[document("2")], Patient_0_ndjson=[patient(deceasedDateTime=at(9))]
    )
    assert site.rows("notes", "note_id", "patient_id") == [("1", "p"), ("2", "p")]
    assert site.rows("events", "kind", "patient_id") == [("birth", "p"), ("death", "p"), ("sex", "p")]


def test_a_note_and_its_binary_may_come_in_different_deliveries(engine, tmp_path):
    site = Export(tmp_path, notes={"format": "fhir"})
    signed = provenance(signature=[{"when": at(6)}])
    site.deliver(
        DocumentReference_1_ndjson=[document(name, [link("Binary/late")]) for name in ("early", "deleted")],
        Binary_1_ndjson=[binary("early", "first")],
        Provenance_1_ndjson=[signed],
    )
    site.deliver(
        DocumentReference_2_ndjson=[document("1", [link("Binary/early")])],
        Bundle_ndjson=[deleting("DocumentReference/deleted")],
    )
    assert site.rows("notes", "text", "available_time") == [("first", "06 10")]
    site.deliver(Binary_3_ndjson=[binary("late", "second")])
    site.deliver(Binary_4_ndjson=[binary("late", "edited")])
    assert site.rows("notes", "note_id", "text") == [("1", "first"), ("early", "edited")]


def test_events_may_refer_to_an_earlier_delivery(engine, tmp_path):
    site = Export(tmp_path, events={"format": "fhir"})
    site.deliver(
        Medication_1_ndjson=[{"resourceType": "Medication", "id": "m", "code": concept((RXNORM, "1"))}],
        Encounter_1_ndjson=[encounter("stay", "IMP", at(2))],
    )
    named = {"reference": "Medication/m", "display": "Warfarin"}
    site.deliver(
        MedicationRequest_2_ndjson=[
            resource("MedicationRequest", "r", authoredOn=at(3), medicationReference=named)
        ],
        Encounter_2_ndjson=[encounter("ward", "IMP", at(4), at(5), partOf={"reference": "Encounter/stay"})],
    )
    assert site.rows("events", "event_id") == [("Encounter/stay",), ("MedicationRequest/r",)]
    assert "1" in site.store.table("events")["code"].tolist()


def test_an_ordinary_night_reads_its_own_files_and_the_patients(tmp_path, monkeypatch):
    site, opened, blocks = (
        Export(tmp_path, notes={"format": "fhir"}, events={"format": "fhir"}),
        set(),
        Resources.blocks,
    )

    def night(number, **fields):
        opened.clear()
        name = str(number)
        resources = [
            document(name, [link(f"Binary/{name}"), link("Binary/never", "text/rtf")]),
            binary(name, "fever"),
            condition(name, (ICD10, "I10")),
            encounter(name, "IMP", at(number)),
            patient(**fields),
            deleting(f"Condition/{number - 1}"),
        ]
        site.deliver(**{f"{each['resourceType']}_{number}_ndjson": [each] for each in resources})
        return {file for file in opened if name not in file}

    def noting(self, piece, *others):
        opened.add(Path(piece.path).stem)
        return blocks(self, piece, *others)

    monkeypatch.setattr(Resources, "blocks", noting)
    night(1)
    assert night(2) == {"Patient_1"}
    assert "Condition_1" in night(3, **MERGED)
    assert night(4, **MERGED) == {"Patient_1", "Patient_2", "Patient_3"}
    assert site.rows("notes", "patient_id") == [("q",)] * 4
    assert site.rows("events", "event_id") == [("Condition/4",), *((f"Encounter/{n}",) for n in "1234")]


def test_a_change_that_nothing_dates_waits_for_its_arrival(tmp_path):
    site, started = Export(tmp_path, notes={"format": "fhir"}), pd.Timestamp.now("UTC").tz_localize(None)

    def night(version, text):
        meta = {"versionId": version}
        return [
            document("1", text, meta=meta),
            document("2", [link("Binary/b")]),
            binary("b", text, meta=meta),
        ]

    site.deliver(a_ndjson=night("1", "draft"), b_ndjson=night("2", "final"))
    site.deliver(c_ndjson=night("3", "final"))
    stored = site.store.table("notes")
    assert (stored["text"].tolist(), (stored["available_time"] >= started).all()) == (["final"] * 2, True)


@pytest.mark.slow
@pytest.mark.parametrize("withdrawal", [{}, {"status": "entered-in-error"}])
def test_a_note_returns_when_its_successor_lets_it_go(tmp_path, withdrawal):
    site = Export(tmp_path, notes={"format": "fhir"})

    def replacing(name, target):
        claim = {"code": "replaces", "target": {"reference": f"DocumentReference/{target}"}}
        return document(name, date=at(4), relatesTo=[claim])

    def current():
        return [name for (name,) in site.rows("notes", "note_id") if name.startswith("old")]

    site.deliver(
        a_ndjson=[document("old"), document("older"), replacing("1", "old"), replacing("2", "older")]
    )
    assert current() == []
    site.deliver(b_ndjson=[document("1", date=at(4), **withdrawal)])
    assert current() == ["old"]
    site.do("reload")
    assert current() == ["old"]
    site.deliver(c_ndjson=[replacing("1", "old")])
    assert current() == []


@pytest.mark.parametrize(
    ("second", "third", "meta", "since"),
    [
        ("2024-01-20/a", "2024-01-25/a", {}, "20 23"),
        ("2024-01-20/a", "2024-01-25/a", {"lastUpdated": at(18)}, "18 10"),
        ("b", "c", {"versionId": "2"}, None),
    ],
)
def test_an_event_that_changes_within_a_first_load_waits(tmp_path, second, third, meta, since):
    site, codes = Export(tmp_path, events={"format": "fhir"}), [(ICD10, "I10"), (ICD10, "E11.9")]
    before = [
        condition("recoded", codes[0]),
        condition("longer", codes[0]),
        condition("confirmed", codes[0], verificationStatus=concept((None, "provisional"))),
        encounter("admitted", "EMER", at(2)),
        encounter("stay", "IMP", at(2)),
        lab("lab", valueInteger=4),
    ]
    after = [
        condition("recoded", codes[1]),
        condition("longer", *codes),
        condition("confirmed", codes[0]),
        encounter("admitted", "IMP", at(2)),
        encounter("stay", "IMP", at(2), at(15)),
        lab("lab", valueInteger=5),
    ]
    first = "2024-01-10/a" if since else "a"
    for name, resources, own in [
        (first, before, {"versionId": "1"}),
        (second, after, meta),
        (third, after, meta),
    ]:
        write(site.data, f"{name}.ndjson", [each | {"meta": own if meta else {}} for each in resources])
    started = pd.Timestamp.now("UTC").tz_localize(None)
    site.deliver()
    found = {
        (event.event_id, event.kind): None
        if event.available_time >= started
        else f"{event.available_time:%d %H}"
        for event in site.store.table("events").itertuples()
    }
    assert found == {
        ("Condition/recoded", "diagnosis"): since,
        ("Condition/longer", "diagnosis"): "02 10",
        ("Condition/longer#2", "diagnosis"): since,
        ("Condition/confirmed", "diagnosis"): since,
        ("Encounter/admitted", "admission"): since,
        ("Encounter/stay", "admission"): "02 10",
        ("Encounter/stay", "discharge"): "15 10",
        ("Observation/lab", "lab"): since,
    }


@pytest.mark.slow
@pytest.mark.parametrize(("erased", "is_linked_first"), [("p", False), ("p", True), ("q", True)])
def test_an_erasure_covers_the_ids_that_patients_link(tmp_path, erased, is_linked_first):
    site, code = Export(tmp_path, events={"format": "fhir"}), (ICD10, "I10")
    site.deliver(
        Condition_1_ndjson=[condition("1", code), condition("2", code, patient="other")],
        Patient_ndjson=[patient(**MERGED if is_linked_first else {})],
    )
    write(tmp_path, "ids.txt", erased)
    site.do("erase", "--patients", tmp_path / "ids.txt")
    assert site.rows("events", "patient_id") == [("other",)]
    site.deliver(
        Condition_2_ndjson=[condition("1", code, patient="p" if is_linked_first else "q")],
        Patient_ndjson=[patient(**{} if is_linked_first else MERGED)],
    )
    assert site.rows("events", "patient_id") == [("other",)]


def test_after_a_reload_a_note_waits_for_a_signature_that_came_later(tmp_path):
    site = Export(tmp_path, notes={"format": "fhir"})
    site.deliver(DocumentReference_ndjson=[document("1")])
    site.deliver(Provenance_ndjson=[provenance(signature=[{"when": at(6)}])])
    site.do("reload")
    versions = Warehouse(str(site.warehouse)).read("notes", ["available_time"])
    assert [time.day for time in versions["available_time"].to_pylist()] == [6]
