"""Turns a workbook's filled-in rows into decisions: each once, and never over one that its reviewer had not seen."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow.compute as pc

from noterep.adr.decision import LONGEST_COMMENT, Answer, Decision, Span
from noterep.adr.decisions import CaseBook, note_versions
from noterep.adr.drafting import RefusedError, shown_versions
from noterep.adr.overlay import ASSESSMENT, NEW, REVIEWER, Row
from noterep.adr.scale import QUESTIONS, UNKNOWN
from noterep.adr.settings import LONGEST_NAME, plain_name
from noterep.adr.spans import locate
from noterep.adr.workbook.stamp import has_seen, is_stamp, seen_note_ids
from noterep.core.hashing import fingerprint
from noterep.core.spreadsheets import unguarded_text
from noterep.ingest.outcomes import Outcome
from noterep.warehouse.reader import Warehouse

_QUOTES = "\"'\u201c\u201d\u2018\u2019"


class _Source(NamedTuple):
    """Where a decision came from. It is kept as the decision's id, so the decisions alone tell what has been read."""

    row: str  # a hash of the case and its stamp, which every copy of the exported row shares
    cells: str  # of what was typed
    file: str

    @classmethod
    def of(cls, row: Row, case: Row) -> "_Source":
        cells = {name: " ".join(cell.casefold().split()) for name, cell in row["typed"].items() if cell}
        parts = [case["case_id"], row["stamp"]], cells, row["file"]
        return cls(*map(fingerprint, parts))

    @classmethod
    def behind(cls, decision: Row) -> "_Source":
        """Reads a decision's source. One from the page has none that any row shares."""
        return cls(*(*decision["decision_id"].split("-"), "", "")[:3])


def decide(warehouse: Warehouse, rows: list[Row]) -> None:
    """Records the decisions of the rows that have no `outcome` yet, and gives each one. The first row for a case wins.

    A row that is rejected gets its case's `patient_id`, so that erasure finds it.
    """
    book = CaseBook(warehouse)
    index = _Index(book)
    waiting: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["outcome"] is None:
            try:
                waiting[index.case_of(row)["case_id"]].append(row)
            except RefusedError as refusal:
                _reject(row, str(refusal))
    while waiting:  # each round takes one row of each case, since the next must see what that one did
        _record(book, {case_id: own.pop(0) for case_id, own in waiting.items()})
        waiting = {case_id: own for case_id, own in waiting.items() if own}
    for row in rows:
        if row["outcome"] == Outcome.REJECTED:
            index.trace(row)


class _Index:
    """Finds the case that a row is about."""

    def __init__(self, book: CaseBook) -> None:
        self._merges = book.merges
        cases = book.cases.select(["case_id", "patient_id", "drug", "event"]).to_pylist()
        self._by_id = {case["case_id"].casefold(): case for case in cases}
        self._by_patient = defaultdict(list)
        for case in cases:
            self._by_patient[_plain_id(case["patient_id"])].append(case)

    def case_of(self, row: Row) -> Row:
        """Goes by the row's id, or without one by its patient, drug and event. Whichever it has must agree."""
        if not row["case_id"]:
            own = [case for case in self._of_patient(row) if not any(self._differences(row, case))]
            if len(own) != 1 or not (row["drug"] and row["event"]):
                raise RefusedError(
                    "it has no case ID, and its patient, drug and event are not those of one case"
                )
            return own[0]
        if not (case := self._by_id.get(row["case_id"].casefold())):
            raise RefusedError("no case has this ID")
        if differences := " and ".join(self._differences(row, case)):
            raise RefusedError(f"its case ID belongs to another {differences}")
        return case

    def trace(self, row: Row) -> None:
        """Gives a rejected row the patient of its case, or else the stored patient whom it names, or else none."""
        cells = json.loads(row["row"]) if row["row"].startswith('{"') else {}
        case = self._by_id.get(unguarded_text(cells.get("case_id") or "").strip().casefold())
        row["patient_id"] = (case or next(iter(self._of_patient(row)), {})).get("patient_id")

    def _of_patient(self, row: Row) -> list[Row]:
        return self._by_patient.get(_plain_id(self._merges.survivor(row["patient_id"] or "")), [])

    def _differences(self, row: Row, case: Row) -> Iterator[str]:
        if row["patient_id"] and case not in self._of_patient(row):
            yield "patient"
        yield from (
            name
            for name in ("drug", "event")
            if row[name] and plain_name(row[name]) != plain_name(case[name])
        )


def _plain_id(patient_id: str) -> str:
    return patient_id.casefold().lstrip("0")


