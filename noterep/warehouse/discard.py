"""Removes tables and rows that nothing needs any more.

A job first publishes a state that no longer refers to them, and that lists them as `discarded`. `finish_discard` then
removes them from the disk, and publishes that it has. Each of its steps can be repeated.
"""

from pyarrow import fs

from noterep.core.locations import filesystem
from noterep.warehouse.state import State
from noterep.warehouse.writer import Writer, rewrite_options


def discard_folder(state: State, folder: str) -> None:
    """Retires a table, or all that lie in a folder, with the records of what they were built from."""
    for records in (state.tables, state.built_from):
        for name in [name for name in records if f"{name}/".startswith(f"{folder}/")]:
            del records[name]
    state.discarded[str(folder)] = None


def discard_rows(state: State, table: str, condition: str) -> None:
    """Retires the rows of a table that meet a condition in SQL. Delta logs it, so it must name no patient."""
    if table in state.tables:
        earlier = state.discarded.get(table)
        state.discarded[str(table)] = f"{earlier} OR ({condition})" if earlier else f"({condition})"


def finish_discard(warehouse: Writer) -> None:
    """Removes from the disk whatever the published state lists as discarded."""
    if not (discarded := warehouse.state.discarded):
        return
    for table, condition in discarded.items():
        if condition:
            warehouse.require_lock()
            warehouse.delta(table).delete(condition, **rewrite_options(warehouse.schema(table).names))
    # Files go only after every commit, so that a reader who loses one finds them all at the next attempt.
    system, root = filesystem(warehouse.location)
    for table, condition in discarded.items():
        warehouse.require_lock()
        if condition:
            warehouse.delta(table).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        elif system.get_file_info(f"{root}/{table}").type != fs.FileType.NotFound:
            system.delete_dir(f"{root}/{table}")
    warehouse.state.discarded = {}
    warehouse.publish("drop", {}, {})
