"""The rules of cases. One warehouse holds a patient for each example, so that the job runs once."""

from datetime import datetime, timedelta

import pytest

from tests.adr.ward import Ward

GI = "gastrointestinal bleeding"
STARTED, BLED = "Started warfarin 5 mg daily.", "Melena since this morning. INR 8.2."
STATED = "Melena, likely secondary to warfarin."
ORDER = "an order"

# Each patient's notes by their day, and the cases that they must give: drug, event, first day, and what it rests on.
RECORDS = {
    "copied": (dict.fromkeys(range(0, 300, 30), STATED), [("warfarin", GI, 0, "stated")]),
    "renamed": (
        {0: "Bleeding due to anticoagulation.", 2: "GI bleed caused by Coumadin."},
        [("warfarin", GI, 0, "stated")],
    ),
    "with its level": ({0: "Melena after Coumadin. His INR was 9."}, [("warfarin", GI, 0, "stated")]),
    "only a level": (
        {0: "Supratherapeutic INR due to warfarin."},
        [("warfarin", "supratherapeutic inr", 0, "stated")],
    ),
    "two sites": (
        {0: STATED, 1: "Hematuria due to warfarin."},
        [("warfarin", GI, 0, "stated"), ("warfarin", "hematuria", 1, "stated")],
    ),
    "again": ({0: STATED, 400: STATED}, [("warfarin", GI, 0, "stated"), ("warfarin", GI, 400, "stated")]),
    "recalled": ({0: STATED, 700: "History of GI bleed due to warfarin."}, [("warfarin", GI, 0, "stated")]),
    "allergic": (
        dict.fromkeys((0, 500, 1000), "ALLERGIES: Penicillin causes hives."),
        [("penicillin", "urticaria", 0, "past")],
    ),
    "linked": ({0: STARTED, 8: BLED, 9: "Melena continues."}, [("warfarin", GI, 8, "linked")]),
    "linked twice": (
        {0: STARTED, 8: BLED, 150: "Takes warfarin.", 200: "Black stools today."},
        [("warfarin", GI, 8, "linked"), ("warfarin", GI, 200, "linked")],
    ),
    "ordered": ({0: ORDER, 8: BLED}, [("warfarin", GI, 8, "linked")]),
    "then stated": ({0: STARTED, 8: BLED, 10: STATED}, [("warfarin", GI, 8, "stated")]),
    "bled once before": (
        {0: f"History of GI bleed.\n\n{STARTED}", 8: BLED},
        [("warfarin", GI, 8, "linked")],
    ),
    "just stopped": ({0: STARTED, 6: "Warfarin was discontinued.", 8: BLED}, [("warfarin", GI, 8, "linked")]),
    "rechallenged": (
        {0: STATED, 3: "Warfarin was held.", 5: "Melena has resolved.", 20: STARTED, 26: "Melena recurred."},
        [("warfarin", GI, 0, "stated")],
    ),
    "never stopped": (
        {0: STATED, 5: "Melena has resolved.", 26: "Melena recurred."},
        [("warfarin", GI, 0, "stated")],
    ),
    "no better": (
        {0: STATED, 3: "Warfarin was held.", 5: "Melena has not resolved."},
        [("warfarin", GI, 0, "stated")],
    ),
    "renumbered": (
        {0: STATED, 1: f"2. {STATED}", 2: f"A/P: {STATED}", 3: f"# {STATED.upper()}"},
        [("warfarin", GI, 0, "stated")],
    ),
    "a care plan": (
        {0: "Started insulin.", 2: "Care plan: early hypoglycemia / hypokalemia recognition; rest."},
        [],
    ),
    "a risk": (
        {0: "Started vancomycin.", 2: "Nursing diagnoses: renal impairment / electrolyte imbalance risk."},
        [],
    ),
    "another drug": ({0: STARTED, 8: "Melena due to ibuprofen."}, [("ibuprofen", GI, 8, "stated")]),
    "another cause": ({0: STARTED, 8: "Hematuria due to a kidney stone."}, []),
    "came first": ({0: "Melena today.", 3: STARTED, 8: "Melena today."}, []),
    "ordered that day": ({0: ORDER, 0.5: "Melena today."}, []),
    "denied": ({0: STARTED, 8: "No melena. Return if bleeding occurs."}, []),
    "historical": ({0: STARTED, 8: "History of GI bleed."}, []),
    "long stopped": ({0: STARTED, 10: "Warfarin was discontinued.", 100: BLED}, []),
    "long unseen": ({0: STARTED, 400: BLED}, []),
    "only an allergy": ({0: "ALLERGIES: warfarin.", 8: BLED}, []),
    "not known for it": ({0: STARTED, 8: "New cough."}, []),
    "known to the site": (
        {0: "Started ondansetron.", 8: "New headache."},
        [("ondansetron", "headache", 8, "linked")],
    ),
    "its indication": ({0: "Started ondansetron.", 8: "Takes ondansetron for headache."}, []),
}
DAY_0 = datetime(2020, 1, 1, 9)


