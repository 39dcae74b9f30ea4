"""The Medical Event Data Standard, 0.3 and 0.4."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.core.hashing import digest
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile, format_of, is_readable
from noterep.ingest.formats.mapping import Has, Mapping, Table
from noterep.ingest.formats.rows import Rows
from noterep.ingest.settings import EventSource, NoteSource
from noterep.ingest.values import is_blank

# MEDS fixes only the code of death. These are the spellings of its converters from MIMIC-IV and from OMOP.
_ADMISSIONS = ("HOSPITAL_ADMISSION*", "ADMISSION*", "Visit/IP", "Visit/ERIP")
_ER_VISITS = ("ED_REGISTRATION*", "Visit/ER", "Visit/ERIP")
_DIAGNOSES = [
    (re.compile(r"(?:DIAGNOSIS/+ICD/+|(?:DIAGNOSIS/+)?ICD(?=\d+CM))(9|10)(?:CM)?/+(.+)"), "icd{}cm"),
    (re.compile(r"(?:DIAGNOSIS/+)?(SNOMED|ICD9|ICD10)/+(.+)"), "{}"),
    (re.compile(r"DIAGNOSIS/+()(.+)"), "unknown"),
]
_KEYS = ("subject_id", "time", "code")


def notes(source: NoteSource, has: Has) -> Mapping:
    return Mapping([Table("data", Columns((*_KEYS, "text_value"), ("note_id",)), _notes, finds=_shards)])


def events(source: EventSource, has: Has) -> Mapping:
    return Mapping([Table("data", Columns(_KEYS), _events, finds=_shards)])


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


def _notes(rows: Rows) -> Iterator[Rows]:
    rows = _dated(rows.skip(~_has_code(rows, rows.source.codes), "another code"))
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
    codes = rows.read("code").dictionary_encode()
    diagnoses = pa.array(
        [_diagnosis(code) for code in codes.dictionary.to_pylist()],
        pa.struct({"code_system": pa.string(), "code": pa.string()}),
    ).take(codes.indices)
    kinds = {
        "death": _has_code(rows, ["MEDS_DEATH"]),
        "admission": _has_code(rows, rows.source.admissions or _ADMISSIONS),
        "er_visit": _has_code(rows, rows.source.er_visits or _ER_VISITS),
        "diagnosis": mask(diagnoses.is_valid()),
    }
    rows.skip(~np.any(list(kinds.values()), axis=0), "another code")
    rows = rows.define(**dict(zip(("code_system", "code"), diagnoses.flatten(), strict=True)))
    for kind, chosen in kinds.items():
        events = rows.where(chosen) if kind == "death" else _dated(rows.where(chosen))
        yield events.define(
            patient_id=events.read("subject_id", required=True),
            event_time=events.time("time"),
            kind=kind,
            undated=kind == "death",
        )


def _dated(rows: Rows) -> Rows:
    return rows.skip(mask(rows.read("time", lambda times: times).is_null()), "no time")


def _has_code(rows: Rows, patterns: Sequence[str]) -> np.ndarray:
    codes = rows.read("code")
    distinct = pc.unique(codes).drop_null().to_pylist()
    wanted = [code for code in distinct if any(fnmatchcase(code, pattern) for pattern in patterns)]
    return mask(pc.is_in(codes, pa.array(wanted, pa.string())))


def _diagnosis(code: str) -> tuple[str, str] | None:
    matches = ((spelling.fullmatch(code), system) for spelling, system in _DIAGNOSES)
    return next(((system.format(match[1]), match[2]) for match, system in matches if match), None)
