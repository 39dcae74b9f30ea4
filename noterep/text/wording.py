"""Tokens as a reader would want them: in plain words, and quoted from their notes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, microseconds, with_columns
from noterep.core.tokens import make_tokens, split_tokens
from noterep.ingest.records import NOTES, Replacements
from noterep.text.stored import MENTIONS
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients

_CONTEXT = 60  # characters on each side


class Sighting(NamedTuple):
    patient_id: str
    note_id: str
    token: str
    annotator: str


def plain_names(warehouse: Warehouse, sightings: Sequence[Sighting]) -> dict[str, str]:
    """Puts tokens into words, such as "no chest pain" for `disorder/chest_pain:negated`.

    A concept whose id is a code, such as a CUI, gets the term that one of the notes has for it.
    """
    examples = {each.token: each for each in sightings}
    coded = [each for each in examples.values() if "/" not in each.token]
    terms = {
        each.token: " ".join(text[start:end].split())
        for each, text, start, end in _mentions(warehouse, coded)
    }
    names = {}
    for token, parts in zip(
        examples, split_tokens(pa.array(list(examples), pa.string())).to_pylist(), strict=True
    ):
        name = terms.get(token) or parts["concept_id"].split("/", 1)[-1].replace("_", " ")
        name = name.lower() if name[1:].islower() else name
        prefix = (
            "no " * parts["negated"]
            + "possible " * parts["uncertain"]
            + "family history of " * parts["family"]
        )
        names[token] = prefix + name
    return names


def snippets_of(
    warehouse: Warehouse, sightings: Sequence[Sighting], as_of: datetime
) -> dict[tuple[str, str], str]:
    """Quotes each token with the words around it, by patient and token, from its note as it was at a time."""
    return {
        (each.patient_id, each.token): snippet(text, start, end)
        for each, text, start, end in _mentions(warehouse, sightings, as_of)
    }


def snippet(text: str, start: int, end: int) -> str:
    """Quotes a span with the whole words around it, on one line."""
    is_cut_before, is_cut_after = start > _CONTEXT, end + _CONTEXT < len(text)
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    before = f"…{before.partition(' ')[2]}" if is_cut_before else before
    after = f"{after.rpartition(' ')[0]}…" if is_cut_after else after
    return " ".join(f"{before}{text[start:end]}{after}".split())


def _mentions(
    warehouse: Warehouse, sightings: Sequence[Sighting], as_of: datetime | None = None
) -> Iterator[tuple[Sighting, str, int, int]]:
    """Finds the note's text and the first span of each sighting. Notes that came annotated have none."""
    if not (sightings and warehouse.has(MENTIONS)):
        return
    wanted = pa.table(list(zip(*sightings, strict=True)), Sighting._fields)
    where = of_patients(pc.unique(wanted["patient_id"])) & pc.field("note_id").isin(
        pc.unique(wanted["note_id"])
    )
    flags = ("concept_id", "family", "negated", "uncertain")
    rows = warehouse.read(
        MENTIONS, ["patient_id", "note_id", "annotator", "version", "start", "end", *flags], where
    )
    rows = with_columns(rows, token=make_tokens(*(rows[name] for name in flags))).drop_columns(list(flags))
    rows = rows.join(wanted, list(Sighting._fields), join_type="left semi").sort_by([("start", "descending")])
    by_version: dict[object, dict[Sighting, tuple[int, int]]] = {}
    for row in rows.to_pylist():
        sighting = Sighting(*(row[name] for name in Sighting._fields))
        by_version.setdefault(row["version"], {})[sighting] = row["start"], row["end"]
    replacements = Replacements.read(warehouse, NOTES)
    for notes in warehouse.stream(NOTES, ["version", "available_time", "text"], where):
        if as_of:
            then, notes = pa.scalar(as_of, TIME).value, replacements.add_to(notes)
            since, until = (microseconds(notes[name]) for name in ("available_time", "replaced_at"))
            notes = notes.filter((since <= then) & (then < until))
        for version, text in zip(notes["version"].to_pylist(), notes["text"].to_pylist(), strict=True):
            for sighting, (start, end) in by_version.get(version, {}).items():
                yield sighting, text, start, end
