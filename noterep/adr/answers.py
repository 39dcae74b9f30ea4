"""The answers that count now, and the notes that they are about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answer_file import Row
from noterep.adr.answer_versions import Stored
from noterep.adr.reviews import Answer, Given
from noterep.adr.spans import Span, locate
from noterep.adr.tables import ANSWERS, ANSWERS_READ, CURRENT_ANSWERS, KEY, WORKLIST
from noterep.ingest.records import CURRENT_NOTES, NOTE_FIELDS, NOTES
from noterep.ingest.twins import distinct_ids
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, of_patients

if TYPE_CHECKING:
    from noterep.adr.knowledge import Knowledge


def current_notes(warehouse: Warehouse, note_ids: Iterable[str]) -> dict[str, Row]:
    """Reads some notes, less their text, by id. A retracted note is left out."""
    where = pc.field("note_id").isin(pa.array(set(note_ids), pa.string()))
    notes = CURRENT_NOTES.read(warehouse, [*dict(NOTE_FIELDS), "version"], where)
    return {note["note_id"]: note for note in notes.to_pylist()}


def read_texts(warehouse: Warehouse, notes: Sequence[Row]) -> dict[int, str]:
    """Reads the text of these notes, by `version`."""
    if not notes:
        return {}
    where = of_patients(pa.array({note["patient_id"] for note in notes}, pa.string()))
    where &= pc.field("version").isin(pa.array([note["version"] for note in notes], pa.int64()))
    texts = warehouse.read(NOTES, ["version", "text"], where)
    return dict(zip(*texts.to_pydict().values(), strict=True))


def current_answers(warehouse: Warehouse) -> pa.Table:
    return CURRENT_ANSWERS.read(warehouse, ANSWERS.schema.names)


def read_stored(warehouse: Warehouse, note_ids: Iterable[str]) -> Stored:
    notes = current_notes(warehouse, note_ids)
    texts = read_texts(warehouse, list(notes.values()))
    said = warehouse.read(ANSWERS_READ, ["place", "cells", RUN]).sort_by(RUN)
    return Stored(
        {name: note | {"text": texts[note["version"]]} for name, note in notes.items()},
        current_answers(warehouse).to_pylist(),
        dict(zip(said["place"].to_pylist(), said["cells"].to_pylist(), strict=True)),
        frozenset(distinct_ids(warehouse.read(WORKLIST, ["drug", "event"]).columns).to_pylist()),
    )


def given_in(answers: pa.Table, warehouse: Warehouse, knowledge: "Knowledge") -> list[Given]:
    """Groups rows of `answers` by note, drug and event, under the names that those have today.

    An answer outlives an amendment of its note, and its evidence is looked for in the new text.
    """
    rows = answers.sort_by([(name, "ascending") for name in (*KEY, "start", "end")]).to_pylist()
    notes = current_notes(warehouse, (row["note_id"] for row in rows)) if rows else {}
    rows = [row | {"note": notes[row["note_id"]]} for row in rows if row["note_id"] in notes]
    amended = [
        row["note"] for row in rows if row["evidence"] and row["note_version"] != row["note"]["version"]
    ]
    texts = read_texts(warehouse, amended)
    of_case: dict[tuple[Any, ...], dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        of_case[row["note_id"], row["drug"], row["event"]][row["question"]].append(row)
    return [
        Given(
            notes[note_id],
            drug and knowledge.name_of(drug),
            event and knowledge.name_of(event),
            {
                number: Answer(own[0]["answer"], tuple(filter(None, (_span(row, texts) for row in own))))
                for number, own in questions.items()
            },
            is_complete=not all(own[0]["partial"] for own in questions.values()),
        )
        for (note_id, drug, event), questions in of_case.items()
    ]


def _span(row: Row, texts: dict[int, str]) -> Span | None:
    if row["start"] is None:
        return None
    if row["note_version"] == row["note"]["version"]:
        return row["start"], row["end"]
    return locate(texts[row["note"]["version"]] or "", row["evidence"], row["start"])
