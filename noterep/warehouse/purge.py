"""Removes what is on the erased list from every Delta table under the warehouse, and from its disk.

Tables are found by walking the folder, so that one that nobody registered cannot escape. Every step can be repeated.
"""

from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import fs

from noterep.locations import filesystem
from noterep.warehouse.erased import Erased
from noterep.warehouse.reader import Warehouse, row_groups
from noterep.warehouse.tables import BUCKET, SCHEMAS
from noterep.warehouse.writer import write_arrow

_LOG = "/_delta_log/"


def patient_tables(warehouse: Warehouse) -> list[str]:
    tables = {name.split(_LOG)[0] for name in _files(warehouse) if _LOG in name and name.endswith(".json")}
    return [
        table
        for table in sorted(tables)
        if {"patient_id", "note_id"} & set(warehouse.every_row(table).schema.names)
    ]


def count_erased(warehouse: Warehouse, table: str, erased: Erased, buckets: list[int]) -> int:
    rows = warehouse.every_row(table)
    columns = [name for name in ("patient_id", "note_id", "row", "reason") if name in rows.schema.names]
    return sum(
        int(erased.covers(part).sum())
        for part in row_groups(rows, columns, _scope(table, rows.schema, buckets))
    )


def purge(warehouse: Warehouse, erased: Erased, buckets: list[int]) -> None:
    tables = patient_tables(warehouse)
    for table in tables:
        if table == "quarantine" or count_erased(warehouse, table, erased, buckets):
            _rewrite(warehouse, table, erased, buckets)
    _delete_unlisted_files(warehouse, tables)


def _scope(table: str, schema: pa.Schema, buckets: list[int]) -> pc.Expression | None:
    if table == "quarantine" or BUCKET not in schema.names:
        return None
    return pc.field(BUCKET).isin(pa.array(buckets, pa.int32()))


def _rewrite(warehouse: Warehouse, table: str, erased: Erased, buckets: list[int]) -> None:
    """Replaces whole buckets, so that the predicate that Delta logs names no patient."""
    rows = warehouse.every_row(table)
    scope = _scope(table, rows.schema, buckets)

    def kept() -> Iterator[pa.Table]:
        for part in row_groups(rows, rows.schema.names, scope):
            yield erased.blank_unattributed(part.filter(~erased.covers(part)))

    predicate = None if scope is None else f"{BUCKET} IN ({', '.join(map(str, buckets))})"
    write_arrow(warehouse.path(table), rows.schema, kept(), mode="overwrite", predicate=predicate)


def _delete_unlisted_files(warehouse: Warehouse, tables: list[str]) -> None:
    """Old versions' files, and what killed jobs left. VACUUM would spare those with a temporary name."""
    listed = {
        f"{table}/{unquote(path)}" for table in tables for path in warehouse.files(table)["path"].to_pylist()
    }
    names = _files(warehouse)
    without_patients = {
        name.split(_LOG)[0] for name in names if _LOG in name and name.endswith(".json")
    } - set(tables)
    ours = tuple(f"{folder}/" for folder in (*tables, *SCHEMAS, "feature_sets"))
    spared = tuple(f"{folder}/" for folder in without_patients)
    system, root = filesystem(warehouse.location)
    for name in names:
        if name.startswith(ours) and not name.startswith(spared) and _LOG not in name and name not in listed:
            system.delete_file(f"{root}/{name}")


def _files(warehouse: Warehouse) -> list[str]:
    system, root = filesystem(warehouse.location)
    found = system.get_file_info(fs.FileSelector(root, recursive=True))
    return [file.path.removeprefix(root).lstrip("/") for file in found if file.is_file]
