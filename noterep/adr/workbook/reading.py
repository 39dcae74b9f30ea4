"""Reads the cells of a filled-in workbook, or of a CSV file that it was saved as."""

import re
from collections.abc import Iterable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.answer_file import ANSWER_WORDS, Row
from noterep.adr.overlay import CONFIRMED, DISMISSED, DUPLICATE
from noterep.adr.scale import QUESTIONS
from noterep.adr.workbook.layout import COLUMNS, TYPED
from noterep.core.arrays import with_columns
from noterep.core.spreadsheets import unguarded
from noterep.ingest.blocks import Block
from noterep.ingest.checking import Checker, as_json, checking, rejects
from noterep.ingest.columns import Columns
from noterep.ingest.outcomes import Outcome
from noterep.ingest.times import TimeReader
from noterep.ingest.values import as_text, read_choice, tidy

NAMING = ("case_id", "patient_id", "drug", "event", "stamp")
_NAMES = {column.heading: column.name for column in COLUMNS if column.name in (*NAMING, *TYPED)}
CASE_COLUMNS = Columns(["Decision"], [heading for heading in _NAMES if heading != "Decision"])
DECIDING = tuple(name for name in TYPED if name != "reviewer")  # a name alone decides nothing
UNTOUCHED = "no decision"

_WORDS = {
    column.name: {re.sub(r"\W", "", choice): choice for choice in column.choices}
    for column in COLUMNS
    if column.choices
}
_WORDS |= {f"q{number}": ANSWER_WORDS for number in QUESTIONS}
_WORDS["decision"] |= {"confirm": CONFIRMED, "dismiss": DISMISSED}
_WORDS["decision"] |= {"yes": CONFIRMED, "no": DISMISSED, "dup": DUPLICATE}
_WORDS["seriousness"] |= {"hospitalisation": "hospitalization", "nonserious": "not serious"}


def read_case_rows(files: Iterable[tuple[str, Iterable[Block]]]) -> list[Row]:
    """Reads and checks the rows. One that is good and filled in has no `outcome` yet, and its cells in `typed`.

    A row without a reviewer takes the name on the file's other rows, if they all have the same.
    """
    rows = []
    for file, blocks in files:
        own, names = list[Row](), dict[str, str]()
        for table, malformed in blocks:
            table = table.rename_columns([_NAMES[heading] for heading in table.column_names])
            with checking(file):
                good, rejected = _check(table)
            own += with_columns(good, file=file).to_pylist() + rejects(rejected, malformed, file).to_pylist()
            given = unguarded(tidy(table["reviewer"])) if "reviewer" in table.column_names else pa.nulls(0)
            names |= {" ".join(name.casefold().split()): name for name in given.drop_null().to_pylist()[::-1]}
        only_name = next(iter(names.values())) if len(names) == 1 else None
        rows += [row | {"reviewer": row.get("reviewer") or only_name} for row in own]
    return rows


def _check(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    checker = Checker(table, TimeReader("UTC", None))
    columns = {
        name: checker.read(name, partial(read_choice, choices=_WORDS[name]) if name in _WORDS else _read_text)
        for name in (*NAMING, *TYPED)
    }
    typed = {name: columns.pop(name) for name in DECIDING}
    is_untouched = pc.coalesce(*typed.values()).is_null()
    columns["typed"] = pa.StructArray.from_arrays(typed.values(), list(typed))
    outcomes, reasons = (pc.if_else(is_untouched, word, None) for word in (Outcome.SKIPPED, UNTOUCHED))
    return checker.split(**columns, outcome=outcomes, reason=reasons, row=as_json(checker.table))


def _read_text(cells: pa.Array) -> pa.Array:
    return unguarded(as_text(cells))
