"""Makes the row that stores a decision: the whole case as the reviewer left it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time
from uuid import uuid4
from zoneinfo import ZoneInfo

from noterep.adr.decision import Decision, MissedCase, Span
from noterep.adr.overlay import ANSWER_PARTS, ASSESSMENT, CONFIRMED, NEW, REVIEWER, Row, score_of
from noterep.adr.scale import QUESTIONS, UNKNOWN, YES
from noterep.adr.settings import plain_name
from noterep.core.errors import InputError

LONGEST_EVIDENCE = 2000  # characters


class RefusedError(InputError):
    """Why one decision cannot be recorded."""


def shown_versions(versions: Iterable[Row], case_notes: Sequence[Row]) -> dict[str, Row]:
    """Picks the version of each note that a reviewer reads: the one that the case cites, or else the current one."""
    cited = {note["version"] for note in case_notes}
    usable = [note for note in versions if note["version"] in cited or note["is_current"]]
    return {note["note_id"]: note for note in sorted(usable, key=lambda note: note["version"] in cited)}


def cited_note_ids(case: Row) -> list[str]:
    """Lists the notes of a case's quoted sentence and of its answers' evidence."""
    names = ("note_id", *(f"q{number}_note_id" for number in QUESTIONS))
    return list(dict.fromkeys(filter(None, map(case.get, names))))


def missed_case(missed: MissedCase, notes: dict[str, Row], timezone: str) -> Row:
    """Makes the case that a reviewer adds, with its `notes`."""
    began = missed.day and datetime.combine(missed.day, time.min, ZoneInfo(timezone))
    case: Row = {
        "case_id": uuid4().hex[:16],
        "patient_id": missed.patient_id,
        "drug": plain_name(missed.drug),
        "drug_class": missed.drug_class,
        "event": plain_name(missed.event),
        **dict.fromkeys(("first_time", "last_time"), began),
        "note_id": None,
        "confidence": 1.0,
        "past": False,
        "linked": False,
        **{f"q{number}": UNKNOWN for number in QUESTIONS},
        "status": CONFIRMED,
        "added": True,
        "notes": [],
    }
    if not (case["drug"] and case["event"]):
        raise RefusedError("Name the drug and the event.")
    if missed.known_by:
        case |= {"q1": YES, "q1_source": missed.known_by}
    if span := missed.evidence:
        quoted = {"note_id": span.note_id, "sentence": _words(span, notes)}
        note = notes[span.note_id]
        case |= quoted | dict.fromkeys(("first_time", "last_time"), began or note["note_time"])
        case["notes"] = [note | quoted | {"start": span.start, "end": span.end, "repeats": False}]
    return case


def decided(case: Row, last: Row | None, decision: Decision, notes: dict[str, Row]) -> Row:
    """Applies a decision to a case that has its `notes`. `last` is the case's last decision."""
    row = case | decision.model_dump(include=decision.model_fields_set & set(ASSESSMENT))
    if decision.status:
        seen = decision.seen_note_ids
        row["status"] = decision.status
        row["notes"] = [note for note in case["notes"] if seen is None or note["note_id"] in seen]
    elif last and last["status"] != NEW:  # a correction alone does not close a case that has reopened
        row |= {"status": last["status"], "notes": last["notes"]}
    for number, answer in decision.answers.items():
        span = answer.evidence
        cited = (span.note_id, span.start, span.end, _words(span, notes)) if span else (None,) * 4
        names = (f"q{number}{part}" for part in ANSWER_PARTS)
        row |= dict(zip(names, (answer.answer, REVIEWER, *cited), strict=True))
    for question in (f"q{number}" for number in QUESTIONS):
        note_id, start, end = (row.get(f"{question}_{part}") for part in ("note_id", "start", "end"))
        if note_id in notes and start is not None and not row.get(f"{question}_evidence"):
            row[f"{question}_evidence"] = notes[note_id]["text"][start:end]
    row["total"], row["category"] = score_of({number: row[f"q{number}"] for number in QUESTIONS})
    return signed(row, last, decision)


def signed(row: Row, last: Row | None, decision: Decision) -> Row:
    """Adds who decided and when, and the notes whose erasure must take the row with them."""
    return row | {
        "filed_as": last["filed_as"] if last else row["case_id"],
        "decision_id": decision.decision_id,
        "reviewer": decision.reviewer,
        "decided_at": datetime.now(UTC),
        "undoes": decision.undoes,
        "note_ids": sorted({*cited_note_ids(row), *(note["note_id"] for note in row["notes"])}),
    }


def _words(span: Span, notes: dict[str, Row]) -> str:
    if span.note_id not in notes:
        raise RefusedError("The evidence is not in one of this patient's notes.")
    text = notes[span.note_id]["text"] or ""
    if not span.start < span.end <= len(text):
        raise RefusedError("The evidence lies outside its note.")
    if span.end - span.start > LONGEST_EVIDENCE:
        raise RefusedError(f"Evidence may have at most {LONGEST_EVIDENCE:,} characters.")
    return text[span.start : span.end]
