"""A run in progress. What it writes stays invisible to others until `publish`, which is one commit.

A job that has lost its lock must change nothing, even if it stalls between asking for the lock and committing. So it
reads a table's version, then asks, and then commits as the very next version or not at all. A job that takes over
first uses up that version in every table.
"""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, Schema, WriterProperties
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, create_table_with_add_actions

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError, InternalError
from noterep.core.locations import for_deltalake, local_path
from noterep.engine.dataset import Dataset
from noterep.warehouse.data_files import WRITTEN, Target, row_group_bytes, write_files
from noterep.warehouse.listing import files_under, tables_among
from noterep.warehouse.lock import lock
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import TableState
from noterep.warehouse.tables import BUCKET, OWN_FOLDERS, POSITION, RUN, RUNS, Table, table_properties

_WRITTEN_BY_JOBS = (*OWN_FOLDERS, "annotators", "erased")
_NO_RETRIES = CommitProperties(max_commit_retries=0)
_VERSION_IS_TAKEN = ("Failed to commit transaction: 0", "already exists")  # as deltalake says it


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

    def write_in_order(self, table: str, rows: pa.Table, *, replace: bool = False) -> None:
        """Adds a model's rows, which are about no patient, so that they can be read back in this order."""
        self.write(
            table,
            with_columns(rows, **{POSITION: np.arange(len(rows))}),
            about_no_patient=True,
            replace=replace,
        )

    def write_each(self, rows: Dataset | Iterable[pa.Table], *outputs: Output) -> None:
        """Writes several tables in one pass over the rows."""
        for output in outputs:
            if "patient_id" not in output.table.schema.names and not output.about_no_patient:
                raise InternalError(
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
        self._record_run(command, counts, seconds)
        self._begin()
        return True

    @contextmanager
    def changing(self, table: str) -> Iterator[DeltaTable]:
        """Opens a table for one commit, which must be made with `rewrite_options` or otherwise without retries."""
        delta = self.delta(table)
        with self._committing():
            yield delta

    def delete_rows(self, table: str, condition: str) -> None:
        """Deletes the rows that meet a condition in SQL, which Delta logs and so must name no patient."""
        with self.changing(table) as delta:
            delta.delete(condition, **rewrite_options([field.name for field in delta.schema().fields]))
            delta.vacuum(dry_run=False, full=True)

    def reopened(self) -> "Writer":
        """Gives a writer that has the same lock, and starts again from what is published."""
        return Writer(self.location, self._holds_lock)

    def fence(self) -> None:
        """Makes an empty commit in each table, so that any commit which an earlier job has under way fails."""
        if not self._exists(RUNS):  # readers expect a row there, and run 1 replaces this one
            self.run = 0
            self._record_run("take over", {}, {})
        for table in [RUNS, *self._own_tables()]:
            with self.changing(table) as delta:
                delta.create_write_transaction([], "append", delta.schema())

    def sweep_new_tables(self) -> None:
        """Deletes the rows of the tables that a job which failed was the first to write."""
        for table in self._own_tables():
            files = self.files(table)
            is_new = not self.has(table) and len(files) and f"max.{RUN}" in files.column_names
            if is_new and (pc.max(files[f"max.{RUN}"]).as_py() or 0) > self.state.run:
                self.delete_rows(table, f"{RUN} > {self.state.run}")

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

    def _record_run(self, command: str, counts: dict[str, Any], seconds: dict[str, float]) -> None:
        record = [
            self.run,
            command,
            self._started,
            datetime.now(UTC),
            json.dumps(counts),
            json.dumps(seconds),
        ]
        row = pa.table([[value] for value in (*record, self.state.model_dump_json())], schema=RUNS.schema)
        self._write([row], [Output(RUNS)], is_new=lambda _: self.run <= 1)

    def _own_tables(self) -> list[str]:
        """Lists the tables on the disk that jobs write, apart from `runs`."""
        return sorted(
            table
            for table in tables_among(files_under(self.location)) - {RUNS}
            if self.has(table)
            or (table.split("/")[0] in _WRITTEN_BY_JOBS and RUN in self.schema(table).names)
        )

    def _exists(self, table: str) -> bool:
        return DeltaTable.is_deltatable(*for_deltalake(self.path(table)))

    @contextmanager
    def _committing(self) -> Iterator[None]:
        self.require_lock()
        try:
            yield
        except DeltaError as error:
            self.require_lock(overtaken=any(words in str(error) for words in _VERSION_IS_TAKEN))
            raise

    def _write(
        self, rows: Dataset | Iterable[pa.Table], outputs: Sequence[Output], is_new: Callable[[str], bool]
    ) -> None:
        self.require_lock()
        targets = [
            Target(self.path(each.table), _as_stored(each.table.schema), each.rows_of) for each in outputs
        ]
        write = partial(write_files, targets, self.run)
        uncommitted = list(targets)
        try:
            files = (
                rows.map_partitions(write, WRITTEN).collect()
                if isinstance(rows, Dataset)
                else next(write(rows))
            )
            for number, output in enumerate(outputs):
                self.require_lock()
                own, target = files.filter(pc.field("target") == number), uncommitted.pop(0)
                self._commit(output.table, target.schema, own, create=is_new(output.table))
        finally:
            for target in uncommitted:  # they may be what filled the disk, or hold a patient erased since
                with suppress(OSError):
                    target.delete_files()

    def _commit(self, table: str, schema: pa.Schema, files: pa.Table, *, create: bool) -> None:
        now, wanted = int(time.time() * 1000), Schema.from_arrow(schema)
        added = [
            AddAction(file["path"], file["size"], {}, now, True, file["stats"]) for file in files.to_pylist()
        ]
        if create:
            self._create(table, wanted, added)
            return
        with self.changing(table) as delta:
            present = {field.name for field in delta.schema().fields}
            if new := [field for field in wanted.fields if field.name not in present]:  # a cohort's labels
                delta.alter.add_columns(new, commit_properties=_NO_RETRIES)
            if added:
                delta.create_write_transaction(
                    [*added], "append", delta.schema(), commit_properties=_NO_RETRIES
                )

    def _create(self, table: str, schema: Schema, added: list[AddAction]) -> None:
        properties = table_properties([field.name for field in schema.fields])
        if not self._exists(table):
            uri, storage = for_deltalake(self.path(table))
            with self._committing():
                create_table_with_add_actions(
                    uri,
                    schema,
                    added,
                    configuration=properties,
                    storage_options=storage,
                    commit_properties=_NO_RETRIES,
                )
            return
        with self.changing(table) as delta:  # it is left from a run that failed
            delta.create_write_transaction([*added], "overwrite", schema, commit_properties=_NO_RETRIES)
        with self.changing(table) as delta:
            if not properties.items() <= delta.metadata().configuration.items():
                delta.alter.set_table_properties(properties, commit_properties=_NO_RETRIES)


def rewrite_options(columns: Collection[str]) -> dict[str, Any]:
    """Gives the options with which deltalake rewrites files as noterep writes them."""
    return {
        "commit_properties": _NO_RETRIES,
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
    """Locks a warehouse for the time of a block."""
    location = local_path(location) or location

    def take_over(holds_lock: Callable[[], bool]) -> None:
        Writer(location, holds_lock).fence()
        Writer(location, holds_lock).sweep_new_tables()

    with lock(location, take_over) as holds_lock:
        yield Writer(location, holds_lock)
