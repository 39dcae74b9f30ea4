"""Lays reviewers' decisions over the cases that were found.

A decision holds the whole case as the reviewer left it, with its notes, so only a case's last decision counts.
"""

from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.scale import NO, QUESTIONS, REVIEWER, YES, total_and_category
from noterep.adr.spans import wording_of
from noterep.adr.tables import CASE_ANSWER_PARTS, CASE_NOTES, CASES, Row
from noterep.core.arrays import TIME, as_array, conform, joined, mask, with_columns
from noterep.warehouse.tables import Table

NEW, CONFIRMED, DISMISSED, DUPLICATE = STATUSES = ("new", "confirmed", "dismissed", "duplicate")
ASSESSMENT = ("seriousness", "preventability", "outcome", "comment")
ANSWER_PARTS = (*CASE_ANSWER_PARTS, "_evidence")

_TEXT, _FLAG = pa.string(), pa.bool_()
_DECIDED = [
    *((name, _TEXT) for name in ("status", "decision_id", "reviewer")),
    ("decided_at", TIME),
    *((name, _TEXT) for name in ASSESSMENT),
    ("added", _FLAG),  # by a reviewer
    *((f"q{number}_evidence", _TEXT) for number in QUESTIONS),  # the words, in case their note is amended
]
DECISIONS = Table("adr_decisions", [*CASES.schema, *_DECIDED, ("undoes", _TEXT)])
STORED_DECISIONS = pa.schema(
    [
        *DECISIONS.schema,
        ("filed_as", _TEXT),  # the case's id at its first decision
        ("notes", pa.list_(pa.struct(CASE_NOTES.schema))),  # those that the reviewer had
    ]
)
CURRENT_CASES = Table(
    "adr_cases",
    [
        *CASES.schema,
        *_DECIDED,
        ("reopened_from", _TEXT),  # the status that it had until new evidence came
        ("new_note_ids", pa.list_(_TEXT)),  # that evidence
        ("found", _FLAG),  # or else only its decision keeps it
    ],
)
_PAIR = ("patient_id", "drug", "event")
_IDENTITY = (*_PAIR, "first_time", "last_time", "note_id")
_WEEK = timedelta(days=7)
_NOTE = ("case_id", "note_id", "available_time")  # unlike its version, this outlives a merge and a reload


def with_current_ids(decisions: pa.Table, cases: pa.Table) -> pa.Table:
    """Gives decisions the id that their case has now.

    A case may be found under another id after a merge, or after a reviewer has added it.
    """
    last = last_by(decisions, "filed_as").select(["filed_as", *_IDENTITY])
    lost, cases = (
        last.filter(~_among(last["filed_as"], cases["case_id"])),
        cases.select(["case_id", *_IDENTITY]),
    )
    rivals = cases.filter(_among(joined(cases, _PAIR), joined(lost, _PAIR)))
    by_pair = defaultdict(list)
    for case in rivals.to_pylist():
        by_pair[_pair_of(case)].append(case)
    moved = {}
    for decided in lost.filter(_among(joined(lost, _PAIR), joined(rivals, _PAIR))).to_pylist():
        if same := [case["case_id"] for case in by_pair[_pair_of(decided)] if is_same_case(decided, case)]:
            moved[decided["filed_as"]] = min(same)
    places = pc.index_in(decisions["filed_as"], pa.array(list(moved), _TEXT))
    now = pa.array(list(moved.values()), _TEXT).take(places)
    return with_columns(decisions, case_id=pc.coalesce(now, decisions["filed_as"]))


def is_same_case(one: Row, other: Row) -> bool:
    """Tells whether two cases are of one patient, drug and event, and quote one note or lie within a week."""
    gap = max(one["first_time"], other["first_time"]) - min(one["last_time"], other["last_time"])
    quote_one_note = one["note_id"] is not None and one["note_id"] == other["note_id"]
    return _pair_of(one) == _pair_of(other) and (gap <= _WEEK or quote_one_note)


def laid_over(cases: pa.Table, notes: pa.Table, decisions: pa.Table, as_of: datetime | None) -> pa.Table:
    """Makes the rows of `CURRENT_CASES`. The decisions are in their order, and have their cases' current ids."""
    last = last_by(decisions, "case_id")
    if as_of:
        last = _without_later_notes(last, cases, as_of)
    is_decided, is_found = (
        _among(cases["case_id"], last["case_id"]),
        _among(last["case_id"], cases["case_id"]),
    )
    untouched = with_columns(cases.filter(~is_decided), status=NEW, added=False, found=True)
    kept = with_columns(last.filter(~is_found & mask(pc.not_equal(last["status"], NEW))), found=False)
    last = last.filter(is_found)
    decided = _decided(cases.take(pc.index_in(last["case_id"], as_array(cases["case_id"]))), notes, last)
    return pa.concat_tables(conform(rows, CURRENT_CASES.schema) for rows in (untouched, decided, kept))


def last_by(decisions: pa.Table, key: str) -> pa.Table:
    numbered = pa.table({key: decisions[key], "row": np.arange(len(decisions))})
    return decisions.take(numbered.group_by(key, use_threads=False).aggregate([("row", "max")])["row_max"])


