"""Removes what is on the erased list from every Delta table and journal under the warehouse, and from its disk.

Tables are found by walking the folder, so that one that nobody registered cannot escape. Every step can be repeated.
"""

from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import write_deltalake

from noterep.core.arrays import conform
from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.warehouse.erased import Erased
from noterep.warehouse.journal import journals
from noterep.warehouse.listing import LOG, files_under, tables_among
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.scan import row_groups
from noterep.warehouse.tables import BUCKET, OWN_FOLDERS, UNTRACEABLE
from noterep.warehouse.writer import Writer, rewrite_options


def patient_tables(warehouse: Warehouse) -> list[str]:
    """Finds the tables that hold patient or note ids.

    It fails if one of them, which is then a user's own, cannot be purged.
    """
    found = []
    for table in sorted(tables_among(files_under(warehouse.location)) - {UNTRACEABLE}):
        delta = warehouse.delta(table)
        columns = {field.name for field in delta.schema().fields}
        if not columns & {"patient_id", "note_id"}:
            continue
        is_plain = (
            delta.protocol().min_reader_version == 1
            and delta.metadata().configuration.get("delta.appendOnly") != "true"
        )
        if "patient_id" not in columns or not is_plain:
            raise InputError(
                f"Patients cannot be erased from {warehouse.path(table)}: it has no patient_id, is append-only, "
                "or needs a newer Delta reader. Move it out of the warehouse."
            )
        found.append(table)
    return found


def count_erased(warehouse: Warehouse, table: str, erased: Erased, buckets: list[int]) -> int:
    rows = warehouse.every_row(table)
    columns = [name for name in ("patient_id", "filed_under", "note_id") if name in rows.schema.names]
    return sum(
        int(erased.covers(part).sum())
        for part in row_groups(rows, columns, _scope(table, rows.schema, buckets))
    )


def purge(warehouse: Writer, erased: Erased, buckets: list[int]) -> None:
    tables = patient_tables(warehouse)
    for table in tables:
        if table == "quarantine" or count_erased(warehouse, table, erased, buckets):
            _rewrite(warehouse, table, erased, buckets)
    if warehouse.has(UNTRACEABLE):  # it never saw these patients, but an earlier fit's files may have
        tables.append(UNTRACEABLE)
    _delete_unlisted_files(warehouse, tables)
    for journal in journals(warehouse.location).values():
        journal.purge(erased)


def _scope(table: str, schema: pa.Schema, buckets: list[int]) -> pc.Expression | None:
    if table == "quarantine" or BUCKET not in schema.names:
        return None
    return pc.field(BUCKET).isin(pa.array(buckets, pa.int32()))


def _rewrite(warehouse: Writer, table: str, erased: Erased, buckets: list[int]) -> None:
    """Writes a table again without the erased rows.

    It replaces whole buckets, so that the predicate that Delta logs names no patient.
    """
    with warehouse.changing(table) as delta:
        rows = warehouse.every_row(table)
        scope = _scope(table, rows.schema, buckets)

        def kept() -> Iterator[pa.Table]:
            for part in row_groups(rows, rows.schema.names, scope):
                part = part.filter(~erased.covers(part))
                yield erased.blank_doubtful(part) if table == "quarantine" else part

        batches = (batch for part in kept() for batch in conform(part, rows.schema).to_batches())
        write_deltalake(
            delta,
            pa.RecordBatchReader.from_batches(rows.schema, batches),
            mode="overwrite",
            predicate=None if scope is None else f"{BUCKET} IN ({', '.join(map(str, buckets))})",
            **rewrite_options(rows.schema.names),
        )


def _delete_unlisted_files(warehouse: Writer, tables: list[str]) -> None:
    """Deletes old versions' files, and what killed jobs left. VACUUM would spare those with a temporary name."""
    names = files_under(warehouse.location)
    listed = {
        f"{table}/{unquote(path)}" for table in tables for path in warehouse.files(table)["path"].to_pylist()
    }
    spared = tuple(f"{table}/" for table in tables_among(names) - {*tables, UNTRACEABLE})
    ours = tuple(f"{folder}/" for folder in OWN_FOLDERS)
    unlisted = [
        name for name in names if LOG not in name and name not in listed and not name.startswith(spared)
    ]
    doomed = [name for name in unlisted if name.startswith(ours)]
    if UNTRACEABLE not in tables:
        doomed += [name for name in names if name.startswith(f"{UNTRACEABLE}{LOG}")]
    for table in tables:
        if not f"{table}/".startswith(ours):
            doomed += [
                name for name in unlisted if name.startswith(f"{table}/") and name.endswith(".parquet")
            ]
            doomed += _older_log(warehouse, table, names)
    system, root = filesystem(warehouse.location)
    for name in doomed:
        warehouse.require_lock()
        system.delete_file(f"{root}/{name}")


def _older_log(warehouse: Warehouse, table: str, names: list[str]) -> list[str]:
    """Makes a checkpoint of a table, and lists the earlier entries of its log, which can then go.

    By default a table's log keeps ids in its statistics.
    """
    delta = warehouse.delta(table)
    delta.create_checkpoint()
    entries = [name for name in names if name.startswith(f"{table}{LOG}0")]
    return sorted(name for name in entries if name < f"{table}{LOG}{delta.version():020}")
