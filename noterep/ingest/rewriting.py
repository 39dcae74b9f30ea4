"""Writes a table again with fewer rows, for a repair. Its old rows stay published until the job ends."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.records import with_delivered
from noterep.ingest.settings import IngestSettings
from noterep.job import Job
from noterep.warehouse.tables import RUN, Table
from noterep.warehouse.writer import Writer


def rewrite(job: Job[IngestSettings], table: Table, kernel: Callable[[pa.Table], pa.Table]) -> None:
    """Replaces a table's rows by what the kernel makes of them. This run must not have written to it yet."""
    if (warehouse := job.warehouse).has(table):
        assert warehouse.state.last_written(table) < warehouse.run
        rows = warehouse.scan(job.engine, table, [*table.schema.names, RUN])
        warehouse.write(table, rows.map(kernel), replace=True)


def keep_only(job: Job[IngestSettings], table: Table, condition: pc.Expression) -> None:
    """Drops the rows of one of ingest's tables that do not meet a condition."""
    rewrite(job, table, lambda rows: with_delivered(rows).filter(condition))


def clear(warehouse: Writer, *tables: str) -> None:
    for table in filter(warehouse.has, tables):
        warehouse.write(table, warehouse.schema(table).empty_table(), replace=True)
