"""A run in progress. What it writes stays invisible to others until `publish`, which is one commit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import WriterProperties, write_deltalake

from noterep.arrays import with_columns
from noterep.errors import InputError
from noterep.locations import local_path, without_hadoop_scheme
from noterep.warehouse.lock import folder_lock
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import TableState
from noterep.warehouse.tables import BUCKET, RUN, SCHEMAS, buckets_of, table_properties

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Writer(Warehouse):
    """Its `state` is the draft of the next one, so a job reads its own writes."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.published = self.state.model_copy(deep=True)
        self.run = self.state.run + 1
        self._started = datetime.now(UTC)

    def write(self, table: str, rows: "DataFrame | pa.Table", *, replace: bool = False) -> None:
        """Spark writes a DataFrame. The driver writes an Arrow table, which saves seconds on a small one."""
        create = not self.has(table)  # whatever is there already is left from a run that failed
        if isinstance(rows, pa.Table):
            self._write_arrow(table, rows, create)
        else:
            from noterep.warehouse.frames import write_frame

            write_frame(rows, self.path(table), self.run, create=create)
        since = self.run if create or replace else self.state.tables[table].since
        self.state.tables[table] = TableState(since=since, until=self.run)

    def publish(self, command: str, counts: dict[str, Any], seconds: dict[str, float]) -> bool:
        """False, and nothing written, if the run changed nothing."""
        if self.state == self.published:
            return False
        if self._published_state().run != self.published.run:
            raise InputError(f"Another job wrote to {self.location} meanwhile. Run this one again.")
        self.state.run = self.run
        record = [
            self.run,
            command,
            self._started,
            datetime.now(UTC),
            json.dumps(counts),
            json.dumps(seconds),
        ]
        row = pa.table([[value] for value in (*record, self.state.model_dump_json())], schema=SCHEMAS["runs"])
        self._write_arrow("runs", row, create=self.run == 1)
        return True

    def sweep(self) -> None:
        """Deletes the rows that no reader sees: those that were replaced, and those of a run that failed."""
        for table, runs in self.state.tables.items():
            files = self.files(table)
            if len(files) and (
                pc.min(files[f"min.{RUN}"]).as_py() < runs.since
                or pc.max(files[f"max.{RUN}"]).as_py() > runs.until
            ):
                self._delta(table).delete(f"{RUN} < {runs.since} OR {RUN} > {runs.until}")

    def _write_arrow(self, table: str, rows: pa.Table, create: bool) -> None:
        rows = with_columns(rows, **{RUN: self.run})
        if "patient_id" in rows.column_names:
            rows = with_columns(rows, **{BUCKET: buckets_of(rows["patient_id"])}).sort_by(BUCKET)
        write_deltalake(  # type: ignore[call-overload]
            without_hadoop_scheme(self.path(table)),
            rows,
            mode="overwrite" if create else "append",
            schema_mode="overwrite" if create else "merge",
            configuration=table_properties(rows.column_names) if create else None,
            writer_properties=WriterProperties(compression="ZSTD"),
        )


@contextmanager
def open_writer(location: str) -> Iterator[Writer]:
    folder = local_path(location)
    with folder_lock(Path(folder)) if folder else nullcontext():
        writer = Writer(folder or location)
        writer.sweep()
        yield writer
