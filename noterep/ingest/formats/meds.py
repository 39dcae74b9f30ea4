"""The Medical Event Data Standard, 0.3 and 0.4."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, complete_groups, greatest_by, mask, microseconds
from noterep.core.hashing import digest
from noterep.ingest.blocks import Block, Piece, read_piece
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile, format_of, is_readable
from noterep.ingest.formats.event_rows import dated, discharges, keyed, number_text
from noterep.ingest.formats.mapping import Has, Mapping, Table
from noterep.ingest.formats.meds_codes import MEASURED, read_codes
from noterep.ingest.formats.rows import Rows, like
from noterep.ingest.settings import Dialect, EventSource, NoteSource
from noterep.ingest.values import is_blank

_KEYS = ("subject_id", "time", "code")
_ENCOUNTERS = ("hadm_id", "visit_id", "visit_occurrence_id", "encounter_id")
# MEDS fixes only the codes of birth and death. These are the spellings of its converters from MIMIC-IV and OMOP.
_ADMISSIONS = (
    *("HOSPITAL_ADMISSION", "HOSPITAL_ADMISSION/*", "ADMISSION", "ADMISSION/*", "MIMIC_IV_Admission/*"),
    *("Visit/IP", "Visit/ERIP", "CMS Place of Service/21"),
)
_ER_VISITS = (
    *("ED_REGISTRATION", "ED_REGISTRATION/*", "MIMIC_IV_Transfer/Emergency Department"),
    *("Visit/ER", "Visit/ERIP", "CMS Place of Service/23"),
)
# MIMIC-IV's types of admission. Unlike these, OBSERVATION ADMIT is a stay of days.
_OBSERVATION_STAYS = [f"*/{kind} OBSERVATION*" for kind in ("EU", "AMBULATORY", "DIRECT")]
_LIKE_A_VISIT = r"(?i)^[^/]*(visit|admission|admit|encounter|patient|hospital|stay|place of service)"


def notes(source: NoteSource, has: Has) -> Mapping:
    return Mapping([Table("data", Columns((*_KEYS, "text_value"), ("note_id",)), _notes, finds=_shards)])


def events(source: EventSource, has: Has) -> Mapping:
    columns = Columns(_KEYS, ("numeric_value", "text_value", "table", "end", *_ENCOUNTERS))
    return Mapping([Table("data", columns, _events, finds=_shards, blocks=_whole_subjects)])


def _shards(files: list[SourceFile]) -> list[SourceFile]:
    """Picks the Parquet files or the table that hold the events.

    They are those under `data`, if the path is the data set's root, beside which lie metadata and labels.
    """
    files = [
        file
        for file in files
        if file.is_table or (is_readable(file.name) and format_of(file.name) == "parquet")
    ]
    in_data = [file for file in files if file.name.startswith("data/")]
    return in_data or [file for file in files if not file.name.startswith("metadata/")]


def _whole_subjects(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    """Cuts a shard between subjects, so that the rows of one visit can be compared."""
    tables = (table for table, _ in read_piece(piece, columns, dialect))
    return ((table.combine_chunks(), []) for table in complete_groups(tables, "subject_id"))


def _notes(rows: Rows) -> Iterator[Rows]:
    rows = rows.skip(~_has_code(rows.read("code"), rows.source.codes), "another code")
    rows = rows.skip(mask(rows.read("time", lambda times: times).is_null()), "no time")
    rows = rows.skip(mask(is_blank(rows.as_given("text_value"))), "no text")
    content = pa.table({name: rows.as_given(name) for name in (*_KEYS, "text_value")})
    made_up = pa.array(digest(content, content.column_names).view(np.uint64)).cast(pa.string())
    yield rows.define(
        note_id=pc.coalesce(rows.read("note_id"), made_up),
        patient_id=rows.read("subject_id", required=True),
        note_time=rows.time("time"),
        note_type=rows.read("code"),
        text=content["text_value"],
    )


def _events(rows: Rows) -> Iterator[Rows]:
    rows = rows.skip(rows.is_one_of("table", "visit_detail"), "a move within a visit")
    encounters = pc.coalesce(*map(rows.read, _ENCOUNTERS))
    rows = rows.define(
        written=rows.read("code"),
        encounter_id=pc.if_else(pc.is_in(encounters, pa.array(["0", "-1"])), None, encounters),
    )
    # meds_etl gives a visit a second row at its end, whose code is the place to which the patient went.
    rows = rows.skip(_is_later(rows, rows.is_one_of("table", "visit")), "a move within a visit")
    if not (rows.source.admissions or rows.source.observation_stays):
        is_observed = _has_code(rows["written"], _OBSERVATION_STAYS) & _has_code(rows["written"], _ADMISSIONS)
        rows = rows.skip(is_observed, "an observation stay")
    is_admission = _has_code(rows["written"], rows.source.admissions or _ADMISSIONS)
    is_er_visit = _has_code(rows["written"], rows.source.er_visits or _ER_VISITS)
    meanings = read_codes(rows.read("table"), rows["written"])
    is_known = mask(meanings["kind"].is_valid()) & ~is_admission & ~is_er_visit
    is_visit = mask(like(rows["written"], _LIKE_A_VISIT).is_valid()) | rows.is_one_of("table", "visit")
    rows.visits.add(rows["written"].filter(is_visit & ~is_known), is_admission.any())
    rows.skip(~is_known & ~is_admission & ~is_er_visit, "another code")

    visits = rows.define(code=pa.nulls(len(is_known), pa.string()))
    yield _dated(visits.where(is_er_visit), "er_visit")
    stays = visits.where(is_admission)
    stays = _dated(stays.skip(_is_later(stays, True), "a move within a visit"), "admission")
    yield stays
    yield discharges(stays, stays.known_time("end"))

    rows = rows.define(code=meanings["code"], code_system=meanings["system"], value=meanings["name"])
    for kind in pc.unique(meanings["kind"].filter(is_known)).to_pylist():
        yield _of_kind(rows.where(is_known & mask(pc.equal(meanings["kind"], kind))), kind)


def _of_kind(rows: Rows, kind: str) -> Rows:
    if kind == "death":
        return keyed(_of_subject(rows)).define(kind=kind, event_time=rows.known_time("time"))
    if kind == "sex":
        return _of_subject(rows).define(kind=kind)
    if kind == "birth":
        return _of_subject(dated(rows, kind, rows.known_time("time")))
    if kind == MEASURED:
        rows = rows.define(value=number_text(rows, "numeric_value"))
        return _dated(rows.skip(mask(rows["value"].is_null()), "another code"), "lab")
    if kind == "lab":
        rows = rows.define(value=pc.coalesce(number_text(rows, "numeric_value"), rows.read("text_value")))
    return _dated(rows, kind)


def _dated(rows: Rows, kind: str) -> Rows:
    return _of_subject(dated(rows, kind, rows.time("time")))


def _of_subject(rows: Rows) -> Rows:
    return rows.define(patient_id=rows.read("subject_id", required=True))


def _is_later(rows: Rows, among: np.ndarray | bool) -> np.ndarray:
    """Tells which of some rows come after another of them that has the same subject and encounter."""
    chosen = among & mask(rows["encounter_id"].is_valid())
    some, is_later = rows.where(chosen), np.zeros(len(chosen), bool)
    keys = pc.binary_join_element_wise(some.read("subject_id"), some["encounter_id"], "\0")
    times = microseconds(some.known_time("time"))
    is_later[chosen] = (times > -greatest_by(keys, -times)) & (times != NEVER)
    return is_later


def _has_code(codes: pa.Array, patterns: Sequence[str]) -> np.ndarray:
    wanted = re.compile("|".join(map(translate, patterns)))
    distinct = pc.unique(codes).drop_null().to_pylist()
    return mask(pc.is_in(codes, pa.array(list(filter(wanted.match, distinct)), pa.string())))
