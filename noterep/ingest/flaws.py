"""Cells that a reader finds beyond reading, in a row that is otherwise whole.

The reader marks the cell. The row keeps its columns, so that it is quarantined under its ids, and only if that
column is used.
"""

from enum import StrEnum

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, with_columns
from noterep.core.errors import InputError

_MARK = "\ufdd0"  # Unicode reserves it for a program's own use


class Flaw(StrEnum):
    HALF_A_CHARACTER = "half of a character, such as a cut emoji"
    ERROR_CELL = "a cell with an error, or a formula that was never calculated"
    ROUNDED = "a number of over 15 digits, which a workbook rounds unless its cell is text"

    def marked(self, cell: str) -> str:
        return f"{_MARK}{self}{_MARK}{cell}"


def take_flaws(table: pa.Table) -> tuple[pa.Table, pa.Array | None]:
    """Gives the table without marks, and each row's first flaw if any row has one."""
    found = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.string() and pc.any(pc.starts_with(column, _MARK)).as_py():
            pattern = f"^{_MARK}(?P<flaw>{'|'.join(Flaw)}){_MARK}"
            found.append(pc.struct_field(pc.extract_regex(column, pattern), "flaw"))
            table = with_columns(table, **{name: pc.replace_substring_regex(column, pattern, "")})
    return table, as_array(pc.coalesce(*found)) if found else None


def refuse_flaws(table: pa.Table, path: str) -> None:
    """Refuses any flaw, for an input that has no quarantine."""
    flaws = take_flaws(table)[1]
    if flaws is not None and len(flaws := flaws.drop_null()):
        raise InputError(f"{path}: {len(flaws):,} rows cannot be read. The first has {flaws[0].as_py()}.")
