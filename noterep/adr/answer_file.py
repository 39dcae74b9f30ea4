"""The source `answers`: its columns, and cells as people type them."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.scale import NO, QUESTIONS, UNKNOWN, YES
from noterep.adr.settings import LONGEST_NAME, plain_name
from noterep.core.arrays import mask, with_columns
from noterep.core.spreadsheets import unguarded
from noterep.ingest.blocks import Block
from noterep.ingest.checking import Checker, as_json, checking, rejects
from noterep.ingest.columns import Columns
from noterep.ingest.outcomes import Outcome
from noterep.ingest.times import TimeReader
from noterep.ingest.values import as_text, read_choice

ANSWER_COLUMNS = Columns(
    ("note_id", "question", "answer"),
    ("start", "end", "drug", "event", "evidence", "suggested", "on_record", "patient_id"),
)
# Not 1 and 0, which on a worksheet are points.
ANSWER_WORDS = (
    dict.fromkeys(("yes", "y", "true"), YES)
    | dict.fromkeys(("no", "n", "false"), NO)
    | dict.fromkeys(("unknown", "donotknow", "dontknow", "notknown", "unsure", "unk"), UNKNOWN)
)
_GROUPED = r"^[1-9]\d{0,2}(?:[,.'’\pZ]\d{3})+(?:[.,]00?)?$"  # noqa: RUF001 (the Swiss separator)
_NUMBER = r"^\+?\d+([.,]\d*)?([eE][+-]?\d+)?$"

Row = dict[str, Any]


def read_answers(files: Iterable[tuple[str, Iterable[Block]]], names: Mapping[str, str]) -> list[Row]:
    """Reads and checks the rows of the answer files.

    A good row has no `outcome` yet. `names` gives the drug or event that a term stands for.
    """
    rows = []
    for file, blocks in files:
        for table, malformed in blocks:
            with checking(file):
                good, rejected = _check(table, names)
            rows += with_columns(good, file=file).to_pylist()
            rows += rejects(rejected, malformed, file).to_pylist()
    return rows


def _check(table: pa.Table, names: Mapping[str, str]) -> tuple[pa.Table, pa.Table]:
    def read_name(terms: pa.Array) -> pa.Array:
        plain = [term and plain_name(term) for term in unguarded(as_text(terms)).to_pylist()]
        return pa.array(
            [None if not term or len(term) > LONGEST_NAME else names.get(term, term) for term in plain],
            pa.string(),
        )

    checker = Checker(table, TimeReader("UTC", None))
    columns = {
        "note_id": unguarded(checker.read("note_id", required=True)),
        "question": checker.read("question", _read_question, required=True),
        "answer": checker.read("answer", lambda words: read_choice(words, ANSWER_WORDS)),
        **{name: pc.utf8_lower(checker.read(name)) for name in ("suggested", "on_record")},
        **{name: unguarded(checker.read(name)) for name in ("evidence", "patient_id")},
        **{name: checker.read(name, _read_whole_number) for name in ("start", "end")},
        **{name: checker.read(name, read_name) for name in ("drug", "event")},
    }
    checker.reject(
        mask(pc.xor(columns["start"].is_null(), columns["end"].is_null())), "a span needs a start and an end"
    )
    outcomes, reasons = (
        pc.if_else(columns["answer"].is_null(), word, None) for word in (Outcome.SKIPPED, "no answer")
    )
    return checker.split(**columns, outcome=outcomes, reason=reasons, row=as_json(checker.table))


def _read_whole_number(cells: pa.Array) -> pa.Array:
    text = pc.utf8_normalize(as_text(cells), "NFKC")
    is_grouped = pc.match_substring_regex(text, _GROUPED)
    text = pc.if_else(is_grouped, pc.replace_substring_regex(text, r"\D(\d{3})", r"\1"), text)
    text = pc.if_else(pc.match_substring_regex(text, _NUMBER), pc.replace_substring(text, ",", "."), None)
    numbers = text.cast(pa.float64())
    is_whole = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(numbers, 2**31))
    return pc.if_else(is_whole, numbers, None).cast(pa.int32())


def _read_question(cells: pa.Array) -> pa.Array:
    numbers = _read_whole_number(pc.replace_substring_regex(as_text(cells), r"(?i)^(q|question)\s*", ""))
    return pc.if_else(pc.is_in(numbers, pa.array(QUESTIONS, pa.int32())), numbers, None)
