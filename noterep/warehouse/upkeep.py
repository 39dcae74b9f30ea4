"""Keeps tables compact. Nothing here changes what a reader sees, so it may stop at any point."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow.compute as pc

from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Writer, rewrite_options

MOST_SMALL_FILES = 16
_SMALL_FILE_BYTES = 8 << 20


def sweep(warehouse: Writer) -> None:
    """Deletes the rows that no reader sees: those that were replaced, and those of a run that failed."""
    for table, runs in warehouse.state.tables.items():
        if len(files := warehouse.files(table)) == 0:
            continue
        if (
            pc.min(files[f"min.{RUN}"]).as_py() < runs.since
            or pc.max(files[f"max.{RUN}"]).as_py() > runs.until
        ):
            warehouse.delete_rows(table, f"{RUN} < {runs.since} OR {RUN} > {runs.until}")


@contextmanager
def sweeping_on_failure(warehouse: Writer) -> Iterator[None]:
    """Deletes what a failing job has not published, since tools that read the tables directly would see it."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        with suppress(Exception):  # the lock is lost, or the disk full. The next job sweeps too
            published = warehouse.reopened()  # a commit that raised may still have been made
            sweep(published)
            published.sweep_new_tables()
        raise


def compact(warehouse: Writer) -> None:
    """Joins the small files that nightly runs leave, in the tables that the last run wrote."""
    written = [table for table, runs in warehouse.state.tables.items() if runs.until == warehouse.state.run]
    for table in [*written, "runs"]:
        files = warehouse.files(table)
        if len(files) and len(files.filter(pc.field("size_bytes") < _SMALL_FILE_BYTES)) > MOST_SMALL_FILES:
            with warehouse.changing(table) as delta:
                options = rewrite_options([field.name for field in delta.schema().fields])
                delta.optimize.compact(target_size=4 * _SMALL_FILE_BYTES, **options)
                delta.create_checkpoint()
                # Files go once they have been out of use for Delta's 7 days, so a reader never loses one.
                delta.vacuum(dry_run=False, full=True)
