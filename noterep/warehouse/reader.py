"""A warehouse as one published run left it, read without a JVM."""

import json
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from deltalake import DeltaTable
from pyarrow import fs

from noterep.core.delta import open_delta
from noterep.core.errors import InputError
from noterep.core.locations import filesystem, reaching
from noterep.engine.dataset import Dataset, Engine
from noterep.warehouse.erased import ID_COLUMNS, Erased
from noterep.warehouse.migration import is_outdated, migrated, upgraded
from noterep.warehouse.scan import row_groups, rows_where, scan_row_groups
from noterep.warehouse.state import FORMAT_VERSION, State
from noterep.warehouse.tables import BUCKET, POSITION, RUN, RUNS, Table


class Warehouse:
    def __init__(self, location: str) -> None:
        self.location = location.rstrip("/")
        self._filesystem, self._root = filesystem(self.location)
        self._commits = self._commits_of_runs()
        self.state = self._published_state()

    def path(self, table: str) -> str:
        return f"{self.location}/{table}"

    def has(self, table: str) -> bool:
        return table in self.state.tables

    def schema(self, table: str) -> pa.Schema:
        if isinstance(table, Table) and not self.has(table):
            return pa.schema([*table.schema, (RUN, pa.int64()), (BUCKET, pa.int32())])
        schema = _with_declared_columns(table, self.delta(table))
        return upgraded(schema.empty_table()).schema if is_outdated(self.state, table) else schema

    def dataset(self, table: str, where: pc.Expression | None = None) -> ds.Dataset:
        """Opens the table's published rows."""
        if not self.has(table):
            return ds.dataset(self.schema(table).empty_table())
        if is_outdated(self.state, table):
            columns = self.schema(table).names
            return ds.dataset([self.schema(table).empty_table(), *self.stream(table, columns, where)])
        published = self.is_published(table, where)
        return rows_where(self.every_row(table), published)

    def read(
        self, table: str, columns: Sequence[str] | None = None, where: pc.Expression | None = None
    ) -> pa.Table:
        dataset = self.dataset(table, where)
        return dataset.to_table(
            list(columns or (name for name in dataset.schema.names if name not in (RUN, BUCKET)))
        )

    def read_in_order(self, table: str, where: pc.Expression | None = None) -> pa.Table:
        """Reads rows that `Writer.write_in_order` wrote."""
        return self.read(table, where=where).sort_by(POSITION).drop_columns(POSITION)

    def stream(
        self, table: str, columns: Sequence[str], where: pc.Expression | None = None, is_sparse: bool = False
    ) -> Iterator[pa.Table]:
        """Reads a table on the driver, a row group at a time. `is_sparse` says that few groups have such a row."""
        if not self.has(table):
            return iter(())
        if is_outdated(self.state, table):
            published, rows = self.is_published(table, None), self.every_row(table)
            parts = map(upgraded, row_groups(rows, rows.schema.names, published))
            return ((part if where is None else part.filter(where)).select(list(columns)) for part in parts)
        published = self.is_published(table, where)
        return row_groups(self.every_row(table), columns, published, is_sparse)

    def scan(
        self, engine: Engine, table: str, columns: Sequence[str], where: pc.Expression | None = None
    ) -> Dataset:
        """Reads a table in the engine's tasks. The driver only lists the row groups that may have such rows."""
        if not self.has(table) or is_outdated(self.state, table):
            return engine.from_table(self.read(table, columns, where))
        published, rows = self.is_published(table, where), self.every_row(table)
        return scan_row_groups(engine, rows, self.path(table), columns, published)

    def stored_bytes(self, table: str, after_run: int = 0) -> int:
        return sum(self.data_files(table, after_run).values())

    def erased(self) -> Erased:
        hashes = self.read("erased")["hash"].to_pylist() if self.has("erased") else []
        return Erased(self.state.salt, frozenset(hashes))

    def runs(self) -> pa.Table:
        columns = [name for name in RUNS.schema.names if name != "state"]
        return self.every_row("runs").to_table(columns, pc.field(RUN) <= self.state.run).sort_by("run")

    def state_after(self, run: int) -> State:
        """Gives the state that an earlier run published."""
        found = self.every_row("runs").to_table(["state"], pc.field(RUN) == run)["state"]
        return State.model_validate(migrated(json.loads(found[0].as_py()))) if len(found) else State()

    def files(self, table: str) -> pa.Table:
        """Lists each data file's `size_bytes`, `num_records` and range of runs, from Delta's log."""
        return _files(self.delta(table))

    def data_files(self, table: str, after_run: int = 0) -> dict[str, int]:
        """Gives the location and size of each file that has published rows from later than `after_run`."""
        if not self.has(table) or len(files := self.files(table)) == 0:
            return {}
        runs = self.state.tables[table]
        files = files.filter(
            (pc.field(f"max.{RUN}") >= max(runs.since, after_run + 1))
            & (pc.field(f"min.{RUN}") <= runs.until)
        )
        return {f"{self.path(table)}/{file['path']}": file["size_bytes"] for file in files.to_pylist()}

    def count_rows(self, table: str) -> int:
        return self.dataset(table).count_rows()

    def delta_versions(self) -> dict[str, int]:
        return {table: self.delta(table).version() for table in self.state.tables if "/" not in table}

    def is_current(self) -> bool:
        """Tells whether no job has published since this was opened."""
        return self._commits_of_runs() == self._commits

    def delta(self, table: str) -> DeltaTable:
        return open_delta(self.path(table))

    def every_row(self, table: str) -> ds.Dataset:
        """Opens all of a table's rows, whether they are published or not."""
        return self._rows_of(table, self.delta(table))

    def _rows_of(self, table: str, delta: DeltaTable) -> ds.Dataset:
        # With deltalake's own file system, Python often aborts at exit.
        return delta.to_pyarrow_dataset(
            filesystem=fs.SubTreeFileSystem(f"{self._root}/{table}", self._filesystem),
            schema=_with_declared_columns(table, delta),
        )

    def _commits_of_runs(self) -> set[str]:
        log = fs.FileSelector(f"{self._root}/runs/_delta_log", allow_not_found=True)
        with reaching(self.location):
            return {file.path for file in self._filesystem.get_file_info(log) if file.extension == "json"}

    def is_published(self, table: str, where: pc.Expression | None) -> pc.Expression:
        """Makes the condition for the rows that readers see.

        Call it before opening the table. It finds the erased ids in the table itself, which a purge may rewrite.
        """
        runs = self.state.tables[table]
        published = (pc.field(RUN) >= runs.since) & (pc.field(RUN) <= runs.until)
        if where is not None:
            published = where & published
        if self.state.erasure is None or table == "erased":
            return published
        rows, erased = self.every_row(table), self.erased()
        for column in set(ID_COLUMNS) & set(rows.schema.names):
            ids = rows.to_table([column], pc.field(BUCKET).isin(self.state.erasure.buckets))[column]
            published &= ~pc.field(column).isin(erased.among(column, ids))
        return published

    def _published_state(self) -> State:
        if not self._commits:
            return State()
        runs = self.delta("runs")
        is_last = pc.field(RUN) == pc.max(_files(runs)[f"max.{RUN}"])
        state = json.loads(self._rows_of("runs", runs).to_table(["state"], is_last)["state"][0].as_py())
        if state["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.location} has format {state['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade noterep."
            )
        return State.model_validate(migrated(state))


def open_published(location: str) -> Warehouse:
    warehouse = Warehouse(location)
    if not warehouse.state.run:
        raise InputError(f"{location} is not a noterep warehouse, or no job has finished there yet.")
    return warehouse


def _with_declared_columns(table: str, delta: DeltaTable) -> pa.Schema:
    """Gives a table's columns, with any that it declares and has not yet been written with. Those read as null."""
    stored = pa.schema(delta.schema().to_arrow())
    declared = table.schema if isinstance(table, Table) else []
    return pa.schema([*stored, *(field for field in declared if field.name not in stored.names)])


def _files(delta: DeltaTable) -> pa.Table:
    return pa.table(delta.get_add_actions(flatten=True))
