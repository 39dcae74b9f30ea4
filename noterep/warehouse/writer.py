"""A run in progress. What it writes stays invisible to others until `publish`, which is one commit."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from deltalake import WriterProperties, write_deltalake

from noterep.arrays import conform, with_columns
from noterep.errors import InputError
from noterep.locations import for_deltalake, local_path
from noterep.warehouse.lock import lock
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import TableState
from noterep.warehouse.tables import BUCKET, RUN, SCHEMAS, buckets_of, table_properties

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Writer(Warehouse):
    """Its `state` is the draft of the next one, so a job reads its own writes."""

    def __init__(self, location: str, holds_lock: Callable[[], bool]) -> None:
        super().__init__(location)
        self._holds_lock = holds_lock
        self._begin()

    def write(
        self,
        table: str,
        rows: "DataFrame | pa.Table | Iterator[pa.Table]",
        *,
        replace: bool = False,
        about_no_patient: bool = False,
    ) -> None:
        """Spark writes a DataFrame, and the driver Arrow tables.

        Erasure finds a patient's rows by `patient_id`, so a table without it must declare that it needs none.
        """
        self.require_lock()
        create = not self.has(table)  # whatever is there already is left from a run that failed
        if isinstance(rows, pa.Table | Iterator):
            parts = map(self._stamped, [rows] if isinstance(rows, pa.Table) else rows)
            first = next(parts)
            _check_erasable(table, first.column_names, about_no_patient)
            self._write_arrow(table, first.schema, chain([first], parts), create)
        else:
            from noterep.warehouse.frames import write_frame

            _check_erasable(table, rows.columns, about_no_patient)
            write_frame(rows, self.location, table, self.run, create=create)
        since = self.run if create or replace else self.state.tables[table].since
        self.state.tables[table] = TableState(since=since, until=self.run)

    def publish(self, command: str, counts: dict[str, Any], seconds: dict[str, float]) -> bool:
        """False, and nothing written, if the run changed nothing. What is written afterwards is the next run."""
        if self.state == self.published:
            return False
        self.require_lock(overtaken=Warehouse(self.location).state.run != self.published.run)
        self.state.run = self.run
        record = [
            self.run,
            command,
            self._started,
            datetime.now(UTC),
            json.dumps(counts),
            json.dumps(seconds),
        ]
        row = self._stamped(
            pa.table([[value] for value in (*record, self.state.model_dump_json())], schema=SCHEMAS["runs"])
        )
        self._write_arrow("runs", row.schema, [row], create=self.run == 1)
        self._begin()
        return True

    def require_lock(self, *, overtaken: bool = False) -> None:
        """Before each change: once a lease has lapsed, the next job has this run's number and its files."""
        if overtaken or not self._holds_lock():
            raise InputError(
                f"Another job may have written to {self.location} meanwhile. Run this one again."
            )

    def _begin(self) -> None:
        self.published = self.state.model_copy(deep=True)
        self.run = self.state.run + 1
        self._started = datetime.now(UTC)

    def _stamped(self, rows: pa.Table) -> pa.Table:
        rows = with_columns(rows, **{RUN: self.run})
        if "patient_id" not in rows.column_names:
            return rows
        return with_columns(rows, **{BUCKET: buckets_of(rows["patient_id"])}).sort_by(BUCKET)

    def _write_arrow(self, table: str, schema: pa.Schema, parts: Iterable[pa.Table], create: bool) -> None:
        write_arrow(
            self.path(table),
            schema,
            parts,
            mode="overwrite" if create else "append",
            schema_mode="overwrite" if create else "merge",
            configuration=table_properties(schema.names) if create else None,
        )


def row_group_bytes(columns: Collection[str]) -> int:
    """Small, so that reading one patient reads little else. Vectors lose no compression in smaller ones yet."""
    return (1 if "vector" in columns else 16) << 20


def write_options(columns: Collection[str]) -> dict[str, Any]:
    return {
        "writer_properties": WriterProperties(
            compression="ZSTD", max_row_group_bytes=row_group_bytes(columns)
        ),
        # Otherwise a rewritten file declares its strings as views, which other readers may not know.
        "session_config": {"datafusion.execution.parquet.schema_force_view_types": "false"},
    }


def write_arrow(path: str, schema: pa.Schema, parts: Iterable[pa.Table], **options: Any) -> None:
    batches = (batch for part in parts for batch in conform(part, schema).to_batches())
    rows = pa.RecordBatchReader.from_batches(schema, batches)
    uri, storage = for_deltalake(path)
    write_deltalake(uri, rows, storage_options=storage, **write_options(schema.names), **options)


def _check_erasable(table: str, columns: list[str], about_no_patient: bool) -> None:
    if "patient_id" not in columns and not about_no_patient:
        raise RuntimeError(
            f"{table} would escape erasure: give it a patient_id, or declare it about_no_patient."
        )


@contextmanager
def open_writer(location: str) -> Iterator[Writer]:
    with lock(location) as holds_lock:
        yield Writer(local_path(location) or location, holds_lock)
