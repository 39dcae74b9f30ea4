"""Measures a `noterep` command in a process of its own, step by step."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Measurement, Options, hospital, sample_memory

# Every note is in some row's window, and so 60% of all notes are training notes, as in the paper.
ALL_NOTES = ("cohort={lookback: 3y}", "vocabulary.min_notes=50")


@dataclass(frozen=True)
class Timed:
    whole: Measurement
    steps: dict[str, Measurement]
    output: str
    peak_disk_bytes: int  # the growth of the scratch folder's file system


def time_command(options: Options, command: Sequence[str]) -> Timed:
    steps, lines = {}, []
    used = [shutil.disk_usage(options.scratch).used]
    start = time.time()
    with (
        sample_memory(
            children_only=True, on_sample=lambda: used.append(shutil.disk_usage(options.scratch).used)
        ) as samples,
        subprocess.Popen(command, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True) as process,
    ):
        for line in process.stdout or ():
            lines.append(line)
            print(line, end="", file=sys.stderr)
            if step := re.fullmatch(r"(.+) \(([\d.]+) s\)\n", line):
                since = time.time() - float(step[2]) - 0.2
                steps[step[1]] = Measurement(
                    float(step[2]), max((size for at, size in samples if at >= since), default=None)
                )
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    whole = Measurement(time.time() - start, max(size for _, size in samples))
    return Timed(whole, steps, "".join(lines), max(used) - used[0])


def noterep(command: str, config: Path, settings: Sequence[str] = (), *extra: str) -> list[str]:
    return [
        sys.executable,
        "-m",
        "noterep",
        *command.split(),
        str(config),
        *(f"--set={item}" for item in settings),
        *extra,
    ]


def fresh_hospital(options: Options, notes: int, *, annotated: bool = True) -> Path:
    """The config file of a hospital that has no warehouse yet."""
    warehouse = Path(hospital(options, notes, annotated=annotated).warehouse)
    shutil.rmtree(warehouse, ignore_errors=True)
    return warehouse.with_name("config.yaml")
