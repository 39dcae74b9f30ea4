"""One writing job at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from noterep.errors import InputError


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """The system releases it when the process ends, however that happens."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be the warehouse: {error.strerror}.") from None
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another job is writing to {folder}. Run this one when it has finished."
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                folder.rmdir()  # if nothing was written
    finally:
        os.close(descriptor)
