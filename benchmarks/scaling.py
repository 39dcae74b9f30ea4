"""How `run` grows with the notes, and what one patient with 20,000 notes costs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import noterep as api
from benchmarks.commands import fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Options, measure

NOTES = {"small": 10_000, "large": 100_000}
HEAVY_NOTES, HEAVY_ROWS = 20_000, 365


def run(options: Options) -> Iterator[Comparison]:
    for notes in (NOTES[size] for size in options.sizes):
        config = fresh_hospital(options, notes)
        plain = time_command(options, noterep("run", config)).whole
        yield Comparison("run", f"{notes:,} notes", plain)
        yield Comparison("run again", f"{notes:,} notes", time_command(options, noterep("run", config)).whole)
        tenfold = time_command(options, noterep("run", fresh_hospital(options, 10 * notes))).whole
        remark = f"{tenfold.seconds / plain.seconds:.1f} times as long"
        yield Comparison("run", f"{10 * notes:,} notes", tenfold, remark=remark)
    yield from _with_a_heavy_patient(options, notes, plain.seconds)


def _with_a_heavy_patient(options: Options, notes: int, plain_seconds: float) -> Iterator[Comparison]:
    """The hospital again, and a training patient who has copies of others' notes and a row for every day."""
    config = fresh_hospital(options, notes)
    folder = config.parent / "heavy"
    folder.mkdir(exist_ok=True)
    mentions = pd.read_parquet(config.with_name("mentions"))
    cohort = pd.read_csv(config.with_name("cohort.csv"), dtype=str)
    ids = pd.unique(mentions["note_id"])
    copies = [
        mentions[mentions["note_id"].isin(ids[: HEAVY_NOTES - done])].assign(
            patient_id="heavy", note_id=lambda rows, done=done: f"heavy-{done}-" + rows["note_id"].astype(str)
        )
        for done in range(0, HEAVY_NOTES, len(ids))
    ]
    pd.concat([mentions, *copies]).to_parquet(folder / "mentions.parquet", row_group_size=500_000)
    days = pd.Timestamp(cohort["index_time"].max()).normalize() - pd.to_timedelta(np.arange(HEAVY_ROWS), "D")
    rows = pd.DataFrame({"patient_id": "heavy", "index_time": days.strftime("%Y-%m-%d"), "split": "train"})
    pd.concat([cohort, rows]).to_csv(folder / "cohort.csv", index=False)

    settings = ["sources.mentions.path=heavy/mentions.parquet", "cohort.path=heavy/cohort.csv"]
    heavy = time_command(options, noterep("run", config, settings)).whole
    described = f"{notes:,} notes and a patient with {HEAVY_NOTES:,} more and {HEAVY_ROWS} rows"
    yield Comparison("run", described, heavy, remark=f"{heavy.seconds / plain_seconds:.2f} times as long")
    glove = api.open(config.with_name("warehouse")).feature_set("glove")
    for name, asked in (("that patient's rows", rows), ("one ordinary row", cohort[:1])):
        timed = measure(partial(glove.at, asked), repeats=2)
        yield Comparison("at, from pandas", name, replace(timed, peak_bytes=None))
