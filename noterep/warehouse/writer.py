"""A run in progress. What it writes stays invisible to others until `publish`, which is one commit."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import Schema, WriterProperties
from deltalake.transaction import AddAction, create_table_with_add_actions

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.locations import for_deltalake, local_path
from noterep.engine.dataset import Dataset
from noterep.warehouse.data_files import WRITTEN, Target, row_group_bytes, write_files
from noterep.warehouse.lock import lock
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import TableState
from noterep.warehouse.tables import BUCKET, POSITION, RUN, RUNS, Table, table_properties


def _all_rows(rows: pa.Table) -> pa.Table:
    return rows


@dataclass(frozen=True)
class Output:
    """A table to write, and the kernel that takes its rows from each part of a dataset."""

    table: Table
    rows_of: Callable[[pa.Table], pa.Table] = _all_rows
    replace: bool = False
    about_no_patient: bool = (
        False  # erasure goes by `patient_id`, so a table without it must say that it needs none
    )


class Writer(Warehouse):
    """Its `state` is the draft of the next one, so a job reads its own writes."""

    def __init__(self, location: str, holds_lock: Callable[[], bool]) -> None:
        super().__init__(location)
        self._holds_lock = holds_lock
        self._begin()

    def write(self, table: str, rows: Dataset | pa.Table | Iterator[pa.Table], **options: bool) -> None:
        """Adds rows to a table. The options are those of `Output`.

        A `Table` gets the columns that it declares, and any other name those of the rows.
        """
        if isinstance(rows, Iterator):
            first = next(rows)
            schema, rows = first.schema, chain([first], rows)
        else:
            schema = rows.schema
        declared = table if isinstance(table, Table) else Table(table, schema)
        self.write_each(
            [rows] if isinstance(rows, pa.Table) else rows, Output(declared, _all_rows, **options)
        )

    def write_in_order(self, table: str, rows: pa.Table) -> None:
        """Adds a model's rows, which are about no patient, so that they can be read back in this order."""
        self.write(table, with_columns(rows, **{POSITION: np.arange(len(rows))}), about_no_patient=True)

    def write_each(self, rows: Dataset | Iterable[pa.Table], *outputs: Output) -> None:
        """Writes several tables in one pass over the rows."""
        for output in outputs:
            if "patient_id" not in output.table.schema.names and not output.about_no_patient:
                raise RuntimeError(
                    f"{output.table} would escape erasure: give it a patient_id, or declare it about_no_patient."
                )
        self._write(rows, outputs, is_new=lambda table: not self.has(table))
        for output in outputs:
            table = str(output.table)
            since = self.run if output.replace or not self.has(table) else self.state.tables[table].since
            self.state.tables[table] = TableState(since=since, until=self.run)

    def publish(self, command: str, counts: dict[str, Any], seconds: dict[str, float]) -> bool:
        """Makes the run visible, and begins the next. If the run changed nothing, it only gives False."""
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
        row = pa.table([[value] for value in (*record, self.state.model_dump_json())], schema=RUNS.schema)
        self._write([row], [Output(RUNS)], is_new=lambda _: self.run == 1)
        self._begin()
        return True

    def require_lock(self, *, overtaken: bool = False) -> None:
        """Stops a job that may no longer write: once a lease has lapsed, the next job has this run's number."""
        if overtaken or not self._holds_lock():
            raise InputError(
                f"Another job may have written to {self.location} meanwhile. Run this one again."
            )

    def _begin(self) -> None:
        self.published = self.state.model_copy(deep=True)
        self.run = self.state.run + 1
        self._started = datetime.now(UTC)

    def _write(
        self, rows: Dataset | Iterable[pa.Table], outputs: Sequence[Output], is_new: Callable[[str], bool]
    ) -> None:
        self.require_lock()
        targets = [
            Target(self.path(each.table), _as_stored(each.table.schema), each.rows_of) for each in outputs
        ]
        write = partial(write_files, targets, self.run)
        files = (
            rows.map_partitions(write, WRITTEN).collect() if isinstance(rows, Dataset) else next(write(rows))
        )
        for number, (output, target) in enumerate(zip(outputs, targets, strict=True)):
            own = files.filter(pc.field("target") == number)
            self._commit(output.table, target.schema, own, create=is_new(output.table))

    def _commit(self, table: str, schema: pa.Schema, files: pa.Table, *, create: bool) -> None:
        self.require_lock()
        now, wanted = int(time.time() * 1000), Schema.from_arrow(schema)
        added = [
            AddAction(file["path"], file["size"], {}, now, True, file["stats"]) for file in files.to_pylist()
        ]
        if create:  # whatever is there already is left from a run that failed
            uri, storage = for_deltalake(self.path(table))
            properties = table_properties(schema.names)
            create_table_with_add_actions(
                uri, wanted, added, "overwrite", configuration=properties, storage_options=storage
            )
            return
        delta = self.delta(table)
        present = {field.name for field in delta.schema().fields}
        if new := [field for field in wanted.fields if field.name not in present]:  # a cohort's labels
            delta.alter.add_columns(new)
        if added:
            delta.create_write_transaction([*added], "append", delta.schema())


def rewrite_options(columns: Collection[str]) -> dict[str, Any]:
    """Gives the options with which deltalake rewrites files as noterep writes them."""
    return {
        "writer_properties": WriterProperties(
            compression="ZSTD", max_row_group_bytes=row_group_bytes(columns)
        ),
        # Otherwise a rewritten file declares its strings as views, which other readers may not know.
        "session_config": {"datafusion.execution.parquet.schema_force_view_types": "false"},
    }


def _as_stored(schema: pa.Schema) -> pa.Schema:
    """Adds the run and the bucket, and gives each column the nearest type that Delta has."""
    added = [(RUN, pa.int64()), *([(BUCKET, pa.int32())] if "patient_id" in schema.names else [])]
    own = [field.with_nullable(True) for field in schema if field.name not in (RUN, BUCKET)]
    return pa.schema(Schema.from_arrow(pa.schema([*own, *added])).to_arrow())


@contextmanager
def open_writer(location: str) -> Iterator[Writer]:
    with lock(location) as holds_lock:
        yield Writer(local_path(location) or location, holds_lock)
