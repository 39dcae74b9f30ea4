"""Who may read what a job writes: its owner alone, unless the folder says otherwise.

Arrow, deltalake, SQLite and Java all make files, and the umask is the one setting that each of them obeys.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from noterep.core.paths import local_path

PRIVATE = 0o077


@contextmanager
def using_umask(mask: int) -> Iterator[None]:
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def current_umask() -> int:
    mask = os.umask(PRIVATE)
    os.umask(mask)
    return mask


def warehouse_umask(location: str) -> int:
    """Gives the umask that opens new files to those who can already read a warehouse, and to nobody else.

    A new one is open to its folder's group only if that folder is closed to everybody else.
    """
    mode = _mode(location)
    if published := _mode(f"{location}/runs"):
        return PRIVATE & ~(mode & published) | stat.S_IWOTH
    return PRIVATE if mode & stat.S_IRWXO else PRIVATE & ~mode


def export_umask(location: str) -> int:
    """Gives the umask for files with patient data. They are shared only in a group's folder, such as 2770 or 2750."""
    mode = _mode(location)
    return PRIVATE & ~mode if mode & stat.S_ISGID and not mode & stat.S_IRWXO else PRIVATE


def close_if_empty(location: str) -> None:
    """Makes a folder private if anyone may enter it and nothing is in it yet, as `mkdir` leaves one."""
    if (path := local_path(location)) and _mode(location) & stat.S_IRWXO:
        with suppress(OSError):  # another user's, such as a mounted volume. What goes in it is still private
            if not any(Path(path).iterdir()):
                Path(path).chmod(stat.S_IRWXU)


def _mode(location: str) -> int:
    """Gives a local folder's mode, or 0 if there is no such folder."""
    with suppress(OSError):
        if (path := local_path(location)) and Path(path).is_dir():
            return Path(path).stat().st_mode
    return 0
