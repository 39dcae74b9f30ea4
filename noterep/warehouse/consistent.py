"""Reading beside a job. Readers take no lock, so they check afterwards that what they read was one run."""

from collections.abc import Callable
from typing import TypeVar

from noterep.core.errors import InputError
from noterep.warehouse.reader import Warehouse, open_published

Result = TypeVar("Result")


def read_consistently(location: str, read: Callable[[Warehouse], Result]) -> Result:
    """Calls `read` with the published run, and again until no job has disturbed it.

    A job that publishes may then delete the rows that it replaced, which can give `read` a wrong result or any error.
    Between their two publishes `erase` and `drop` also delete files. They do that only once no table lists them, so
    one more attempt is enough, and a file that is still missing then is lost.
    """
    failed_runs: set[int | None] = set()
    while True:
        warehouse = None
        try:
            result = read(warehouse := open_published(location))
        except Exception as error:
            if warehouse and not warehouse.is_current():
                continue
            run = warehouse.state.run if warehouse else None
            if isinstance(error, OSError) and run not in failed_runs:
                failed_runs.add(run)
                continue
            if isinstance(error, FileNotFoundError):
                raise InputError(f"A file was missing while {location} was read: {error}") from None
            raise
        if warehouse.is_current():
            return result
