"""What this machine offers, and threads for kernels that release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def available_cores() -> int:
    """Counts the cores that the process's affinity and its container's quota allow it."""
    return cpu_count()


def available_memory() -> int:
    """Tells how many bytes the machine has free, or the container's limit if that is less."""
    sizes = [psutil.virtual_memory().available]
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            sizes.append(int(Path(limit).read_text()))
    return min(sizes)


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Iterator[Result]:
    """Gives the results in order. It runs at most a core's worth, or `ahead`, before them, so memory stays bounded."""
    cores = available_cores()
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(cores, initializer=setattr, initargs=(_this_thread, "abandoned", abandoned))
    try:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > max(cores, ahead):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Ends a thread of `map_in_threads` whose result nobody waits for, after an interrupt or another's failure."""
    if (abandoned := getattr(_this_thread, "abandoned", None)) and abandoned.is_set():
        raise CancelledError


_blas_lock, _blas_limits = threading.Lock(), list[Any]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps BLAS to one thread, so that sums do not depend on the cores. Several threads may be inside at once."""
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else threadpool_limits(1))
    try:
        yield
    finally:
        with _blas_lock:
            limits = _blas_limits.pop()
            if not _blas_limits:
                limits.restore_original_limits()
