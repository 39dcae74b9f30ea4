"""Stores an older warehouse in today's format, which a job does before it writes anything else.

It is a run like any other: readers see the old format until its last commit, and after a crash it starts again.
"""

from noterep.warehouse.migration import new_tables
from noterep.warehouse.state import FORMAT_VERSION
from noterep.warehouse.upkeep import sweep
from noterep.warehouse.writer import Writer


def migrate(warehouse: Writer) -> None:
    if warehouse.state.format_version < FORMAT_VERSION:
        for table, rows in new_tables(warehouse):
            warehouse.write(table, rows, replace=True, about_no_patient=True)
        warehouse.state.format_version = FORMAT_VERSION
        warehouse.publish("migrate", {}, {})
        sweep(warehouse)
