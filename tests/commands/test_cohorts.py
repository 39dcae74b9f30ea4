"""Several cohorts, and the population that feature sets are fitted on."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from noterep import InputError
from noterep.core.arrays import TIME
from noterep.timeline.population import covering_rows
from noterep.timeline.rows import hashed_split
from tests.hospital import PATIENTS, Site, assert_same_frames, first_notes
from tests.naive import WORDS, Row, day

OUTSIDERS = [f"outsider{number}" for number in range(20)]
SPLITS = dict(zip(OUTSIDERS, hashed_split(pa.array(OUTSIDERS)).to_pylist(), strict=True))
TRAINING = [name for name in OUTSIDERS if SPLITS[name] == "train"]


def outsiders_notes():
    rng = random.Random(3)
    return [
        Row(f"out{n}", OUTSIDERS[n % 20], day(rng.randint(-90, 60)), " ".join(rng.sample(WORDS, 3)))
        for n in range(100)
    ]


def fitted_with(folder, change=lambda note: note, **settings):
    site = Site(folder).create()
    site.write("notes/first.csv", map(change, first_notes() + outsiders_notes()))
    site.write("other.csv", [{"patient_id": TRAINING[0], "index_time": day(9), "split": "validation"}])
    site.do("run", cohorts__other__path="other.csv", **settings)
    return site


def test_a_fit_sees_every_training_patient_and_nothing_that_is_held_out(tmp_path, engine):
    def is_seen(note):
        in_window = day(-5) < note.note_time <= day(30)
        return note.patient_id in TRAINING[1:] or (note.patient_id in PATIENTS[:8] and in_window)

    site = fitted_with(tmp_path / "a")
    other = fitted_with(
        tmp_path / "b", lambda note: note if is_seen(note) else replace(note, text="gout rash")
    )
    assert_same_frames(site.glove().concept_vectors(), other.glove().concept_vectors())
    seen = site.glove().at(site.glove().training_rows()).groupby("patient_id")["n_notes"].sum()
    assert set(seen.index) == {*TRAINING[1:], *PATIENTS[:8]} and set(seen[TRAINING[1:]]) == {5}


@pytest.mark.parametrize(
    "cohort", ["{}", "{at: admission}", "{path: cohort.csv}", "{index_time: 2024-02-20}"]
)
def test_nothing_after_the_populations_end_changes_a_fit(tmp_path, cohort):
    def moved(note):
        return replace(note, note_time=note.note_time + timedelta(400)) if note.note_time >= day(20) else note

    settings = {"cohort": cohort, "population__until": day(20).isoformat()}
    one, other = fitted_with(tmp_path / "a", **settings), fitted_with(tmp_path / "b", moved, **settings)
    assert_same_frames(one.glove().concept_vectors(), other.glove().concept_vectors())


@pytest.mark.parametrize("seed", range(3))
def test_covering_rows_see_each_note_once(seed):
    rng = random.Random(seed)
    notes = [(rng.choice("abc"), day(rng.randint(0, 400))) for _ in range(60)]
    patients, times = zip(*notes, strict=True)
    times = pa.array(times, TIME)
    rows = covering_rows(
        pa.table({"patient_id": patients, "note_time": times, "available_time": times}), timedelta(30)
    )
    sees = np.array(
        [
            [
                who == row["patient_id"] and timedelta() <= row["index_time"] - when < timedelta(30)
                for who, when in notes
            ]
            for row in rows.to_pylist()
        ]
    )
    assert (sees.sum(axis=0) == 1).all() and sees.any(axis=1).all()


def test_run_fits_anew_when_a_cohort_holds_out_someone_who_was_seen(site, tmp_path):
    site.write(
        "other.csv",
        [{"patient_id": name, "index_time": day(30), "split": "test", "ill": 1} for name in PATIENTS[7:9]],
    )
    settings = {"cohorts__other__path": "other.csv"}
    site.do("featurize", **settings)
    site.do("export", "--out", tmp_path / "out", **settings)
    assert list(site.glove().features(cohort="other")["fitted_on"]) == [True, False]
    assert list(pd.read_parquet(tmp_path / "out/cohorts/other/glove/features.parquet")["fitted_on"]) == [
        True,
        False,
    ]
    assert list(np.load(tmp_path / "out/cohorts/other/glove/features.npz")["fitted_on"]) == [True, False]
    assert list(site.glove().matrix("ill", cohort="other").rows["patient_id"]) == [PATIENTS[8]]
    for _ in range(2):
        site.do("run", **settings)
    assert site.glove().version == 2 and not site.glove().features(cohort="other")["fitted_on"].any()


def test_a_pinned_version_keeps_up_with_the_notes_and_the_cohort(site):
    site.do("run", seed=1)
    site.write("notes/more.csv", [Row("more", PATIENTS[0], day(14), "gout sepsis angina")])
    for cohort in (site.cohort, site.cohort[:5]):
        site.write("cohort.csv", cohort)
        site.do("run", seed=1)
        features = site.glove(1).features()
        assert len(features) == len(cohort)
        assert_same_frames(features, site.glove(1).at(features))


def test_a_cohorts_other_columns_pass_through_and_may_change_their_type(site, tmp_path):
    rows = [row | {"age": 40.5 + n, "zip": "02139"} for n, row in enumerate(site.cohort[:2])]
    site.write("cohort.csv", [*rows, rows[0] | {"zip": "10001"}])
    site.do("featurize")
    site.do("export", "--out", tmp_path / "out")
    for frame in (
        site.glove().features(),
        site.store.table("cohort"),
        pd.read_parquet(tmp_path / "out/labels.parquet"),
    ):
        assert list(frame["age"]) == [40.5, 41.5] and list(frame["zip"].fillna("")) == ["", "02139"]
    site.write("cohort.csv", [row | {"age": "old", "sick": 2} for row in rows])
    for _ in range(2):
        site.do("featurize")
        assert site.glove().features()[["age", "sick"]].to_numpy().tolist() == [["old", 2]] * 2


def test_cohorts_alone_make_no_default_one(site):
    site.do("drop", "default")
    config = site.folder / "config.yaml"
    config.write_text(config.read_text().replace("cohort:\n  lookback: 20d\n  path: cohort.csv", ""))
    site.do("featurize", cohorts="{a: {path: cohort.csv}, b: {at: admission}}")
    assert site.store.cohorts == ["a", "b"] and len(site.store.table("cohort_b")) == len(PATIENTS)
    with pytest.raises(InputError, match="The warehouse has: a, b"):
        site.glove().features()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohorts": "{a: {at: admission, lookback: 9d}}"}, "all cohorts share one lookback"),
        ({"cohorts": "{a: {horizon: 9d}}"}, "give a one of path, index_time and at"),
        ({"cohorts": "{default: {at: admission}}"}, "`cohort` is the cohort named default"),
        ({"cohort__tasks": "{a: {events: [readmission]}}"}, "cohort.tasks.a.events: an event is one of"),
        ({"cohort__tasks": "{sick: {events: death}}"}, "the file has a column sick too"),
        ({"cohort__test_after": "soon"}, "cohort.test_after"),
        (
            {"population__until": "1999-01-01", "cohort": "{}"},
            "No training patient has a note before 1999-01-01",
        ),
        ({"models": "{a: {cohort: b}}"}, "models.a.cohort: name one of default"),
        ({"models": "{a: {features: b}}"}, "models.a.features"),
    ],
)
def test_a_mistake_in_the_settings_is_named(site, capsys, settings, message):
    site.do("run", **settings, expect=2)
    assert message in capsys.readouterr().err
