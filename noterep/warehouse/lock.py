"""One writing job at a time. Each lock gives a function that tells whether it is still held."""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from noterep.core.errors import InputError
from noterep.core.locations import filesystem, local_path, reaching

LEASE_SECONDS = 120.0


def lock(location: str) -> AbstractContextManager[Callable[[], bool]]:
    folder = local_path(location)
    return folder_lock(Path(folder)) if folder else lease(location)


@contextmanager
def folder_lock(folder: Path) -> Iterator[Callable[[], bool]]:
    """Locks a local folder. The system releases the lock when the process ends, however that happens."""
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be the warehouse: {error.strerror}.") from None
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"Another job is writing to {folder}. Run this one when it has finished.") from None
    try:
        yield lambda: True
    finally:
        if not existed and not any(folder.iterdir()):
            folder.rmdir()
        os.close(descriptor)


@contextmanager
def lease(location: str, seconds: float = LEASE_SECONDS) -> Iterator[Callable[[], bool]]:
    """Locks a warehouse in an object store, which has no locks of its own.

    Each job keeps a file fresh, and yields to any other fresh one.
    """
    system, root = filesystem(location)
    own = f"{root}/_leases/{uuid.uuid4().hex}"
    renewed, finished = time.time(), threading.Event()

    def is_held() -> bool:
        return time.time() - renewed < seconds

    def keep_fresh() -> None:
        nonlocal renewed
        while not finished.wait(seconds / 6) and is_held():
            with suppress(OSError):
                system.open_output_stream(own).close()
                renewed = time.time() if is_held() else renewed

    with reaching(location):
        system.create_dir(f"{root}/_leases")
        system.open_output_stream(own).close()
    renewer = threading.Thread(target=keep_fresh, daemon=True)
    renewer.start()
    try:
        # Only the store's own clock is compared with itself.
        times = {
            file.path: file.mtime_ns for file in system.get_file_info(fs.FileSelector(f"{root}/_leases"))
        }
        for other in set(times) - {own}:
            if times[own] - times[other] < seconds * 1e9:
                raise InputError(
                    f"Another job is writing to {location}. Run this one when it has finished, "
                    f"or {seconds:.0f} seconds after it was killed."
                )
            with suppress(FileNotFoundError):  # a job that started with this one was quicker
                system.delete_file(other)
        yield is_held
    finally:
        finished.set()
        renewer.join()
        with suppress(OSError):
            system.delete_file(own)