def _record(book: CaseBook, rows: dict[str, Row]) -> None:
    """Records at most one row for each case, by the case's id."""
    are_wanted = pc.field("case_id").isin(list(rows))
    cases, histories = book.cases_with_notes(are_wanted), defaultdict(list)
    for decision in book.decisions.filter(are_wanted).to_pylist():
        histories[decision["case_id"]].append(decision)
    quoting = [
        case
        for case in cases
        if any(rows[case["case_id"]]["typed"][f"q{number}_evidence"] for number in QUESTIONS)
    ]
    versions = _versions_of(book.warehouse, {case["patient_id"] for case in quoting})
    decisions = []
    for case in cases:
        row = rows[case["case_id"]]
        row["stamp"] = stamp if is_stamp(stamp := (row["stamp"] or "").lower()) else None
        notes = shown_versions(versions[case["patient_id"]], case["notes"])
        try:
            decision = _decision(row, case, histories[case["case_id"]], notes)
        except RefusedError as refusal:
            _reject(row, str(refusal))
            continue
        row["outcome"] = Outcome.STORED if decision else Outcome.UNCHANGED
        decisions += [decision] if decision else []
    for decision, recorded in zip(decisions, book.record(decisions), strict=True):
        if reason := recorded.refusal:
            _reject(rows[str(decision.case_id)], reason[0].lower() + reason[1:].removesuffix("."))


def _decision(row: Row, case: Row, history: list[Row], notes: dict[str, Row]) -> Decision | None:
    """Makes a row's decision, or gives None if that is no news."""
    source, last = _Source.of(row, case), history[-1] if history else None
    sources = [_Source.behind(each) for each in history]
    own_cells = [each.cells for each in sources if (each.row, each.file) == (source.row, source.file)]
    if source.cells in own_cells and source.cells != own_cells[-1]:
        raise RefusedError("it is an earlier form of a row that has been changed since")
    if any(each[:2] == source[:2] for each in sources):
        return None
    typed = row["typed"] | {"status": row["typed"]["decision"]}
    changes = {name: typed[name] for name in ("status", *ASSESSMENT) if typed[name]}
    answers = {
        number: _answer(typed, number, case, notes)
        for number in QUESTIONS
        if typed[f"q{number}"] or typed[f"q{number}_evidence"]
    }
    if last and not has_seen(row["stamp"], last["decision_id"]):
        # The file's own decisions may be corrected, as long as nobody else has made one since the export.
        seen = max(
            (at + 1 for at, each in enumerate(history) if has_seen(row["stamp"], each["decision_id"])),
            default=0,
        )
        is_own = all((each.row, each.file) == (source.row, source.file) for each in sources[seen:])
        differences = list(_differences(changes, answers, last))
        if not differences:
            return None
        if any(differences) and not is_own:
            raise RefusedError("the case was decided otherwise after this workbook was written")
    _check_texts(row)
    return Decision(
        reviewer=row["reviewer"],
        case_id=case["case_id"],
        answers=answers,
        follows=last and last["decision_id"],
        seen_note_ids=seen_note_ids(row["stamp"], case["notes"]),
        decision_id="-".join(source),
        **changes,
    )


def _differences(changes: dict[str, Any], answers: dict[int, Answer], last: Row) -> Iterator[bool]:
    """Yields, for each thing that a row would change in the last decision, whether a reviewer had settled it."""
    for name, value in changes.items():
        if value != last[name]:
            yield bool(last["undoes"] or last[name] not in (None, NEW))
    for number, answer in answers.items():
        span = tuple(answer.evidence.model_dump().values()) if answer.evidence else (None,) * 3
        if (answer.answer, *span) != tuple(
            last[f"q{number}{part}"] for part in ("", "_note_id", "_start", "_end")
        ):
            yield bool(last["undoes"] or last[f"q{number}_source"] == REVIEWER)


def _answer(typed: Row, number: int, case: Row, notes: dict[str, Row]) -> Answer:
    """Reads one answer. Evidence alone goes with the found answer, and that answer alone keeps its evidence."""
    name = f"q{number}"
    answer, quote = typed[name] or case[name] or UNKNOWN, typed[f"{name}_evidence"]
    if not quote:
        note_id, start, end = (case[f"{name}_{part}"] for part in ("note_id", "start", "end"))
        is_kept = answer == case[name] and note_id and start is not None
        return Answer(
            answer=answer, evidence=Span(note_id=note_id, start=start, end=end) if is_kept else None
        )
    if not typed[name] and answer == UNKNOWN:
        raise RefusedError(f"Q{number} has evidence but no answer")
    own = {note["note_id"] for note in case["notes"]}
    nearest = sorted(
        notes.values(),
        key=lambda note: (note["note_id"] not in own, abs(note["note_time"] - case["first_time"])),
    )
    for words in filter(str.strip, (quote, quote.strip(_QUOTES))):
        for note in nearest:
            if span := locate(note["text"] or "", words):
                return Answer(
                    answer=answer, evidence=Span(note_id=note["note_id"], start=span[0], end=span[1])
                )
    raise RefusedError(f"the evidence for Q{number} is in none of the patient's notes")


def _check_texts(row: Row) -> None:
    if not row["reviewer"]:
        raise RefusedError("it names no reviewer")
    if len(row["reviewer"]) > LONGEST_NAME:
        raise RefusedError(f"its reviewer's name has over {LONGEST_NAME} characters")
    if len(row["typed"]["comment"] or "") > LONGEST_COMMENT:
        raise RefusedError(f"its comment has over {LONGEST_COMMENT:,} characters")


def _versions_of(warehouse: Warehouse, patients: set[str]) -> dict[str, list[Row]]:
    versions = defaultdict(list)
    for note in note_versions(warehouse, patients):
        versions[note["patient_id"]].append(note)
    return versions


def _reject(row: Row, reason: str) -> None:
    row["outcome"], row["reason"] = Outcome.REJECTED, reason
