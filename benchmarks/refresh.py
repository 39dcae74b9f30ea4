"""One night's `refresh` beside ingesting, annotating and featurizing every note afresh, each as a whole process."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

import noterep as api
from benchmarks.commands import fresh_hospital, noterep, time_command
from benchmarks.harness import Comparison, Measurement, Options, measure

NOTES = {"small": 100_000, "large": 1_000_000}
# Fitting is not timed, so it is made as short as it can be. The vectors keep their size.
SETTINGS = ("cohort={}", "feature_sets.glove={kind: glove, window: 1, iterations: 1}")
WITH_A_MODEL = (SETTINGS[1], "models={admission: {}}")
_NIGHTS = 5
_FITTING = ("Choosing the vocabulary", "Counting co-occurrences", "Training GloVe")


def run(options: Options) -> Iterator[Comparison]:
    for size in options.sizes:
        config = fresh_hospital(options, NOTES[size], annotated=False)
        for name in ("notes", "events"):
            shutil.rmtree(config.parent / name / "night", ignore_errors=True)
        built = time_command(options, noterep("run", config, [*SETTINGS, "tracking.enabled=false"]))
        afresh = built.whole.seconds - sum(built.steps[name].seconds for name in _FITTING)

        def refresh(as_of: pd.Timestamp, config: Path = config) -> Measurement:
            return time_command(
                options, noterep("refresh", config, SETTINGS, "--as-of", as_of.isoformat())
            ).whole

        described = f"{NOTES[size]:,} prose notes"
        today = (
            pd.read_parquet(config.with_name("notes"), columns=["note_time"])["note_time"].max().floor("D")
        )
        yield Comparison("first refresh", described, refresh(today))
        new_notes = _deliver_a_day(config.parent, today)
        night = refresh(today + pd.Timedelta(days=1))
        yield Comparison(
            "refresh",
            f"{described}, {new_notes:,} new",
            night,
            "afresh",
            replace(built.whole, seconds=afresh),
        )
        yield Comparison("refresh", f"{described}, none new", refresh(today + pd.Timedelta(days=2)))
        yield from _scoring(options, config, today + pd.Timedelta(days=2), described)
        glove = api.open(config.with_name("warehouse")).feature_set("glove")
        patient = glove.training_rows()["patient_id"][0]
        timed = measure(partial(glove.latest, patient), repeats=2)
        yield Comparison("latest, one patient", described, replace(timed, peak_bytes=None))


def _scoring(options: Options, config: Path, today: pd.Timestamp, described: str) -> Iterator[Comparison]:
    """Times the same nights on two copies of the warehouse, in turns, one of which has a model."""
    plain = shutil.copytree(config.with_name("warehouse"), config.with_name("unscored"), dirs_exist_ok=True)
    yield Comparison("train", described, time_command(options, noterep("train", config, WITH_A_MODEL)).whole)
    scored: list[Measurement] = []
    unscored: list[Measurement] = []
    for night in range(_NIGHTS):
        _deliver_a_day(config.parent, day := today + pd.Timedelta(days=night))
        as_of = ("--as-of", (day + pd.Timedelta(days=1)).isoformat())
        for times, settings in ((scored, SETTINGS), (unscored, (*SETTINGS, f"warehouse={plain}"))):
            times.append(time_command(options, noterep("refresh", config, settings, *as_of)).whole)
    shutil.rmtree(plain)
    with_model, without = (
        sorted(times, key=lambda each: each.seconds)[_NIGHTS // 2] for times in (scored, unscored)
    )
    yield Comparison("refresh with a model", described, with_model, "without one", without)
    model = api.open(config.with_name("warehouse")).model("admission")
    for stage, reasons in (("scores", 0), ("scores with reasons", 5)):
        timed = measure(partial(model.scores, reasons=reasons))
        yield Comparison(stage, f"{len(timed.result):,} patients", timed)


def _deliver_a_day(folder: Path, today: pd.Timestamp) -> int:
    """The notes and events of the same weekday a week ago, as today's."""
    week = pd.Timedelta(days=7)
    for name, column in (("events", "event_time"), ("notes", "note_time")):
        rows = pd.read_parquet(
            folder / name,
            filters=[(column, ">=", today - week), (column, "<", today - week + pd.Timedelta(days=1))],
        )
        rows = rows.assign(**{column: rows[column] + week}).drop(columns="available_time", errors="ignore")
        if name == "notes":
            rows["note_id"] = f"{today:%j}-" + rows["note_id"].astype(str)
        (folder / name / "night").mkdir(exist_ok=True)
        rows.to_parquet(folder / name / "night" / f"{today:%Y-%m-%d}.parquet", index=False)
    return len(rows)
