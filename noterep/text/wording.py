"""Tokens as a reader would want them: in plain words, and quoted from their notes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, microseconds, with_columns
from noterep.core.tokens import TOKEN_PARTS, make_tokens, split_tokens
from noterep.core.words import NEGATED, WORD, keys_of
from noterep.ingest.records import NOTES, Replacements
from noterep.text.stored import MENTIONS, dictionary_of, stored_annotator
from noterep.text.words import find_words
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients

_CONTEXT = 60  # characters on each side
_MARKS = {"allergy": "allergy to ", "high": "high ", "low": "low "}


class Sighting(NamedTuple):
    patient_id: str
    note_id: str
    token: str
    annotator: str


def plain_names(warehouse: Warehouse, sightings: Sequence[Sighting]) -> dict[str, str]:
    """Puts tokens into words, such as "no chest pain" for `disorder/chest_pain:negated`.

    A concept whose id is a code, such as a CUI, gets the term that one of the notes has for it.
    """
    examples = {each.token: each for each in sightings if not each.token.startswith(WORD)}
    coded = [each for each in examples.values() if "/" not in each.token]
    terms = {
        each.token: " ".join(text[start:end].split())
        for each, text, start, end in _mentions(warehouse, coded)
    }
    names = {each.token: _word_name(each.token) for each in sightings if each.token.startswith(WORD)}
    for token, parts in zip(
        examples, split_tokens(pa.array(list(examples), pa.string())).to_pylist(), strict=True
    ):
        concept, colon, mark = parts["concept_id"].rpartition(":")
        if not (colon and mark in _MARKS):
            concept, mark = parts["concept_id"], ""
        name = terms.get(token) or concept.split("/", 1)[-1].replace("_", " ")
        name = name.lower() if name[1:].islower() else name
        prefix = (
            "no " * parts["negated"]
            + "possible " * parts["uncertain"]
            + "family history of " * parts["family"]
        )
        names[token] = prefix + _MARKS.get(mark, "") + name
    return names


def snippets_of(
    warehouse: Warehouse, sightings: Sequence[Sighting], as_of: datetime
) -> dict[tuple[str, str], str]:
    """Quotes each token with the words around it, by patient and token, from its note as it was at a time."""
    words = [each for each in sightings if each.token.startswith(WORD)]
    concepts = [each for each in sightings if not each.token.startswith(WORD)]
    return {
        (each.patient_id, each.token): snippet(text, start, end)
        for each, text, start, end in chain(
            _mentions(warehouse, concepts, as_of), _words(warehouse, words, as_of)
        )
    }


def snippet(text: str, start: int, end: int) -> str:
    """Quotes a span with the whole words around it, on one line."""
    is_cut_before, is_cut_after = start > _CONTEXT, end + _CONTEXT < len(text)
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    before = f"…{before.partition(' ')[2]}" if is_cut_before else before
    after = f"{after.rpartition(' ')[0]}…" if is_cut_after else after
    return " ".join(f"{before}{text[start:end]}{after}".split())


def _word_name(token: str) -> str:
    letters = token.removeprefix(WORD).removesuffix(NEGATED)
    return f'the word "{letters}"' + ", negated" * token.endswith(NEGATED)


def _mentions(
    warehouse: Warehouse, sightings: Sequence[Sighting], as_of: datetime | None = None
) -> Iterator[tuple[Sighting, str, int, int]]:
    """Finds the note's text and the first span of each sighting. Notes that came annotated have none."""
    if not (sightings and warehouse.has(MENTIONS)):
        return
    where = _in_notes_of(wanted := _as_table(sightings))
    rows = warehouse.read(
        MENTIONS, ["patient_id", "note_id", "annotator", "version", "start", "end", *TOKEN_PARTS], where
    )
    rows = with_columns(rows, token=make_tokens(*(rows[name] for name in TOKEN_PARTS))).drop_columns(
        list(TOKEN_PARTS)
    )
    rows = rows.join(wanted, list(Sighting._fields), join_type="left semi").sort_by([("start", "descending")])
    by_version: dict[object, dict[Sighting, tuple[int, int]]] = {}
    for row in rows.to_pylist():
        sighting = Sighting(*(row[name] for name in Sighting._fields))
        by_version.setdefault(row["version"], {})[sighting] = row["start"], row["end"]
    for notes in _texts(warehouse, where, as_of):
        for version, text in zip(notes["version"].to_pylist(), notes["text"].to_pylist(), strict=True):
            for sighting, (start, end) in by_version.get(version, {}).items():
                yield sighting, text, start, end


def _words(
    warehouse: Warehouse, sightings: Sequence[Sighting], as_of: datetime
) -> Iterator[tuple[Sighting, str, int, int]]:
    """Finds the note's text and the first span of each sighting of a word. Spans are not stored, so it reads again."""
    for fingerprint in {each.annotator for each in sightings}:
        annotator = dictionary_of(stored_annotator(warehouse, fingerprint))
        wanted = _as_table([each for each in sightings if each.annotator == fingerprint])
        for notes in _texts(warehouse, _in_notes_of(wanted), as_of):
            pairs = wanted.join(notes, ["patient_id", "note_id"], join_type="inner")
            own, texts = pairs.select(Sighting._fields).to_pylist(), pairs["text"].to_pylist()
            for row, start, end in find_words(annotator, pairs["text"], keys_of(pairs["token"])):
                yield Sighting(**own[row]), texts[row], start, end


def _texts(warehouse: Warehouse, where: pc.Expression, as_of: datetime | None) -> Iterator[pa.Table]:
    """Reads some notes' versions: those that held at a time, or else all."""
    replacements = Replacements.read(warehouse, NOTES)
    for notes in warehouse.stream(
        NOTES, ["patient_id", "note_id", "version", "available_time", "text"], where
    ):
        if as_of:
            then, notes = pa.scalar(as_of, TIME).value, replacements.add_to(notes)
            since, until = (microseconds(notes[name]) for name in ("available_time", "replaced_at"))
            notes = notes.filter((since <= then) & (then < until))
        yield notes


def _as_table(sightings: Sequence[Sighting]) -> pa.Table:
    return pa.table(list(zip(*sightings, strict=True)), Sighting._fields)


def _in_notes_of(sightings: pa.Table) -> pc.Expression:
    return of_patients(pc.unique(sightings["patient_id"])) & pc.field("note_id").isin(
        pc.unique(sightings["note_id"])
    )
