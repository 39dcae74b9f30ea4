"""Turns reviewers' decisions about cases into answers about notes, which is what the models learn from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from noterep.adr.answers.given import Answer, Answers, Given
from noterep.adr.answers.stored import current_notes, read_texts
from noterep.adr.decisions.book import CaseBook
from noterep.adr.decisions.overlay import CONFIRMED, DISMISSED
from noterep.adr.scale import IS_REACTION, NO, QUESTIONS, REVIEWER, YES
from noterep.adr.spans import locate
from noterep.adr.tables import Row
from noterep.warehouse.reader import Warehouse


def read_decided(warehouse: Warehouse) -> list[Given]:
    """Reads what the confirmed and the dismissed cases say about each of their notes."""
    cases = CaseBook(warehouse).standing().filter(pc.field("status").isin([CONFIRMED, DISMISSED])).to_pylist()
    columns = ["note_id", *(f"q{number}_note_id" for number in QUESTIONS)]
    notes = (
        current_notes(warehouse, {case[name] for case in cases for name in columns} - {None}) if cases else {}
    )
    by_version = read_texts(warehouse, list(notes.values()))
    texts = {note_id: by_version[note["version"]] or "" for note_id, note in notes.items()}
    given = []
    for case in cases:
        of_note: dict[str, Answers] = defaultdict(dict)
        for note_id, number, answer in _answers(case, texts):
            of_note[note_id][number] = answer
        given += [
            Given(notes[note_id], case["drug"], case["event"], answers, QUESTIONS.keys() <= answers.keys())
            for note_id, answers in of_note.items()
        ]
    return given


def _answers(case: Row, texts: dict[str, str]) -> Iterator[tuple[str, int, Answer]]:
    """Gives each answer that the reviewer stands by, with its note. One whose evidence has gone is left out.

    To confirm a case is to accept all its answers. Otherwise only the corrected would be known, and those are just
    the ones that the first stage gets wrong.
    """
    is_confirmed = case["status"] == CONFIRMED
    said: list[tuple[Any, ...]] = [
        (
            number,
            case[f"q{number}"],
            *(case[f"q{number}_{part}"] for part in ("note_id", "evidence", "start")),
        )
        for number in QUESTIONS
        if is_confirmed or case[f"q{number}_source"] == REVIEWER
    ]
    if not case["linked"]:  # or else no one note has the drug and the event
        verdict = (YES, case["note_id"], case["sentence"], 0) if is_confirmed else (NO, None, None, 0)
        said.append((IS_REACTION, *verdict))
    for number, answer, cited, words, near in said:
        if (note_id := cited or case["note_id"]) in texts:
            span = locate(texts[note_id], words, near or 0) if cited and words else None
            if span or not cited:
                yield note_id, number, Answer(answer, (span,) if span else ())
