"""The canonical inputs: their columns, and what makes a row good."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, conform, mask, with_columns
from noterep.core.tokens import RESERVED, SEPARATOR, distinct_sorted, make_tokens, unjoin
from noterep.ingest.checking import Checker, rejects, with_defaults
from noterep.ingest.columns import Columns
from noterep.ingest.markup import column_signed, column_text, skip_textless
from noterep.ingest.outcomes import OUTCOME_FIELDS
from noterep.ingest.records import EVENTS, NOTES
from noterep.ingest.times import is_date, latest
from noterep.ingest.values import as_text, is_blank, read_choice, read_numbers, unless

_WHILE_JUDGING = [
    ("replaced_at", TIME),
    ("earliest", TIME),  # before which it was not available, if that is all that is known
    ("awaits_arrival", pa.bool_()),  # it has changed, at a time that nothing tells
    ("edited_time", TIME),  # when it was last changed, in a format that says so
    # A row may stand in for one of an earlier delivery, whose arrival it then takes, and perhaps its run too.
    ("arrived_in", pa.int64()),
    ("stored_in", pa.int64()),
    ("is_edit", pa.bool_()),  # of a version that a reload no longer has
    *OUTCOME_FIELDS,
]
# Here `delivered` is the run that first read the row's file, in a format that reads files again.
NOTE_ROWS = pa.schema([*NOTES.schema, ("tokens", pa.string()), *_WHILE_JUDGING])
EVENT_ROWS = pa.schema([*EVENTS.schema, ("event_key", pa.string()), *_WHILE_JUDGING])
ANNOTATED_NOTE = ["note_id", "patient_id", "note_time", "stated_time"]  # what its mentions share
UNMAPPED = "diagnoses are in a code system that cannot be mapped to CCS"
_CODE_SYSTEMS = {"icd9cm": "icd9cm", "icd10cm": "icd10cm"}
_CODED = ("diagnosis", "drug", "procedure", "lab", "sex")
_TIMELESS = ("death", "sex")  # a source may know that a patient is dead, and not when
_EVENT_KINDS = {
    kind.replace("_", ""): kind
    for kind in ("admission", "discharge", "er_visit", "visit_end", "birth", "death", *_CODED)
}
_SEXES = {word: sex for sex in ("female", "male") for word in (sex, sex[0])}
_FLAGS = {word: flag for flag in ("high", "low") for word in (flag, flag[0], 2 * flag[0])}


@dataclass(frozen=True)
class Input:
    name: str
    columns: Columns
    check: Callable[[Checker], tuple[pa.Table, pa.Table]]
    schema: pa.Schema

    def judged(self, checker: Checker, malformed: Sequence[str], file: str) -> Iterator[pa.Table]:
        """Checks a block, and gives its good rows, its rejected rows, and then the checker's counts.

        Good rows have no outcome yet; the others are `rejected`.
        """
        good, rejected = self.check(checker)
        yield conform(with_defaults(good, file=file, rows=1), self.schema)
        for others in filter(len, [rejects(rejected, malformed, file), *checker.counts]):
            yield conform(others, self.schema)
        checker.counts.clear()


def add_up(mentions: pa.Table) -> pa.Table:
    """Merges mentions into one row for each annotated note, with its distinct tokens."""
    carried = ("file", "delivered", "filed_under", "earliest", "arrived_in", "stored_in", "is_edit")
    extra = [(name, "max") for name in carried if name in mentions.column_names]
    notes = mentions.group_by(ANNOTATED_NOTE, use_threads=False).aggregate(
        [("tokens", "list"), ("rows", "sum"), *extra]
    )
    notes = notes.rename_columns(
        [name.removesuffix("_sum").removesuffix("_max") for name in notes.column_names]
    )
    tokens = distinct_sorted(unjoin(pc.binary_join(notes["tokens_list"], SEPARATOR)))
    return with_columns(
        notes.drop_columns("tokens_list"), tokens=pc.binary_join(tokens, SEPARATOR), deleted=False
    )


def _patients(checker: Checker) -> pa.Array:
    patients = checker.read("patient_id", required=True)
    checker.remark(
        mask(pc.ends_with(patients, ".0")), "rows have a patient_id that ends in .0, and 7.0 is not 7"
    )
    return patients


def _note_keys(checker: Checker) -> dict[str, pa.Array]:
    return {
        "note_id": checker.read("note_id", required=True),
        "patient_id": _patients(checker),
        "note_time": checker.time("note_time", required=True),
        "stated_time": checker.time("available_time"),
    }


def _check_notes(checker: Checker) -> tuple[pa.Table, pa.Table]:
    keys, deleted = _note_keys(checker), checker.flag("deleted")
    written = checker.as_given("text")
    checker.reject(mask(pc.and_not(is_blank(written), deleted)), "missing text")
    text = column_text(checker, written)
    signed = {} if text is written else {"signed": column_signed(checker, written)}
    good, rejected = checker.split(
        **keys, note_type=checker.read("note_type"), deleted=deleted, text=text, **signed
    )
    if signed:
        waits_for = [good[name] for name in ("signed", "earliest") if name in good.column_names]
        good = with_columns(good, earliest=latest(*waits_for))
    return skip_textless(checker, good), rejected


def _check_mentions(checker: Checker) -> tuple[pa.Table, pa.Table]:
    keys = _note_keys(checker)
    concepts = checker.read("concept_id", lambda ids: unless(ids, RESERVED), required=True)
    tokens = make_tokens(concepts, checker.flag("family"), checker.flag("negated"), checker.flag("uncertain"))
    good, rejected = checker.split(**keys, tokens=tokens)
    return add_up(with_defaults(good, rows=1)), rejected


def _check_events(checker: Checker) -> tuple[pa.Table, pa.Table]:
    patients, times = _patients(checker), checker.time("event_time")
    kinds = checker.read("kind", lambda words: read_choice(words, _EVENT_KINDS), required=True)
    checker.reject(mask(times.is_null()) & ~mask(pc.is_in(kinds, pa.array(_TIMELESS))), "missing event_time")
    systems = checker.read(
        "code_system", lambda names: pc.coalesce(read_choice(names, _CODE_SYSTEMS), as_text(names))
    )
    codes, written, is_sex = checker.read("code"), as_text(checker.read("value")), pc.equal(kinds, "sex")
    if pc.any(is_sex).as_py():  # which people write in either column
        sexes = pc.coalesce(codes, written)
        codes = pc.if_else(is_sex, pc.coalesce(read_choice(sexes, _SEXES), pc.utf8_lower(sexes)), codes)
        written = pc.if_else(is_sex, None, written)
    checker.reject(mask(pc.and_(pc.is_in(kinds, pa.array(_CODED)), codes.is_null())), "missing code")
    checker.remark(
        mask(pc.and_(pc.equal(kinds, "diagnosis"), systems.is_valid()))
        & ~mask(pc.is_in(systems, pa.array(list(_CODE_SYSTEMS)))),
        UNMAPPED,
    )
    values = read_numbers(written)
    return checker.split(
        patient_id=patients,
        event_time=times,
        stated_time=checker.time("available_time"),
        date_only=is_date(times),
        kind=kinds,
        code_system=systems,
        code=codes,
        value=values,
        value_text=pc.if_else(values.is_null(), written, None),
        flag=read_choice(checker.read("flag"), _FLAGS),
        encounter_id=checker.read("encounter_id"),
        event_id=checker.read("event_id"),
        deleted=checker.flag("deleted"),
    )


NOTE_INPUT = Input(
    "notes",
    Columns(
        ("note_id", "patient_id", "note_time", "text"),
        ("available_time", "note_type", "deleted"),
        excused={"text": "deleted"},
    ),
    _check_notes,
    NOTE_ROWS,
)
MENTION_INPUT = Input(
    "mentions",
    Columns(
        ("note_id", "patient_id", "note_time", "concept_id"),
        ("negated", "family", "uncertain", "available_time"),
    ),
    _check_mentions,
    NOTE_ROWS,
)
EVENT_INPUT = Input(
    "events",
    Columns(
        ("patient_id", "event_time", "kind"),
        ("code_system", "code", "value", "flag", "encounter_id", "event_id", "available_time", "deleted"),
    ),
    _check_events,
    EVENT_ROWS,
)


INPUTS = (NOTE_INPUT, MENTION_INPUT, EVENT_INPUT)
