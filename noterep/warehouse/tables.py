"""The tables' names and columns. docs/tables.md describes them."""

import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from noterep.adr.schemas import ANSWER_ROWS, READINGS, SAID, WORKLIST
from noterep.arrays import TIME, Column, whole

RUN = "_run"
# Files are laid out by a hash of the patient id, so that Delta's log can locate a patient without naming one.
BUCKET = "_bucket"
BUCKETS = 4096
GIVEN = "given"  # the annotator of notes that came annotated
ADR_READINGS, ADR_PATIENTS, ADR_SAID = "adr/readings", "adr/training_patients", "adr/answers_read"
ADR_CAUSALITY = "adr/causality"  # holds note text that cannot be traced to a patient

_TEXT, _FLAG = pa.string(), pa.bool_()
_NOTE = [("note_id", _TEXT), ("patient_id", _TEXT), ("note_time", TIME), ("available_time", TIME)]
_VERSION = ("version", pa.int64())

SCHEMAS = {
    "notes": pa.schema(
        [
            *_NOTE,
            ("note_type", _TEXT),
            ("deleted", _FLAG),
            ("text", _TEXT),
            _VERSION,
            ("stated_time", TIME),
            ("digest", pa.int64()),
        ]
    ),
    "replacements": pa.schema([*_NOTE[:3], _VERSION, ("replaced_at", TIME)]),
    "mentions": pa.schema(
        [
            *_NOTE,
            ("concept_id", _TEXT),
            ("start", pa.int32()),
            ("end", pa.int32()),
            ("negated", _FLAG),
            ("family", _FLAG),
            ("uncertain", _FLAG),
            ("cue", _TEXT),
            _VERSION,
            ("annotator", _TEXT),
        ]
    ),
    "note_tokens": pa.schema(
        [*_NOTE, ("tokens", pa.list_(_TEXT)), _VERSION, ("annotator", _TEXT), ("ingested", pa.int64())]
    ),
    "events": pa.schema(
        [
            ("patient_id", _TEXT),
            ("event_time", TIME),
            ("date_only", _FLAG),
            ("kind", _TEXT),
            ("code_system", _TEXT),
            ("code", _TEXT),
        ]
    ),
    "cohort": pa.schema([("patient_id", _TEXT), ("index_time", TIME), ("split", _TEXT)]),
    "quarantine": pa.schema(
        [
            ("source", _TEXT),
            ("file", _TEXT),
            ("reason", _TEXT),
            ("patient_id", _TEXT),
            ("row", _TEXT),
            ("rows", pa.int64()),
        ]
    ),
    "answers": ANSWER_ROWS,
    "adr_worklist": WORKLIST,
    ADR_READINGS: READINGS,
    ADR_SAID: SAID,
    ADR_PATIENTS: pa.schema([("patient_id", _TEXT), ("split", _TEXT)]),
    "vocabulary": pa.schema([("token", _TEXT), ("n_notes", pa.int64())]),
    "cooccurrence": pa.schema([("window", pa.int32()), ("stripe", pa.int32()), ("cells", pa.binary())]),
    "runs": pa.schema(
        [
            ("run", pa.int64()),
            ("command", _TEXT),
            ("started", TIME),
            ("finished", TIME),
            ("counts", _TEXT),
            ("seconds", _TEXT),
            ("state", _TEXT),
        ]
    ),
}
OWN_FOLDERS = (*SCHEMAS, "feature_sets", "adr", "_training")  # erasure deletes any stray file in these

_BOOKKEEPING = ("version", "annotator", "ingested", "stated_time", "digest", "note_version")
PUBLIC_COLUMNS = {
    table: [name for name in SCHEMAS[table].names if name not in _BOOKKEEPING]
    for table in (
        "notes",
        "mentions",
        "note_tokens",
        "events",
        "cohort",
        "quarantine",
        "answers",
        "adr_worklist",
    )
}


def version_table(feature_set: str, version: int, table: str) -> str:
    return f"feature_sets/{feature_set}/v{version}/{table}"


def encoder_table(table: str) -> str:
    return f"adr/encoder/{table}"


def annotator_table(fingerprint: str) -> str:
    return f"annotators/{fingerprint}"


def table_properties(columns: Sequence[str]) -> dict[str, str]:
    """By default Delta's log would keep the least and greatest value of every column, note text included."""
    return {
        "delta.dataSkippingStatsColumns": ",".join(name for name in (RUN, BUCKET) if name in columns),
        "delta.checkpointInterval": "100",  # Spark takes seconds over one; compaction makes them sooner
    }


def buckets_of(patient_ids: Column) -> np.ndarray:
    """CRC-32, because Spark has it too."""
    encoded = whole(patient_ids).fill_null("").dictionary_encode()
    buckets = [zlib.crc32(name.encode()) % BUCKETS for name in encoded.dictionary.to_pylist()]
    return np.array(buckets, np.int32)[encoded.indices.to_numpy()]
