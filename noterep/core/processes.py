"""Names a process in such a way that another can later tell whether it still runs."""

import hashlib
import socket
from contextlib import suppress
from pathlib import Path

import psutil


def process_name(pid: int | None = None) -> str:
    """Names a process, by default this one, by its machine, its id and its start. The name has no dot."""
    process = psutil.Process(pid)
    return f"{_machine()}-{process.pid}-{_started(process)}"


def is_running(name: str) -> bool | None:
    """Tells whether a named process runs, or gives None if it is of another machine, boot or container."""
    machine, *numbers = name.split("-")
    if machine != _machine():
        return None
    pid, started = map(int, numbers)
    try:
        process = psutil.Process(pid)
        return _started(process) == started and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def _started(process: psutil.Process) -> int:
    """Counts the hundredths of a second from the boot to a process's start, which setting the clock leaves alone."""
    return round(100 * (-psutil.boot_time() + process.create_time()))


def _machine() -> str:
    """Names the processes whose ids mean the same as they do here."""
    facts = [socket.gethostname()]
    with suppress(OSError):  # only Linux has these
        facts += (
            Path("/proc/sys/kernel/random/boot_id").read_text(),
            str(Path("/proc/self/ns/pid").readlink()),
        )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
