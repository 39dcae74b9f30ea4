"""The notes and mentions of the OMOP Common Data Model, 5.3 and 5.4."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, mask, with_columns
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import Has, Join, Mapping, Table
from noterep.ingest.formats.omop_modifiers import FLAGS, REMARKS, read_modifiers
from noterep.ingest.formats.rows import Rows, agreed, like, matching, newest, of_table
from noterep.ingest.settings import NoteSource

_SECTION = "4307844"  # the concept of rows that stand for a whole section
_NO_NOTE = "its note is not in NOTE, or is there twice"


def notes(source: NoteSource, has: Has) -> Mapping:
    columns = Columns(
        ("note_id", "person_id", "note_date", "note_text"), ("note_datetime", "note_class_concept_id")
    )
    return Mapping([Table("NOTE", columns, _notes)])


def mentions(source: NoteSource, has: Has) -> Mapping:
    found = Columns(
        ("note_id", "note_nlp_concept_id", *(["nlp_system"] if source.nlp_system else [])),
        ("note_nlp_source_concept_id", "term_exists", "term_modifiers")
        + (() if source.nlp_system else ("nlp_system",)),
    )
    keys = Columns(("note_id", "person_id", "note_date"), ("note_datetime",))
    fields = [("note_time", TIME), ("concept_id", pa.string()), *((flag, pa.bool_()) for flag in FLAGS)]
    return Mapping(
        [Table("NOTE_NLP", found, _mentions), Table("NOTE", keys, lambda rows: [_note_keys(rows)])],
        join=Join(fields, _mentions_with_notes),
        unmatched=[_NO_NOTE],
    )


def _note_keys(rows: Rows) -> Rows:
    note_ids = rows.read("note_id", required=True)
    return rows.define(
        key=note_ids,
        note_id=note_ids,
        patient_id=rows.read("person_id", required=True),
        note_time=rows.first_time("note_datetime", "note_date"),
    )


def _notes(rows: Rows) -> Iterator[Rows]:
    yield _note_keys(rows).define(
        note_type=rows.read("note_class_concept_id"), text=rows.as_given("note_text")
    )


def _mentions(rows: Rows) -> Iterator[Rows]:
    if system := rows.source.nlp_system:
        rows = rows.skip(~rows.is_one_of("nlp_system", system), "of another nlp_system")
    rows = rows.skip(rows.is_one_of("note_nlp_concept_id", _SECTION), "a section")
    # Some tools write a word of the note, or nothing, as the concept, and a CUI as its source.
    concepts = pc.coalesce(
        like(rows.read("note_nlp_concept_id"), r"^(-?\d+|C\d{7})$"),
        like(rows.read("note_nlp_source_concept_id"), r"^C\d{7}$"),
    )
    rows = rows.define(concept_id=concepts).skip(mask(like(concepts, "^[1-9C]").is_null()), "no concept")
    rows.insist_on_one("nlp_system")
    modifiers = read_modifiers(rows.read("term_exists"), rows.read("term_modifiers"))
    for name, remark in REMARKS.items():
        rows.remark(mask(modifiers[name]), remark)
    note_ids = rows.read("note_id", required=True)
    yield rows.define(key=note_ids, note_id=note_ids, **{flag: modifiers[flag] for flag in FLAGS})


def _mentions_with_notes(rows: Rows) -> Iterator[Rows]:
    found = of_table(rows, "NOTE_NLP")
    found = newest(found, found["key"]).select(["note_id", "concept_id", *FLAGS, "file"])
    notes = matching(
        found["note_id"], agreed(of_table(rows, "NOTE"), "key", ["patient_id", "note_time"]), "key"
    )
    rows = rows.over(with_columns(found, patient_id=notes["patient_id"], note_time=notes["note_time"]))
    rows.reject(mask(notes["key"].is_null()), _NO_NOTE)
    yield rows
