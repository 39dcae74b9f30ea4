"""A list of patients: one id a line, or a table with a `patient_id` column."""

import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.blocks import Block, Piece, open_text, read_piece, sound_tables, within
from noterep.ingest.columns import Columns
from noterep.ingest.delimited import find_header, read_delimited
from noterep.ingest.files import format_of, is_readable, reading
from noterep.ingest.limits import Allowance
from noterep.ingest.settings import Dialect
from noterep.ingest.values import tidy
from noterep.ingest.workbooks import read_workbook

_COLUMNS = Columns(["patient_id"])
_MOST_IDS, _MOST_BYTES = 5_000_000, 64 << 20


def read_patient_list(path: str) -> pa.Array:
    with reading(path):
        tables = sound_tables(within(Allowance(_MOST_IDS, _MOST_BYTES), _blocks(path), path), path)
        ids = [tidy(table["patient_id"]).drop_null() for table in tables]
    if not any(map(len, ids)):
        raise InputError(f"{path}: there is no patient id in it.")
    return pc.unique(pa.concat_arrays(ids))


def _blocks(path: str) -> Iterator[Block]:
    form = format_of(path) if is_readable(path) else "delimited"
    if form == "workbook":
        return ((table, []) for table in read_workbook(path, _COLUMNS, may_lack_header=True))
    if form != "delimited":
        return read_piece(Piece(path), _COLUMNS, Dialect())
    with open_text(path, Dialect()) as file:
        text = file.read(_MOST_BYTES + 1)
    Allowance(_MOST_IDS, _MOST_BYTES).spend(path, max(map(text.count, "\r\n")), len(text))
    if _COLUMNS.missing(find_header(io.StringIO(text, newline=""), _COLUMNS)[0]):
        # Ids that were misread would stay in the warehouse unnoticed, so a second column is not guessed at.
        if any(separator in line.strip(",;\t |") for line in text.splitlines() for separator in ",;\t|"):
            raise InputError(f"{path}: give one id a line, or a header that names the column patient_id.")
        text = "patient_id\n" + "\n".join(line.strip(",;\t |") for line in text.splitlines())
    return read_delimited(io.StringIO(text, newline=""), path, _COLUMNS, Dialect(escape="quote"))
