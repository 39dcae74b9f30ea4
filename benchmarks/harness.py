"""What the benchmarks share: options, measuring, and synthetic input."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from noterep.config import Config, load_config
from noterep.synthetic.extract import write_extract

NOTES_PER_PATIENT = 23.6


@dataclass(frozen=True)
class Options:
    scratch: Path
    sizes: Sequence[str]  # of "small" and "large"
    data: Path | None  # the public data sets
    peers: dict[str, Path]  # a peer's name, and where it is installed


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int | None = None
    result: Any = None


@dataclass(frozen=True)
class Comparison:
    stage: str
    input: str
    ours: Measurement | None  # None where only the remark counts
    peer: str = ""
    theirs: Measurement | None = None
    remark: str = ""


@contextmanager
def sample_memory(
    *, children_only: bool = False, on_sample: Callable[[], None] = lambda: None
) -> Iterator[list[tuple[float, int]]]:
    """The time and the resident bytes of this process with all its children, five times a second."""
    root = psutil.Process()
    samples: list[tuple[float, int]] = []
    finished = threading.Event()

    def sample() -> None:
        while True:
            total = 0
            for process in [*([] if children_only else [root]), *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_info().rss
            samples.append((time.time(), total))
            on_sample()
            if finished.wait(0.2):
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        finished.set()
        sampler.join()


def measure(work: Callable[[], Any], *, repeats: int = 1) -> Measurement:
    """The best wall time of some repeats, and the peak memory of this process and its children."""
    times = []
    with sample_memory() as samples:
        for _ in range(repeats):
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return Measurement(min(times), max(size for _, size in samples), result)


def measure_cpu(work: Callable[[], Any], repeats: int = 1) -> Measurement:
    """The least CPU time of some repeats."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return Measurement(min(times), result=result)


def hospital(options: Options, notes: int, *, annotated: bool = True, settings: Sequence[str] = ()) -> Config:
    """The config of a synthetic hospital with about so many notes, which is generated on first use."""
    folder = options.scratch / f"{'annotated' if annotated else 'prose'}-{notes}"
    if not (folder / "config.yaml").exists():
        write_extract(folder, round(notes / NOTES_PER_PATIENT), annotated=annotated, seed=1)
    return load_config(folder / "config.yaml", settings)
