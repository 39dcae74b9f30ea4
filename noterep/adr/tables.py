"""The ADR tables. docs/adr.md describes them."""

from typing import Any

import pyarrow as pa

from noterep.adr.scale import QUESTIONS
from noterep.core.arrays import TIME
from noterep.warehouse.selection import Selection
from noterep.warehouse.tables import UNTRACEABLE, Table

Row = dict[str, Any]  # of a table, by column

_TEXT, _NUMBER = pa.string(), pa.int32()
_IDS = [("note_id", _TEXT), ("patient_id", _TEXT)]
_PAIR = [("drug", _TEXT), ("event", _TEXT)]
_ANSWER = [("question", _NUMBER), ("answer", _TEXT), ("start", _NUMBER), ("end", _NUMBER)]
_CASE = [*_IDS, ("note_time", TIME), *_PAIR]
_VERSION = ("version", pa.int64())  # of the note

ANSWERS = Table(
    "answers",
    [
        *_IDS,
        *_PAIR,
        *_ANSWER,
        ("evidence", _TEXT),
        ("partial", pa.bool_()),
        ("note_version", pa.int64()),
    ],
)
KEY = ("note_id", "drug", "event", "question")
# For each question about each pair, the rows of the last run that answered it.
CURRENT_ANSWERS = Selection(ANSWERS, last_run_by=KEY)
# Hashes of a file with a question about a pair, and of the cells that it had for it when it was read.
ANSWERS_READ = Table("adr/answers_read", [*_IDS, ("place", _TEXT), ("cells", _TEXT)])

DRUG, EVENT = "drug", "event"  # the kinds of thing that a note names
_NOTE = [*_IDS, _VERSION, ("note_time", TIME), ("available_time", TIME)]
_NAMED = [(f"{kind}_{edge}", _NUMBER) for kind in (DRUG, EVENT) for edge in ("start", "end")]
_QUOTED = [("start", _NUMBER), ("end", _NUMBER), ("sentence", _TEXT)]
# The pairs that the first stage suspects in each version of a note.
REACTIONS = Table(
    "adr/reactions",
    [
        *_NOTE,
        *_PAIR,
        *_NAMED,
        *_QUOTED,
        ("confidence", pa.float32()),
        ("past", pa.bool_()),
        ("answers", pa.list_(pa.struct(_ANSWER))),
    ],
)
SIGHTING_FLAGS = ("started", "stopped", "is_old", "explained", "is_result", "improved")
# The drugs and events that each version of a note affirms, by which notes are linked.
SIGHTINGS = Table(
    "adr/sightings",
    [
        *_NOTE,
        ("name", _TEXT),
        ("name_start", _NUMBER),
        ("name_end", _NUMBER),
        *_QUOTED,
        *((flag, pa.bool_()) for flag in ("is_drug", *SIGHTING_FLAGS)),
    ],
)
# What the models made of a pair. It is kept apart from the worklist, so that a correction needs no encoder.
READINGS = Table(
    "adr/readings",
    [
        *_CASE,
        ("answers", pa.list_(pa.struct([*_ANSWER, ("confidence", pa.float32())]))),
        ("causality_category", _TEXT),
        _VERSION,
    ],
)
ANSWER_PARTS = {"": _TEXT, "_start": _NUMBER, "_end": _NUMBER, "_confidence": pa.float32(), "_source": _TEXT}
WORKLIST = Table(
    "adr_worklist",
    [
        *_CASE,
        ("total", _NUMBER),
        ("category", _TEXT),
        ("lowest", _NUMBER),
        ("highest", _NUMBER),
        ("causality_category", _TEXT),
        ("causality_model", _TEXT),
        *((f"q{number}{part}", kind) for number in QUESTIONS for part, kind in ANSWER_PARTS.items()),
        _VERSION,
    ],
)

# Where a case's answer is from. An answer with no note rests on a table, or on the source `events`.
CASE_ANSWER_PARTS = {"": _TEXT, "_source": _TEXT, "_note_id": _TEXT, "_start": _NUMBER, "_end": _NUMBER}
# One row for each patient's reaction, before reviewers' decisions. The queue is ranked by `confidence` alone.
CASES = Table(
    "adr/cases",
    [
        *((name, _TEXT) for name in ("case_id", "patient_id", "drug", "drug_class", "event")),
        ("first_time", TIME),
        ("last_time", TIME),
        ("confidence", pa.float32()),
        ("past", pa.bool_()),  # an old reaction, such as one in an allergy list
        ("linked", pa.bool_()),  # no note states it: the event only followed a drug that is known to cause it
        ("note_id", _TEXT),  # of the quoted sentence
        ("sentence", _TEXT),
        *((f"q{number}{part}", kind) for number in QUESTIONS for part, kind in CASE_ANSWER_PARTS.items()),
        ("total", _NUMBER),
        ("category", _TEXT),  # null while no question has an answer
    ],
)
# One row for each note of a case, which includes every note that an answer cites. `start` and `end` are the
# sentence's. A note that has only the drug, or only the event, has nulls for the other's span.
CASE_NOTES = Table(
    "adr/case_notes",
    [
        ("case_id", _TEXT),
        *_NOTE,
        *_NAMED,
        *_QUOTED,
        ("repeats", pa.bool_()),  # it only copies or recalls what an earlier note of the case said
    ],
)
# Each note that a case has ever had, with the case's names then and the note's own words for them. It is only added
# to, and outlives every repair, so that a case which is found again gets its old id.
CASE_IDS = Table(
    "adr/case_ids",
    [("case_id", _TEXT), *_IDS, ("note_time", TIME), *_PAIR, ("drug_words", _TEXT), ("event_words", _TEXT)],
)
# Who was given which drug and who had which event, whether or not there is a case. `kind` is DRUG or EVENT.
EXPOSURES = Table(
    "adr/exposures",
    [
        *((name, _TEXT) for name in ("patient_id", "kind", "name", "drug_class")),
        ("first_time", TIME),
        ("last_time", TIME),
    ],
)

TRAINING_PATIENTS = Table("adr/training_patients", [("patient_id", _TEXT), ("split", _TEXT)])
CAUSALITY = UNTRACEABLE  # the causality models' n-grams
BLENDS = Table(
    "adr/blends",
    [
        ("question", _NUMBER),
        ("buckets", pa.list_(pa.int64())),
        *((name, pa.list_(pa.float64())) for name in ("idf", "word_weights", "weights")),
    ],
)


def encoder_table(name: str) -> str:
    return f"adr/encoder/{name}"
