"""`run` on each engine, whole process against whole process, with the hospital's own config and MLflow."""

import statistics
from collections.abc import Iterator

from benchmarks.commands import fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Measurement, Options

NOTES = {"small": 5_000, "large": 200_000}
ROUNDS = {"small": 5, "large": 1}


def run(options: Options) -> Iterator[Comparison]:
    def timed(notes: int, engine: str) -> Measurement:
        config = fresh_hospital(options, notes, annotated=False)
        return time_command(options, noterep("run", config, [f"engine={engine}"])).whole

    timed(NOTES["small"], "auto")  # so that the kernels are compiled
    for size in options.sizes:
        # In turns, so that a change in the machine's load falls on both alike.
        rounds = [[timed(NOTES[size], engine) for engine in ("auto", "spark")] for _ in range(ROUNDS[size])]
        ours, theirs = (
            Measurement(statistics.median(each.seconds for each in runs), runs[0].peak_bytes)
            for runs in zip(*rounds, strict=True)
        )
        yield Comparison("run", f"{NOTES[size]:,} prose notes", ours, "engine: spark", theirs)
