"""The OMOP Common Data Model, 5.3 and 5.4."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, mask, with_columns
from noterep.ingest.blocks import Block, Piece, is_athena, read_piece
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import Has, Join, Mapping, Table
from noterep.ingest.formats.omop_modifiers import FLAGS, REMARKS, read_modifiers
from noterep.ingest.formats.rows import Rows, agreed, matching, newest, of_table
from noterep.ingest.settings import Dialect, EventSource, NoteSource

_ADMISSIONS, _ER_VISITS = ("9201", "262", "8717"), ("9203", "262", "8870")
_SECTION = "4307844"  # the concept of rows that stand for a whole section
_ICD = {"ICD9CM": "icd9cm", "ICD10CM": "icd10cm"}
_NO_NOTE = "its note is not in NOTE, or is there twice"
_TEXT = pa.string()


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
    fields = [("note_time", TIME), ("concept_id", _TEXT), *((flag, pa.bool_()) for flag in FLAGS)]
    return Mapping(
        [Table("NOTE_NLP", found, _mentions), Table("NOTE", keys, lambda rows: [_note_keys(rows)])],
        join=Join(fields, _mentions_with_notes),
        unmatched=[_NO_NOTE],
    )


def events(source: EventSource, has: Has) -> Mapping:
    conditions = Columns(
        ("person_id", "condition_start_date", "condition_concept_id"),
        (
            "condition_start_datetime",
            "condition_source_concept_id",
            "condition_source_value",
            "condition_status_source_value",
        ),
    )
    visits = Columns(("person_id", "visit_start_date", "visit_concept_id"), ("visit_start_datetime",))
    concepts = Columns(("concept_id", "vocabulary_id", "concept_code"), ("domain_id",))
    ancestors = Columns(("ancestor_concept_id", "descendant_concept_id"))
    return Mapping(
        [
            Table("CONDITION_OCCURRENCE", conditions, _conditions, "diagnoses"),
            Table("VISIT_OCCURRENCE", visits, _visits, "admissions and ER visits"),
            Table("DEATH", Columns(("person_id", "death_date"), ("death_datetime",)), _deaths, "deaths"),
        ],
        [
            Table(
                "CONCEPT",
                concepts,
                _concepts,
                "ICD codes",
                blocks=_vocabulary,
                gives=[("system", _TEXT), ("code", _TEXT)],
            ),
            Table(
                "CONCEPT_ANCESTOR",
                ancestors,
                _narrower_visits,
                "visits of narrower concepts",
                gives=[("ancestor", _TEXT), ("descendant", _TEXT)],
            ),
        ],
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
        _like(rows.read("note_nlp_concept_id"), r"^(-?\d+|C\d{7})$"),
        _like(rows.read("note_nlp_source_concept_id"), r"^C\d{7}$"),
    )
    rows = rows.define(concept_id=concepts).skip(mask(_like(concepts, "^[1-9C]").is_null()), "no concept")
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


def _conditions(rows: Rows) -> Iterator[Rows]:
    status = rows.read("condition_status_source_value")
    rows = rows.skip(mask(_like(status, r"(?i)rule[d\W_]*out|\br/o\b").is_valid()), "a rule-out diagnosis")
    # The source's concept has the ICD code. `condition_source_value` may be of any system, so it is only kept.
    concepts = pc.coalesce(
        *(
            _like(rows.read(name), "^[1-9]")
            for name in ("condition_source_concept_id", "condition_concept_id")
        )
    )
    unlisted = pc.if_else(concepts.is_valid(), "OMOP", "unknown")
    yield _events(rows, "diagnosis", "condition_start").define(
        code_system=pc.coalesce(rows.look_up("CONCEPT", concepts, "system"), unlisted),
        code=pc.coalesce(
            rows.look_up("CONCEPT", concepts, "code"), concepts, rows.read("condition_source_value"), "0"
        ),
    )


def _visits(rows: Rows) -> Iterator[Rows]:
    ancestry = rows.lookups["CONCEPT_ANCESTOR"]
    kinds = {}
    for kind, concepts in _visit_concepts(rows.source).items():
        narrower = ancestry.filter(pc.field("ancestor").isin(concepts))["descendant"].to_pylist()
        kinds[kind] = rows.is_one_of("visit_concept_id", *concepts, *narrower)
    rows.skip(~kinds["admission"] & ~kinds["er_visit"], "another kind of visit")
    for kind, chosen in kinds.items():
        yield _events(rows.where(chosen), kind, "visit_start")


def _deaths(rows: Rows) -> Iterator[Rows]:
    yield _events(rows, "death", "death")


def _events(rows: Rows, kind: str, time: str) -> Rows:
    return rows.define(
        patient_id=rows.read("person_id", required=True),
        event_time=rows.first_time(f"{time}_datetime", f"{time}_date"),
        kind=kind,
    )


def _concepts(rows: Rows) -> Iterator[Rows]:
    rows = rows.where(rows.is_one_of("vocabulary_id", *_ICD) | rows.is_one_of("domain_id", "Condition"))
    vocabularies = rows.read("vocabulary_id")
    ours = pc.take(list(_ICD.values()), pc.index_in(pc.utf8_upper(vocabularies), pa.array(list(_ICD))))
    yield rows.define(
        key=rows.read("concept_id"), system=pc.coalesce(ours, vocabularies), code=rows.read("concept_code")
    )


def _narrower_visits(rows: Rows) -> Iterator[Rows]:
    wanted = [concept for concepts in _visit_concepts(rows.source).values() for concept in concepts]
    rows = rows.where(rows.is_one_of("ancestor_concept_id", *wanted))
    yield rows.define(
        ancestor=rows.read("ancestor_concept_id"), descendant=rows.read("descendant_concept_id")
    )


def _visit_concepts(source: EventSource) -> dict[str, tuple[str, ...]]:
    return {"admission": source.admissions or _ADMISSIONS, "er_visit": source.er_visits or _ER_VISITS}


def _vocabulary(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    quoted = dialect.quoted and not is_athena(piece.path, dialect)
    return read_piece(piece, columns, dialect.model_copy(update={"quoted": quoted}))


def _like(text: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, pattern), text, pa.scalar(None, _TEXT))
