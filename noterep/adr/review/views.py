"""A case, a note and a patient, as the page shows them. Offsets are in code points."""

import pyarrow.compute as pc

from noterep.adr.decisions import NO_SUCH_CASE
from noterep.adr.drafting import cited_note_ids, shown_versions
from noterep.adr.overlay import ASSESSMENT, Row
from noterep.adr.review.desk import Published
from noterep.adr.scale import QUESTIONS, UNKNOWN, naranjo_score
from noterep.adr.tables import DRUG, EVENT
from noterep.core.errors import InputError

SENTENCE = "sentence"
_ABOUT_A_CASE = (
    *("case_id", "patient_id", "drug", "drug_class", "event", "note_id", "total", "category"),
    *("past", "linked", "added", "found", "status", "reopened_from", "decision_id", "reviewer", *ASSESSMENT),
)


class GoneError(InputError):
    """What was asked for is not in the warehouse."""


def case_view(published: Published, case_id: str) -> Row:
    """Gives all about a case. Of the patient's notes, only those that it quotes come with their text."""
    if not (found := published.book.cases_with_notes(pc.field("case_id") == case_id)):
        raise GoneError(NO_SUCH_CASE)
    case, records = found[0], published.records
    notes = shown_versions(records.versions(case["patient_id"]).to_pylist(), case["notes"])
    cited = [notes[note_id] for note_id in cited_note_ids(case) if note_id in notes]
    notes |= {note["note_id"]: note for note in records.with_text(cited)}
    answers = [_answer(case, number, notes) for number in QUESTIONS]
    score = naranjo_score({each["number"]: each["answer"] for each in answers})
    return {name: case[name] for name in _ABOUT_A_CASE} | {
        "decided_at": published.local(case["decided_at"]),
        "answers": answers,
        "lowest": score.lowest,
        "highest": score.highest,
        "note_ids": [note["note_id"] for note in case["notes"]],
        "notes": _notes(published, notes, case),
        "periods": _periods(published, case),
        "others": [each for each in _cases_of(published, case["patient_id"]) if each["case_id"] != case_id],
        "history": _history(published, case_id),
    }


def sightings_view(published: Published, patient_id: str, drug: str, event: str) -> Row:
    """Marks a drug and an event in all of a patient's notes. It is slower than a case, so the page asks afterwards."""
    kinds = {drug: DRUG, event: EVENT}
    sightings = published.records.sightings(patient_id).filter(pc.field("name").isin(list(kinds)))
    marks = [
        {
            "version": str(each["version"]),
            "kind": kinds[each["name"]],
            "start": each["name_start"],
            "end": each["name_end"],
            "change": "stopped" if each["stopped"] else "started" if each["started"] else None,
        }
        for each in sightings.to_pylist()
    ]
    return {"marks": marks}


def patient_view(published: Published, patient_id: str) -> Row:
    """Gives what is needed to add a case: a patient's notes, cases, drugs and events."""
    patient_id = published.book.merges.survivor(patient_id.strip())
    if not (notes := shown_versions(published.records.versions(patient_id).to_pylist(), [])):
        raise GoneError("The warehouse has no notes of a patient with this id.")
    exposures = published.records.exposures(patient_id)
    return {
        "patient_id": patient_id,
        "notes": _notes(published, notes, {"notes": [], "new_note_ids": None}),
        "cases": _cases_of(published, patient_id),
        **{
            kind: sorted({each["name"] for each in exposures if each["kind"] == kind})
            for kind in (DRUG, EVENT)
        },
    }


def note_text(published: Published, patient_id: str, version: int) -> Row:
    versions = published.records.versions(patient_id)
    if not (found := versions.filter(pc.field("version") == version).to_pylist()):
        raise GoneError("There is no such note, or no longer.")
    return {"text": published.records.with_text(found)[0]["text"]}


def _answer(case: Row, number: int, notes: dict[str, Row]) -> Row:
    question, answer = QUESTIONS[number], case[f"q{number}"] or UNKNOWN
    note_id, start, end, quote = (
        case[f"q{number}_{part}"] for part in ("note_id", "start", "end", "evidence")
    )
    evidence = None
    if note_id in notes and start is not None:
        text = notes[note_id]["text"]
        quote = quote or text[start:end]
        if text[start:end] != quote:  # the note was amended after the decision
            start = text.find(quote)
        evidence = (
            {"note_id": note_id, "start": start, "end": start + len(quote)} if start >= 0 and quote else None
        )
    return {
        "number": number,
        "question": question.about(case["drug"], case["event"]),
        "answer": answer,
        "points": question.points(answer),
        "source": case[f"q{number}_source"],
        "quote": quote,
        "evidence": evidence,
    }


def _notes(published: Published, notes: dict[str, Row], case: Row) -> list[Row]:
    """Lists a patient's notes by their time, with what each has of a case."""
    in_case = {note["version"]: note for note in case["notes"]}
    ids_in_case, new = {note["note_id"] for note in case["notes"]}, case["new_note_ids"] or ()
    return [
        {
            "note_id": note["note_id"],
            "version": str(note["version"]),  # JavaScript's numbers would round it
            "time": published.local(note["note_time"]),
            "type": note["note_type"],
            "text": note.get("text"),
            "is_current": note["is_current"],
            "in_case": note["note_id"] in ids_in_case,
            "is_new": note["note_id"] in new,
            "repeats": bool(own and own["repeats"]),
            "marks": marks_of(own) if own else [],
        }
        for note in sorted(notes.values(), key=lambda note: (note["note_time"], note["note_id"]))
        for own in [in_case.get(note["version"])]
    ]


def marks_of(note: Row) -> list[Row]:
    """Gives the spans of the sentence, the drug and the event that a row of a case's notes has."""
    kinds = {SENTENCE: "", DRUG: f"{DRUG}_", EVENT: f"{EVENT}_"}
    return [
        {"kind": kind, "start": note[f"{prefix}start"], "end": note[f"{prefix}end"]}
        for kind, prefix in kinds.items()
        if note[f"{prefix}start"] is not None
    ]


def _periods(published: Published, case: Row) -> Row:
    """Tells from when until when the patient's record has the drug, and the case lasts."""
    exposures = published.records.exposures(case["patient_id"])
    of_drug = {each["kind"]: each for each in exposures if each["name"] == case[DRUG]}
    periods = of_drug | {EVENT: case}
    return {
        kind: [published.local(each[end]) for end in ("first_time", "last_time")]
        for kind, each in periods.items()
    }


def _cases_of(published: Published, patient_id: str) -> list[Row]:
    cases = published.book.cases.select(["patient_id", "case_id", "drug", "event", "status", "first_time"])
    own = cases.filter(pc.field("patient_id") == patient_id).sort_by("first_time").to_pylist()
    return [case | {"first_time": published.local(case["first_time"])} for case in own]


def _history(published: Published, case_id: str) -> list[Row]:
    decisions = published.book.decisions.select(
        ["case_id", "reviewer", "decided_at", "status", "total", "undoes"]
    )
    own = decisions.filter(pc.field("case_id") == case_id).to_pylist()
    return [each | {"decided_at": published.local(each["decided_at"])} for each in own]
