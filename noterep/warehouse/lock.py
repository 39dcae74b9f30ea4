"""One writing job at a time, on any machine. A lock gives a function that tells whether it is still held.

Every job holds a lease: an empty file in `_leases` that it keeps fresh. It yields to any other fresh one.
"""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from pyarrow import fs

from noterep.core.errors import InputError, storage_failure
from noterep.core.locations import filesystem, local_path, reaching
from noterep.core.permissions import close_if_empty
from noterep.core.processes import is_running, process_name

IsHeld = Callable[[], bool]

LEASE_SECONDS = 120.0
_LEASES = "_leases"
_ENDED = ".ended"  # stands for a lease that was taken from its job, until that job has been fenced off
_held_here: set[str] = set()


class LockedError(InputError):
    """Another process holds the lease."""


@contextmanager
def lock(location: str, take_over: Callable[[IsHeld], None]) -> Iterator[IsHeld]:
    """Locks a warehouse. It calls `take_over` first if the last job never let go, and so may yet try to write."""
    folder = local_path(location)
    with (
        folder_lock(Path(folder)) if folder else nullcontext(),
        lease(location, LEASE_SECONDS, take_over) as is_held,
    ):
        yield is_held


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Makes a folder, and locks it against this machine's jobs for as long as the process lives, even paused."""
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder} cannot be the warehouse: {error.strerror}.") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(f"Another job is writing to {folder}. Run this one when it has finished.") from None
    except OSError:  # a file system without locks, where the lease is enough
        pass
    try:
        close_if_empty(str(folder))
        yield
    finally:
        with suppress(OSError):  # another machine's job has just begun
            if not existed and list(folder.iterdir()) == [folder / _LEASES]:
                (folder / _LEASES).rmdir()
                folder.rmdir()
        os.close(descriptor)


@contextmanager
def lease(
    location: str, seconds: float = LEASE_SECONDS, take_over: Callable[[IsHeld], None] = lambda _: None
) -> Iterator[IsHeld]:
    """Locks a warehouse against every machine. An object store has no locks, and those of NFS may be local."""
    own, finished = _Lease(location, seconds), threading.Event()

    def keep_fresh() -> None:
        while not finished.wait(seconds / 6):
            own.renew()

    renewer = threading.Thread(target=keep_fresh, daemon=True)
    renewer.start()
    try:
        if ended := own.end_others():
            take_over(own.is_held)
            own.delete(*ended)
        yield own.is_held
    finally:
        finished.set()
        renewer.join()
        own.release()


class _Lease:
    """One job's file. Its name tells which process made it, and in which folder."""

    def __init__(self, location: str, seconds: float) -> None:
        self._location, self._seconds = location, seconds
        self._system, root = filesystem(location)
        self._folder, self._is_local = f"{root}/{_LEASES}", bool(local_path(location))
        self._renewed = time.time()
        try:
            with reaching(location):
                self._system.create_dir(self._folder)
                self._place = str(Path(root).stat().st_ino) if self._is_local else ""
                self._name = f"{uuid.uuid4().hex}.{self._place}.{process_name()}"
                _held_here.add(self._name)
                self._write(self._name)
        except OSError as error:
            if not (error.errno and storage_failure(error)):
                raise
            raise InputError(
                f"Cannot write to the warehouse {location}: {os.strerror(error.errno)}."
            ) from None

    def is_held(self) -> bool:
        """Tells whether no other job can have taken over.

        In a folder that is so while the file is there, however long the job was paused. A store cannot renew a file
        without making it again, so there a lease that has once lapsed is lost.
        """
        if not self._is_local:
            return time.time() - self._renewed < self._seconds
        try:
            os.utime(f"{self._folder}/{self._name}")
        except OSError as error:
            if failure := storage_failure(error):
                raise failure from None
            return False
        return True

    def renew(self) -> None:
        began = time.time()
        with suppress(OSError, InputError):
            if self.is_held() and not self._is_local:
                self._write(self._name)
                self._renewed = began if self.is_held() else self._renewed

    def end_others(self) -> list[str]:
        """Takes away the leases that were abandoned, and lists the files that now stand for them."""
        # Only the store's own clock is compared with itself.
        files = self._system.get_file_info(fs.FileSelector(self._folder))
        times = {file.base_name: file.mtime_ns for file in files}
        now = times.pop(self._name, None)
        others = [name for name in times if not name.endswith(_ENDED)]
        if now is None or any(
            now - times[name] < self._seconds * 1e9 and not self._is_left_over(name) for name in others
        ):
            raise LockedError(
                f"Another job is writing to {self._location}. Run this one when it has finished, "
                f"or {self._seconds:.0f} seconds after it was killed."
            )
        for name in others:
            self._write(name + _ENDED)
            self.delete(name)
        return list({name.removesuffix(_ENDED) + _ENDED for name in times})

    def delete(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self._system.delete_file(f"{self._folder}/{name}")

    def release(self) -> None:
        with suppress(OSError):
            self.delete(self._name)
        _held_here.discard(self._name)

    def _is_left_over(self, name: str) -> bool:
        """Tells whether a lease is of a job on this machine that has ended, or came with a copy of its warehouse."""
        place, _, process = name.partition(".")[2].partition(".")
        if (running := is_running(process)) is None:
            return False
        return not running or place != self._place or (process == process_name() and name not in _held_here)

    def _write(self, name: str) -> None:
        self._system.open_output_stream(f"{self._folder}/{name}").close()
