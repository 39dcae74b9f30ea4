"""Scratch folders, which only their user can enter, and which the next job removes if their process was killed.

All are in one folder for each user, under TMPDIR. Each entry there is named after its process, and has a file that
is locked while it is in use, which tells those who cannot see that process.
"""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from noterep.core.errors import InputError
from noterep.core.processes import is_running, process_name

_IN_USE = "in-use"
_adopted: dict[str, IO[bytes]] = {}  # by the name of their process; open, and so locked, until this one ends


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Gives a new, private folder for the time of a block."""
    entry, in_use = _new_entry(process_name())
    with in_use:
        try:
            (folder := entry / "files").mkdir(stat.S_IRWXU)
            yield folder
        finally:
            _remove(entry)


@contextmanager
def swept_if_killed(folder: Path) -> Iterator[None]:
    """Has a temporary folder that lies elsewhere removed after a block, or by the next job if this one is killed."""
    with scratch_folder() as files:
        files.with_name("elsewhere").symlink_to(folder.absolute())
        yield


def adopt_folders(folders: Iterable[Path], pid: int) -> None:
    """Makes another process's scratch folders private, and has them swept once it has ended."""
    if (owner := process_name(pid)) not in _adopted or not Path(_adopted[owner].name).exists():
        _, _adopted[owner] = _new_entry(owner)
    for folder in folders:
        folder.chmod(stat.S_IRWXU)
        with suppress(FileExistsError):
            Path(_adopted[owner].name).with_name(folder.name).symlink_to(folder)


def sweep_scratch() -> None:
    """Removes the scratch folders of this user's processes that have ended."""
    with suppress(OSError):  # there are none
        for entry in _root().iterdir() if _is_own(_root()) else ():
            with suppress(OSError):  # its process is just making it, or another job was quicker
                if _is_abandoned(entry):
                    _remove(entry)


def _root() -> Path:
    return Path(tempfile.gettempdir(), f"noterep-{os.getuid()}")


def _is_own(folder: Path) -> bool:
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()


def _new_entry(owner: str) -> tuple[Path, IO[bytes]]:
    root = _root()
    with suppress(FileExistsError):
        root.mkdir(stat.S_IRWXU)
    if not _is_own(root):
        raise InputError(
            f"{root} is a link or another user's, so scratch files would not be private there. "
            "Remove it, or set TMPDIR to another folder."
        )
    root.chmod(stat.S_IRWXU)
    entry = Path(tempfile.mkdtemp(prefix=f"{owner}.", dir=root))
    in_use = (entry / _IN_USE).open("wb")
    with suppress(OSError):  # a file system without locks, where nobody else can take one either
        fcntl.flock(in_use, fcntl.LOCK_EX)
    return entry, in_use


def _is_abandoned(entry: Path) -> bool:
    if (running := is_running(entry.name.partition(".")[0])) is not None:
        return not running
    with (entry / _IN_USE).open("r+b") as in_use:
        try:
            fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _remove(entry: Path) -> None:
    """Removes the files before the entry, so that whatever a kill leaves here can still be found."""
    with suppress(FileNotFoundError):
        for item in entry.iterdir():
            shutil.rmtree(item.readlink() if item.is_symlink() else item, ignore_errors=True)
    shutil.rmtree(entry, ignore_errors=True)
