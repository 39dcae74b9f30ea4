"""Each command in a process of its own, in the order of a warehouse's life. `adr` times those that need a model."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.commands import fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Options, measure

NOTES = {"small": 5_000, "large": 200_000}
# The small hospital's cohort is too small for the default sizes.
_EVALUATION = {NOTES["small"]: ["--set=evaluation.sizes=[25, 50]"]}
_BIN = Path(sys.executable).parent


def run(options: Options) -> Iterator[Comparison]:
    for name, arguments in (("--help", ["--help"]), ("a config error", ["run", os.devnull, "--set=seed=x"])):
        command = [sys.executable, "-m", "noterep", *arguments]
        yield Comparison(name, "", measure(partial(subprocess.run, command, capture_output=True), repeats=2))
    os.environ["PATH"] = f"{_BIN}{os.pathsep}{os.environ['PATH']}"  # where spark-submit finds its Python
    for size in options.sizes:
        for name, command in _commands(options, NOTES[size]):
            yield Comparison(name, f"{NOTES[size]:,} prose notes", time_command(options, command).whole)


def _commands(options: Options, notes: int) -> Iterator[tuple[str, list[str]]]:
    config = fresh_hospital(options, notes, annotated=False)
    out, gone = config.with_name("out"), config.with_name("gone.txt")
    shutil.rmtree(out, ignore_errors=True)
    pd.read_csv(config.with_name("cohort.csv"), dtype=str)["patient_id"][:1].to_csv(gone, index=False)
    arguments = {
        "check": [],
        "ingest": [],
        "annotate": [],
        "fit": [],
        "featurize": [],
        "evaluate": [f"--out={out}", *_EVALUATION.get(notes, ())],
        "export": [f"--out={out}"],
        "refresh": ["--as-of=2023-12-01"],
        "promote": ["glove", "1"],
        "status": [],
        "adr score": [],
        "adr export": [f"--out={out}"],
        "erase": [f"--patients={gone}"],
    }
    for name, extra in arguments.items():
        yield name, noterep(name, config, (), *extra)
    yield "run", noterep("run", fresh_hospital(options, notes, annotated=False))
    yield "run, with nothing to do", noterep("run", config)
    job = Path(__file__).parents[1] / "jobs/run.py"
    submit = [
        _BIN / "spark-submit",
        "--conf=spark.ui.enabled=false",
        "--conf=spark.driver.host=127.0.0.1",
        job,
    ]
    yield "run, by spark-submit", [*map(str, submit), str(fresh_hospital(options, notes, annotated=False))]
