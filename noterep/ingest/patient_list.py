"""A list of patients: one id a line, or a table with a `patient_id` column."""

import io

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.columns import Columns
from noterep.ingest.delimited import find_header, read_delimited
from noterep.ingest.files import open_input, reading
from noterep.ingest.values import tidy

_COLUMNS = Columns(["patient_id"])


def read_patient_list(path: str) -> pa.Array:
    with reading(path), io.TextIOWrapper(open_input(path), encoding="utf-8-sig", newline="") as file:
        text = file.read()
    if _COLUMNS.missing(find_header(io.StringIO(text, newline=""), _COLUMNS)[0]):
        # Ids that were misread would stay in the warehouse unnoticed, so a second column is not guessed at.
        if any(separator in line.strip(",;\t |") for line in text.splitlines() for separator in ",;\t|"):
            raise InputError(f"{path}: give one id a line, or a header that names the column patient_id.")
        text = "patient_id\n" + "\n".join(line.strip(",;\t |") for line in text.splitlines())
    ids = [pa.array([], pa.string())]
    for table, malformed in read_delimited(io.StringIO(text, newline=""), path, _COLUMNS, quoted=True):
        if malformed:
            raise InputError(f"{path}: {len(malformed):,} rows do not have the header's columns.")
        ids.append(tidy(table["patient_id"]).drop_null())
    if not any(map(len, ids)):
        raise InputError(f"{path}: there is no patient id in it.")
    return pc.unique(pa.concat_arrays(ids))