def notes_by_case(notes: pa.Table, case_ids: pa.ChunkedArray | pa.Array) -> dict[str, list[Row]]:
    own = defaultdict(list)
    for note in notes.filter(_among(notes["case_id"], case_ids)).to_pylist():
        own[note["case_id"]].append(note)
    return own


def notes_of_decisions(decisions: pa.Table) -> pa.Table:
    """Gives the notes that decisions hold as rows of `CASE_NOTES`, under the ids that the decisions have now."""
    lists = as_array(decisions["notes"])
    owners = decisions.select(["case_id", "patient_id"]).take(pc.list_parent_indices(lists))
    notes = conform(pa.Table.from_struct_array(lists.flatten()), CASE_NOTES.schema)
    return with_columns(notes, case_id=owners["case_id"], patient_id=owners["patient_id"])


def _without_later_notes(decisions: pa.Table, cases: pa.Table, as_of: datetime) -> pa.Table:
    """Takes out of decisions what rests on notes that came after a time: answers, and cases that only they keep."""
    moment = pa.scalar(as_of, TIME)
    later = notes_of_decisions(decisions).filter(pc.field("available_time") > moment)
    places = joined(later, ["case_id", "note_id"])
    for name in (f"q{number}" for number in QUESTIONS):
        is_later = _among(joined(decisions, ["case_id", f"{name}_note_id"]), places)
        decisions = with_columns(decisions, **{name: pc.if_else(is_later, None, decisions[name])})
    is_later = _among(decisions["case_id"], later["case_id"]) | mask(
        pc.greater(decisions["first_time"], moment)
    )
    return decisions.filter(_among(decisions["case_id"], cases["case_id"]) | ~is_later)


def _decided(cases: pa.Table, notes: pa.Table, decisions: pa.Table) -> pa.Table:
    """Lays each decision over the case in the same row."""
    new_notes = _new_evidence(cases, notes, decisions)
    reopened = mask(new_notes.is_valid())
    columns = {name: decisions[name] for name, _ in _DECIDED} | {
        "status": pc.if_else(reopened, NEW, decisions["status"]),
        "reopened_from": pc.if_else(reopened, decisions["status"], None),
        "new_note_ids": new_notes,
    }
    # What was confirmed stays as it was. Otherwise only the reviewer's own answers do.
    is_confirmed = mask(pc.equal(columns["status"], CONFIRMED))
    cases = conform(cases, CURRENT_CASES.schema)
    for number in QUESTIONS:
        stays = is_confirmed | mask(pc.equal(decisions[f"q{number}_source"], REVIEWER))
        stays &= mask(decisions[f"q{number}"].is_valid())
        for name in (f"q{number}{part}" for part in ANSWER_PARTS):
            columns[name] = pc.if_else(stays, decisions[name], cases[name])
    answers = zip(*(columns[f"q{number}"].to_pylist() for number in QUESTIONS), strict=True)
    scores = list(map(total_and_category, answers))
    return with_columns(
        cases,
        **columns,
        total=pa.array([total for total, _ in scores], pa.int32()),
        category=pa.array([category for _, category in scores], _TEXT),
        found=True,
    )


def _new_evidence(cases: pa.Table, notes: pa.Table, decisions: pa.Table) -> pa.Array:
    """Lists the notes that reopen each closed case, or has a null.

    Such a note is one that the reviewer did not have, and that has a new sentence or changes an answer.
    """
    closed = decisions.select(["case_id", "patient_id", "notes"]).filter(
        pc.not_equal(decisions["status"], NEW)
    )
    seen = notes_of_decisions(closed)
    notes = notes.filter(_among(notes["case_id"], closed["case_id"]))
    notes = notes.filter(~_among(joined(notes, _NOTE), joined(seen, _NOTE))).sort_by("note_time")
    seen = seen.filter(_among(seen["case_id"], notes["case_id"]))
    is_new = ~mask(notes["repeats"]) & ~_among(_wordings(notes), _wordings(seen))
    for number in QUESTIONS:
        answers, before = cases[f"q{number}"], decisions[f"q{number}"]
        changed = _among(answers, pa.array([YES, NO])) & ~mask(pc.equal(answers, before))
        changed &= ~mask(pc.equal(decisions[f"q{number}_source"], REVIEWER))
        cited = cases.select(["case_id", f"q{number}_note_id"]).filter(changed)
        is_new |= _among(joined(notes, ["case_id", "note_id"]), joined(cited, cited.column_names))
    lists = notes.filter(is_new).group_by("case_id", use_threads=False).aggregate([("note_id", "list")])
    return as_array(lists["note_id_list"].take(pc.index_in(cases["case_id"], as_array(lists["case_id"]))))


def _wordings(notes: pa.Table) -> pa.Array:
    """Names each case's sentences in such a way that a copy agrees with its original."""
    rows = zip(
        *notes.select(["case_id", "sentence", "start", "drug_start", "event_start"]).to_pydict().values(),
        strict=True,
    )
    return pa.array(
        [f"{case} {wording_of(words, start, names)}" for case, words, start, *names in rows], _TEXT
    )


def _pair_of(case: Row) -> tuple[str, ...]:
    return tuple(case[name] for name in _PAIR)


def _among(values: pa.ChunkedArray | pa.Array, others: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return mask(pc.is_in(values, as_array(others)))
