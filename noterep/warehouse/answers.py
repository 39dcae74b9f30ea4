"""The answers that count now, and the notes that they are about. All of it is read without a JVM."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.reviews import Answer, Given
from noterep.adr.spans import Span, locate
from noterep.sources.answer_versions import Record
from noterep.sources.answers import KEY, Row
from noterep.warehouse.patients import of_patients, read_ends
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import ADR_SAID, BUCKET, RUN, SCHEMAS


def still_current(warehouse: Warehouse, rows: pa.Table) -> pa.Table:
    """The rows whose `version` of a note has not been replaced."""
    return rows.filter(pc.invert(pc.is_in(rows["version"], read_ends(warehouse).versions)))


def current_notes(warehouse: Warehouse, note_ids: Iterable[str]) -> dict[str, Row]:
    """By id, and less their text. A retracted note is left out."""
    where = pc.field("note_id").isin(pa.array(set(note_ids), pa.string())) & ~pc.field("deleted")
    notes = warehouse.read("notes", ["note_id", "patient_id", "note_time", "version"], where)
    return {note["note_id"]: note for note in still_current(warehouse, notes).to_pylist()}


def read_texts(warehouse: Warehouse, notes: Sequence[Row]) -> dict[int, str]:
    """The text of these notes, by `version`."""
    if not notes:
        return {}
    where = of_patients(pa.array({note["patient_id"] for note in notes}, pa.string()))
    where &= pc.field("version").isin(pa.array([note["version"] for note in notes], pa.int64()))
    texts = warehouse.read("notes", ["version", "text"], where)
    return dict(zip(*texts.to_pydict().values(), strict=True))


def current_answers(warehouse: Warehouse) -> pa.Table:
    """For each question about each pair, the rows of the last run that answered it."""
    rows = warehouse.read("answers", [*SCHEMAS["answers"].names, RUN, BUCKET])
    keys = rows.select([*KEY, RUN]).to_pandas()
    return rows.filter((keys[RUN] == keys.groupby(list(KEY), dropna=False)[RUN].transform("max")).to_numpy())


def read_record(warehouse: Warehouse, note_ids: Iterable[str]) -> Record:
    notes = current_notes(warehouse, note_ids)
    texts = read_texts(warehouse, list(notes.values()))
    said = warehouse.read(ADR_SAID, ["place", "cells", RUN]).sort_by(RUN)
    return Record(
        {name: note | {"text": texts[note["version"]]} for name, note in notes.items()},
        current_answers(warehouse).to_pylist(),
        dict(zip(said["place"].to_pylist(), said["cells"].to_pylist(), strict=True)),
    )


def read_given(warehouse: Warehouse) -> list[Given]:
    """An answer outlives an amendment of its note, and its evidence is looked for in the new text."""
    rows = (
        current_answers(warehouse)
        .sort_by([(name, "ascending") for name in (*KEY, "start", "end")])
        .to_pylist()
    )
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
            drug,
            event,
            {
                number: Answer(own[0]["answer"], tuple(filter(None, (_span(row, texts) for row in own))))
                for number, own in questions.items()
            },
            is_whole=not all(own[0]["partial"] for own in questions.values()),
        )
        for (note_id, drug, event), questions in of_case.items()
    ]


def _span(row: Row, texts: dict[int, str]) -> Span | None:
    if row["start"] is None:
        return None
    if row["note_version"] == row["note"]["version"]:
        return row["start"], row["end"]
    return locate(texts[row["note"]["version"]] or "", row["evidence"], row["start"])
