"""The rules of delivery for answers: which rows are news, where their evidence is, and which of them count."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from noterep.adr.answer_file import Row
from noterep.adr.scale import NO, QUESTIONS, UNKNOWN, YES
from noterep.adr.spans import Span, locate, trimmed
from noterep.adr.tables import KEY
from noterep.core.hashing import fingerprint
from noterep.ingest.outcomes import Outcome
from noterep.ingest.versions import CONTRADICTED, OUTRANKED

_TYPED = ("answer", "start", "end", "evidence", "on_record")


@dataclass(frozen=True)
class Stored:
    """What the warehouse has."""

    notes: Mapping[str, Row]  # the current versions, with their text
    answers: list[Row]  # the current ones
    said: Mapping[str, str]  # hashes: a file's rows for one question, and their cells when last read
    found_names: frozenset[str] = frozenset()  # the worklist's drugs and events, such as "high creatinine"


def settle_answers(rows: list[Row], stored: Stored, *, last_file_wins: bool) -> tuple[list[Row], list[Row]]:
    """Gives each open row its outcome. Returns the answers to store, and what their files have now said."""
    for row in rows:
        row["patient_id"] = stored.notes.get(row["note_id"], {}).get("patient_id")
    claims = _grouped(_open(rows), lambda row: fingerprint(row["file"], _key(row)))
    fresh = [said for place, own in claims.items() if (said := _heard(place, own, stored))]
    current = _grouped(stored.answers, _key)
    new = [
        row
        for key, own in _grouped(_open(rows), _key).items()
        for row in _settle(own, current[key], last_file_wins)
    ]
    _mark_partial(new, rows, stored.answers)
    return new, [said for said, own in fresh if own[0]["outcome"] != Outcome.REJECTED]


def _heard(place: str, rows: list[Row], stored: Stored) -> tuple[Row, list[Row]] | None:
    """Checks the rows that a file has for one question, and gives them with what they say, unless that is no news.

    A file that is saved again must not undo a later correction with rows that it always had.
    """
    typed = [(fingerprint([row[name] for name in _TYPED]), row) for row in rows]

    def cells() -> str:
        return fingerprint(sorted({digest for digest, row in typed if row["outcome"] is None}))

    if cells() != stored.said.get(place):  # first, since the note may have been amended under their offsets
        for row in rows:
            _attach(row, stored.notes.get(row["note_id"]))
    if cells() == stored.said.get(place):
        _mark(_open(rows), Outcome.UNCHANGED)
    if not (good := _open(rows)):
        return None
    return good[0] | {"place": place, "cells": cells()}, good


def _attach(row: Row, note: Row | None) -> None:
    """Ties a row to its note's version and finds its evidence there, or else rejects the row."""
    if note is None or note["text"] is None:
        _mark([row], Outcome.REJECTED, "no stored note has this id and a text")
        return
    text, span = note["text"], None
    withdraws_suggestion = row["answer"] == UNKNOWN and row["suggested"] in (YES, NO)
    if (row["evidence"] or row["start"] is not None) and not withdraws_suggestion:
        span = _evidence(row, text)
        if span is None:
            _mark(
                [row], Outcome.REJECTED, f"the {'evidence' if row['evidence'] else 'span'} is not in the note"
            )
    row["start"], row["end"], row["evidence"] = (*span, text[slice(*span)]) if span else (None,) * 3
    row["note_version"] = note["version"]


def _evidence(row: Row, text: str) -> Span | None:
    """Finds the span of a row's evidence in the note, if it is there.

    A quotation beats the offsets: it is what people edit, and tools count offsets in different units.
    """
    start, end = row["start"], row["end"]
    if row["evidence"]:
        return locate(text, row["evidence"], start or 0)
    return trimmed(text, (start, end)) if end <= len(text) and text[start:end].strip() else None


def _settle(rows: list[Row], current: list[Row], last_file_wins: bool) -> list[Row]:
    """Gives outcomes to the rows for one question about one pair, and returns those to store."""
    if last_file_wins:
        last = max(row["file"] for row in rows)
        _mark([row for row in rows if row["file"] != last], Outcome.SET_ASIDE, OUTRANKED)
        rows = _open(rows)
    telling = _telling(rows)
    if len({row["answer"] for row in telling}) > 1:
        _mark(rows, Outcome.REJECTED, CONTRADICTED)
        return []
    distinct = {_claim(row): row for row in telling}
    is_known = distinct.keys() == set(map(_claim, current))
    _mark(rows, Outcome.DUPLICATE)
    _mark(
        distinct.values(),
        Outcome.UNCHANGED if is_known else Outcome.CORRECTION if current else Outcome.STORED,
    )
    return [] if is_known else list(distinct.values())


def _telling(rows: list[Row]) -> list[Row]:
    """Drops the rows that add nothing.

    Beside a row with evidence, one without any that agrees or is unknown says only that the note was read.
    """
    cited = [row for row in rows if row["start"] is not None]
    silent = {UNKNOWN, *(row["answer"] for row in cited)} if cited else set()
    return [row for row in rows if row["start"] is not None or row["answer"] not in silent]


def _mark_partial(new: list[Row], delivered: list[Row], stored: list[Row]) -> None:
    """Marks as `partial` the new answers whose pair has no total yet.

    A pair has none while one of its answers is rejected, or a model's is left blank or deleted.
    """
    unreadable = {row["note_id"] for row in delivered if "question" not in row}
    of_pair = _grouped((row for row in delivered if "question" in row), _pair)
    answered = _grouped([*new, *stored], _pair)
    for row in new:
        own = of_pair[_pair(row)]
        due = {
            each["question"]
            for each in own
            if each["outcome"] != Outcome.SKIPPED or each["suggested"] in (YES, NO)
        }
        if any(each["suggested"] for each in own):
            due |= set(QUESTIONS) - {each["question"] for each in own}
        row["partial"] = row["note_id"] in unreadable or bool(
            due - {each["question"] for each in answered[_pair(row)]}
        )


def _grouped(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _claim(row: Row) -> tuple[Any, ...]:
    return row["answer"], row["start"], row["end"]


def _key(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in KEY)


def _pair(row: Row) -> tuple[Any, ...]:
    return row["note_id"], row["drug"], row["event"]


def _open(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["outcome"] is None]


def _mark(rows: Iterable[Row], outcome: Outcome, reason: str | None = None) -> None:
    for row in rows:
        row["outcome"], row["reason"] = outcome, reason
