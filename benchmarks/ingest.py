"""One gzipped CSV of multi-line notes, like MIMIC's NOTEEVENTS: Spark's memory, and its use of the cores."""

import gzip
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, cycle, pairwise
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import Comparison, Measurement, Options, sample_memory
from noterep.commands.annotate import annotate
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.threads import available_cores
from noterep.job import Job, start_job

GZIPPED_BYTES = {"small": 100_000_000, "large": 2_000_000_000}
HEADER = b"ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT\n"


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        raise SystemExit("The benchmark ingest needs NOTEREP_DATA, for its prose.")
    for size in options.sizes:
        folder = options.scratch / f"noteevents-{size}"
        described = write_noteevents(folder / "export", options.data, GZIPPED_BYTES[size])
        shutil.rmtree(folder / "warehouse", ignore_errors=True)
        for command in (ingest, annotate):
            yield from measure_command(command, folder, described)


def write_noteevents(folder: Path, data: Path, gzipped_bytes: int) -> str:
    """Each real note is zipped once. A row is a gzip member with its own ids and first line, and then that note."""
    path, summary = folder / "NOTEEVENTS.csv.gz", folder / "summary"
    if not summary.exists():
        texts = [
            (text.replace('"', '""') + '"\n').encode()
            for text in pd.read_csv(data / "prose/notes.csv.gz")["text"]
        ]
        zipped = cycle([(len(text), gzip.compress(text)) for text in texts])
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(gzip.compress(HEADER))
            unzipped = 0
            for row in count():
                if file.tell() >= gzipped_bytes:
                    break
                day, minute = f"{2100 + row % 97}-{1 + row % 12:02}-{1 + row % 23:02}", row % 59
                start = f'{row},{row % 46_520},,{day},{day} 08:{minute:02}:00,{day} 09:30:00,Nursing,,"Unit No: {row}\n'
                length, rest = next(zipped)
                file.write(gzip.compress(start.encode(), 0) + rest)
                unzipped += len(start) + length
        summary.write_text(
            f"{row:,} notes, {path.stat().st_size / 1e9:.1f} GB zipped, {unzipped / 1e9:.1f} GB unzipped"
        )
    return summary.read_text()


def measure_command(command: Callable[[Job], None], folder: Path, described: str) -> Iterator[Comparison]:
    notes = {"path": folder / "export", "format": "mimic3"}
    config = Config.model_validate(
        {"warehouse": folder / "warehouse", "engine": "spark", "sources": {"notes": notes}}
    )
    with start_job(config, command.__name__) as job:
        tracker = job.engines.spark("This benchmark").context.statusTracker()
        steps, marks, step = [""], [], job.progress.step

        @contextmanager
        def named_step(name: str, total: int | None = None) -> Iterator[Callable[..., None]]:
            steps.append(name)
            with step(name, total) as advance:
                yield advance
            steps.pop()

        def mark() -> None:
            stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
            is_reading = steps[-1].startswith("Reading") and any(stage.numTasks == 1 for stage in stages)
            name = "Unzipping, in one task" if is_reading else steps[-1]
            marks.append((name, time.time(), _cpu_seconds(), sum(stage.numActiveTasks for stage in stages)))

        job.progress.step = named_step  # type: ignore[method-assign]
        with sample_memory(on_sample=mark) as samples:
            command(job)
    spans = defaultdict(list)
    for ((name, start, before, tasks), (_, end, after, _)), (_, memory) in zip(
        pairwise(marks), samples, strict=False
    ):
        spans[name].append((end - start, after - before, tasks * (end - start), memory))
    for name in filter(None, spans):
        seconds, cpu, task_seconds, sizes = zip(*spans[name], strict=True)
        running, cores = sum(task_seconds) / sum(seconds), sum(cpu) / sum(seconds)
        busy = f"{running:.2f} tasks and {cores:.2f} of {available_cores()} cores busy"
        yield Comparison(name, described, Measurement(sum(seconds), max(sizes)), remark=busy)


def _cpu_seconds() -> float:
    """Of this process and all below it, those that have ended too."""
    total, root = 0.0, psutil.Process()
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