def at(day):
    return DAY_0 + timedelta(days=day)


def note(patient, day, text, **columns):
    return {
        "note_id": f"{patient} {day}",
        "patient_id": patient,
        "note_time": at(day),
        "text": text,
    } | columns


def order(patient, day):
    return {
        "patient_id": patient,
        "event_time": at(day),
        "kind": "drug",
        "code": "855332",
        "value": "Coumadin 5 MG Oral Tablet",
    }


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    ward = Ward(tmp_path_factory.mktemp("cases")).create(
        sources={"notes": {"path": "notes"}, "events": {"path": "events.csv"}},
        adr={"known_reactions": {"ondansetron": ["headache"]}},
    )
    records = [(name, day, text) for name, (own, _) in RECORDS.items() for day, text in own.items()]
    ward.write("notes/all.csv", [note(*each) for each in records if each[2] != ORDER])
    ward.write("events.csv", [order(*each[:2]) for each in records if each[2] == ORDER])
    ward.adr("score")
    return ward


@pytest.fixture(scope="module")
def cases(ward):
    cases = ward.store.table("adr_cases").sort_values(["first_time", "event"])
    return cases.assign(
        day=(cases.first_time.dt.tz_localize(None) - DAY_0).dt.days,
        basis=["past" if case.past else "linked" if case.linked else "stated" for case in cases.itertuples()],
    )


def only(cases, patient):
    (case,) = cases[cases.patient_id == patient].itertuples()
    return case


@pytest.mark.parametrize("patient", RECORDS)
def test_a_record_gives_its_cases(cases, patient):
    own = cases[cases.patient_id == patient]
    assert list(own[["drug", "event", "day", "basis"]].itertuples(index=False)) == RECORDS[patient][1]


def test_stated_reactions_rank_above_links_and_those_above_old_reactions(cases):
    assert cases.sort_values("confidence").basis.tolist() == sorted(
        cases.basis, key=["past", "linked", "stated"].index
    )


def test_evidence_comes_from_several_notes(cases):
    linked, ordered = only(cases, "linked"), only(cases, "ordered")
    assert (linked.sentence, linked.drug_class is None) == ("Melena since this morning.", False)
    assert (linked.q1, linked.q1_source, only(cases, "known to the site").q1_source) == (
        "yes",
        "rules",
        "config",
    )
    assert (linked.q2_note_id, STARTED[int(linked.q2_start) : int(linked.q2_end)].strip(".")) == (
        "linked 0",
        STARTED[:-1],
    )
    assert (linked.q10_note_id, BLED[int(linked.q10_start) :]) == ("linked 8", "INR 8.2.")
    assert (linked.q7, linked.total, linked.category) == ("yes", 5, "probable")
    assert (ordered.q2, ordered.q2_source, isinstance(ordered.q2_note_id, str)) == ("yes", "rules", False)


def test_later_notes_tell_what_stopping_and_restarting_did(cases):
    case = only(cases, "rechallenged")
    assert (case.q3, case.q3_note_id, case.q4, case.q4_note_id) == (
        "yes",
        "rechallenged 5",
        "yes",
        "rechallenged 26",
    )
    for patient in ("never stopped", "no better"):
        assert (only(cases, patient).q3, only(cases, patient).q4) == ("unknown", "unknown")


def test_an_earlier_episode_answers_question_9_and_a_recollection_does_not(cases):
    assert cases[cases.patient_id == "again"].q9.tolist() == ["unknown", "yes"]
    assert only(cases, "recalled").q9 == "unknown"


def test_a_case_knows_which_of_its_notes_only_repeat(ward):
    notes = (
        ward.store.table("adr_case_notes").sort_values("note_time").groupby("patient_id").repeats.agg(list)
    )
    assert notes["copied"] == [False] + [True] * 9
    assert notes["renumbered"] == [False] + [True] * 3
    assert notes["recalled"] == [False, True]
    assert notes["linked"] == [False] * 3


def test_exposures_leave_out_what_is_past_or_an_allergy(ward):
    exposed = ward.exposures()
    assert exposed["ordered"] == {"warfarin", GI, "supratherapeutic inr"}
    assert (exposed["historical"], "warfarin" in exposed["only an allergy"]) == ({"warfarin"}, False)
