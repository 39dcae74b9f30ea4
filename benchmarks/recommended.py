"""`run` with `recommended` beside a script of pandas and scikit-learn, whole process against whole process.

Both give every patient a vector. The notes are drawn from the public transcribed ones. The large size is a million,
and only measures noterep.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.commands import noterep, time_command
from benchmarks.harness import Comparison, Options
from noterep.features.settings import RECOMMENDED

NOTES = {"small": 50_000, "large": 1_000_000}
NOTES_PER_PATIENT = 5
_NOTES_AT_ONCE = 50_000
_SCRIPTS = {"fitted on the training patients": 0.6, "fitted on everyone": 1.0}


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        return
    texts = pd.read_csv(options.data / "prose" / "notes.csv.gz")["text"].dropna().to_numpy()
    time_command(options, noterep("run", write_site(options.scratch, texts, 500)))  # fills the caches
    for size in options.sizes:
        config = write_site(options.scratch, texts, NOTES[size])
        ours, given = time_command(options, noterep("run", config)), f"{NOTES[size]:,} notes"
        if size == "large":
            engine = "Spark" if "Starting Spark" in ours.output else "the local engine"
            yield Comparison("run, recommended", given, ours.whole, remark=f"on {engine}")
            continue
        for remark, share in _SCRIPTS.items():
            paths = (
                Path(__file__).with_name("recommended_peer.py"),
                config.parent / "notes.csv",
                config.parent / "peer",
            )
            theirs = time_command(options, [sys.executable, *map(str, paths), str(share)])
            yield Comparison("run, recommended", given, ours.whole, "tf-idf and SVD", theirs.whole, remark)


def write_site(scratch: Path, texts: np.ndarray, count: int) -> Path:
    """Writes so many notes, unless they are there, and gives the config of a site that has no warehouse yet."""
    folder, random = scratch / f"recommended-{count}", np.random.default_rng(0)
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    if not (config := folder / "config.yaml").exists():
        folder.mkdir(exist_ok=True)
        for start in range(0, count, _NOTES_AT_ONCE):
            ids = np.arange(start, min(start + _NOTES_AT_ONCE, count))
            notes = {
                "note_id": ids,
                "patient_id": ids // NOTES_PER_PATIENT,
                "note_time": np.datetime64("2023-01-01") + random.integers(0, 300, len(ids)),
                "text": random.choice(texts, len(ids)),
            }
            pd.DataFrame(notes).to_csv(
                folder / "notes.csv", index=False, header=not start, mode="a" if start else "w"
            )
        cohort = {"patient_id": np.arange(count // NOTES_PER_PATIENT), "index_time": "2023-12-01"}
        pd.DataFrame(cohort).to_csv(folder / "cohort.csv", index=False)
        settings = {
            "sources": {"notes": {"path": "notes.csv"}},
            "cohort": {"path": "cohort.csv"},
            "feature_sets": {"recommended": RECOMMENDED},
        }
        config.write_text(yaml.safe_dump(settings))
    return config
