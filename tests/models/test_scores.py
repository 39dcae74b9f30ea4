import csv
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from noterep import InputError
from noterep.warehouse.writer import open_writer
from tests.models.clinic import PATIENTS, SPLIT_DAY, create, event, night, records
from tests.naive import WORDS, Row, day


def assert_scores_are_right(model, dead=()):
    scores = model.scores()
    everyone = pd.DataFrame({"patient_id": [name for name in PATIENTS if name not in dead]})
    predicted = model.predict(everyone.assign(index_time=scores["as_of"][0])).dropna().set_index("patient_id")
    assert dict(zip(scores["patient_id"], scores["risk"], strict=True)) == pytest.approx(
        dict(predicted["risk"])
    )
    totals = [sum(each["contribution"] for each in own) for own in scores["reasons"]]
    np.testing.assert_allclose(totals, logit(scores["risk"]) - model.intercept, atol=1e-9)
    assert scores["risk"].is_monotonic_decreasing


def test_the_model_finds_the_signal_and_names_it(served):
    model = served.store.model("back")
    assert model.info.measures.ranking["auroc"].low > 0.65
    top = model.scores(snippets=True).iloc[0]
    reason = top["reasons"][0]
    (note,) = served.store.table("notes", filters=[("note_id", "in", reason["note_ids"])]).itertuples()
    assert (reason["reason"], reason["snippet"], note.patient_id) == ("sepsis", note.text, top["patient_id"])
    assert "no cough" in {each["reason"] for each in top["reasons"]}
    assert_scores_are_right(model)


def test_each_nights_scores_equal_predict_whatever_was_delivered(clinic, engine):
    rng, model, dead = random.Random(1), clinic.store.model("back"), set()
    for number in (295, 310, 340) if engine == "local" else (310,):
        fresh = [
            Row(f"n{number}-{n}", rng.choice(PATIENTS), day(number - 1), rng.choice(WORDS)) for n in range(9)
        ]
        old = rng.sample(records()[0], 40)
        changed = [replace(note, text="sepsis") for note in old[:20]] + [
            replace(note, deleted=True) for note in old[20:]
        ]
        clinic.write(f"notes/{number}.csv", fresh + changed)
        dead.add(patient := model.scores(reasons=0)["patient_id"][0])
        clinic.write(f"events/{number}.csv", [event(patient, number - 1, "death", event_id=patient)])
        night(clinic, number)
        assert_scores_are_right(model, dead)
    assert model.history()["as_of"].nunique() == len(dead) + 1
    dead.remove(patient)
    clinic.write("events/mistake.csv", [event(patient, number - 1, "death", event_id=patient, deleted=True)])
    night(clinic, number)
    assert_scores_are_right(model, dead)
    assert not model.history().duplicated(["patient_id", "as_of"]).any()


def test_only_train_changes_what_is_served(clinic, capsys):
    model, other = clinic.store.model("back"), {"feature_sets__lsa__dim": 3, "seed": 5}
    before = model.scores()
    clinic.do("run", **other)
    night(clinic, 290, **other)
    assert clinic.store.feature_set("lsa").version == 1
    clinic.do("promote", "lsa", 2)
    night(clinic, 290, **other)
    pd.testing.assert_frame_equal(model.scores(), before)
    night(clinic, 300, **other)
    assert set(clinic.store.feature_set("lsa", 1).latest()["index_time"]) == {day(300).replace(tzinfo=None)}
    clinic.do("drop", "lsa", 1, expect=2)
    clinic.do("status")
    said = capsys.readouterr()
    assert "The model back needs lsa v1" in said.err and "as v1, but dim: 6 -> 3, seed: 0 -> 5" in said.out
    clinic.do("train", **other)
    assert (model.info.version, model.info.features) == (2, {"lsa": 2})
    clinic.do("drop", "lsa", 1)
    assert_scores_are_right(model)
    assert set(model.history()["model_version"]) == {1, 2}


@pytest.mark.parametrize("features", ["[lsa, bow, glove]", "[mixed]"])
def test_every_kind_gives_reasons_that_add_up(clinic, features):
    kinds = {
        "feature_sets__bow": "{kind: bow}",
        "feature_sets__glove": "{kind: glove, dim: 4, iterations: 2}",
    }
    kinds["feature_sets__mixed"] = "{kind: concat, parts: [glove, lsa]}"
    clinic.do("run", **kinds)
    clinic.do("train", **kinds, models__back__features=features)
    model = clinic.store.model("back")
    assert_scores_are_right(model)
    remainders = [own[-1]["contribution"] for own in model.scores(reasons=99)["reasons"]]
    np.testing.assert_allclose(remainders, 0, atol=1e-4)


def test_nothing_available_after_the_split_changes_a_fit(served, tmp_path):
    notes, events = records()
    notes = [replace(note, text="gout rash") if note.note_time >= day(SPLIT_DAY) else note for note in notes]
    notes += [
        Row(f"late{n}", name, day(SPLIT_DAY - 30), "edema", day(SPLIT_DAY + 1))
        for n, name in enumerate(PATIENTS)
    ]
    events += [
        event(name, SPLIT_DAY + 1, kind) for name in PATIENTS[::2] for kind in ("er_visit", "discharge")
    ]
    late = {"available_time": day(SPLIT_DAY + 1)}
    events += [event(name, 150, kind, **late) for name in PATIENTS for kind in ("er_visit", "discharge")]
    events += [each | late | {"deleted": True} for each in events[:60] if each["event_time"] < day(SPLIT_DAY)]
    other = create(tmp_path / "other", notes, events)
    other.do("run")
    other.do("train")
    ours, theirs = (site.store.model("back") for site in (served, other))
    np.testing.assert_array_equal(ours.estimator().coef_, theirs.estimator().coef_)
    assert ours.intercept == theirs.intercept and ours.info.measures != theirs.info.measures


def test_a_split_in_time_has_patients_on_both_sides_and_no_label_across_it(served):
    lsa, split = served.store.feature_set("lsa"), day(SPLIT_DAY).replace(tzinfo=None)
    (_, _, train), (X, y, test) = (lsa.matrix("back", split=name) for name in ("train", "test"))
    assert train["index_time"].max() <= split - pd.Timedelta("20D") and test["index_time"].min() >= split
    assert set(train["patient_id"]) & set(test["patient_id"])
    assert train["fitted_on"].any() and not lsa.features().query("split == 'test'")["fitted_on"].any()
    model = served.store.model("back")
    assert (model.info.training_rows, model.info.measures.rows, model.info.measures.cases) == (
        len(train),
        len(y),
        y.sum(),
    )
    np.testing.assert_allclose(
        model.estimator().predict_proba(X)[:, 1], model.predict(test)["risk"], rtol=1e-6
    )


def test_covariates_come_from_the_rows_or_the_newest_cohort_row(clinic):
    rng = random.Random(2)
    rows = [
        {
            "patient_id": name,
            "index_time": day(280),
            "frail": n % 2,
            "age": 50 + 30 * (n % 2) + rng.gauss(0, 9),
            "ward": "AB"[n % 3 == 0],
            "surname": f"Surname{n}",
        }
        for n, name in enumerate(PATIENTS[10:])
    ]
    rows[0]["age"], rows[1]["age"] = "> 89", "unknown"
    clinic.write("study.csv", rows)
    settings = {
        "cohorts__study__path": "study.csv",
        "models": "{frail: {cohort: study, covariates: [age, ward]}}",
    }
    clinic.do("train", **settings)
    model = clinic.store.model("frail")
    assert_scores_are_right(model)
    highest, lowest = (own[0] for own in model.scores()["reasons"].iloc[[0, -1]])
    assert (
        highest["reason"] == lowest["reason"] == "age"
        and lowest["contribution"] < 0 < highest["contribution"]
    )
    asked = pd.DataFrame(
        {"patient_id": model.scores()["patient_id"][0], "index_time": day(290), "age": [30, None, 90]}
    )
    assert model.predict(asked)["risk"].is_monotonic_increasing
    with pytest.raises(InputError, match="age was trained as a number"):
        model.predict(asked.assign(age="old"))
    clinic.do("train", **settings, models__frail__covariates="surname", expect=2)

    patient = model.scores()["patient_id"].iloc[-1]
    clinic.write("study.csv", [*rows, rows[2] | {"patient_id": patient, "index_time": day(290), "age": 120}])
    night(clinic, 291, **settings)
    assert model.scores()["patient_id"][0] == patient
    clinic.write("study.csv", [{"patient_id": patient, "index_time": day(290)}])
    night(clinic, 292, **settings, expect=2)  # and the other model still gets its night
    assert clinic.store.model("back").scores(reasons=0)["as_of"][0] == day(292).replace(tzinfo=None)


def test_train_refuses_a_fit_that_saw_the_test_rows_time_and_keeps_the_other_models(clinic, capsys):
    clinic.do("train", cohorts__stays__test_after=day(150).isoformat(), expect=2)
    assert "lsa v1 was fitted on notes from after the `test_after` of stays" in capsys.readouterr().err
    clinic.do("train", models="{mortality: {}, er_visit: {}}", cohorts__stays__horizon="20d", expect=2)
    assert "no dated events of kind death" in capsys.readouterr().err
    assert clinic.store.models == ["back", "er_visit"]


def test_scores_fall_under_erase_undo_and_drop(clinic, capsys):
    model = clinic.store.model("back")
    before = model.scores()
    clinic.write(
        "notes/wrong.csv", [Row(f"w{n}", name, day(289), "sepsis") for n, name in enumerate(PATIENTS)]
    )
    night(clinic, 290)
    assert len(model.scores()) > len(before)
    clinic.do("undo", 4)
    pd.testing.assert_series_equal(model.scores()["risk"], before["risk"])
    assert_scores_are_right(model)
    (clinic.folder / "ids.txt").write_text(
        patient := next(name for name in before["patient_id"] if len(name) == 10)
    )
    clinic.do("erase", "--patients", clinic.folder / "ids.txt")
    assert "model back: 1 patients" in capsys.readouterr().out and not clinic.files_with(patient)
    clinic.do("drop", "stays", expect=2)
    for name in ("back", "stays"):
        clinic.do("drop", name)
    assert not clinic.store.models and not list(clinic.warehouse.rglob("*stays*"))
    night(clinic, 291)
    assert "model back: passed over" in capsys.readouterr().err


def test_export_writes_the_ranked_list_and_evaluate_needs_no_lock(clinic, tmp_path):
    night(clinic, 291)
    with open_writer(str(clinic.warehouse)):
        files = clinic.files()
        clinic.do("export", "--out", tmp_path / "out")
        clinic.do(
            "evaluate",
            "--out",
            tmp_path / "report",
            evaluation="{sizes: [60], repeats: 2}",
            cohorts__stays__test_after=day(150).isoformat(),
        )
        assert clinic.files().keys() == files.keys()
    assert "back within 20 days" in (tmp_path / "report" / "report.html").read_text()
    scores = clinic.store.model("back").scores()
    with (tmp_path / "out/models/back/scores.csv").open(encoding="utf-8-sig") as file:
        sheet = list(csv.DictReader(file))
    assert [row["patient_id"] for row in sheet] == list(scores["patient_id"])
    assert sheet[0]["reasons"].startswith("sepsis (+")
    assert list(pd.read_parquet(tmp_path / "out/models/back/scores.parquet")["risk"]) == list(scores["risk"])


def test_similar_patients_are_the_nearest_by_cosine(served):
    lsa = served.store.feature_set("lsa")
    latest = lsa.latest().dropna(subset="vector").set_index("patient_id")["vector"]
    own = latest.pop(patient := latest.index[0])
    cosines = latest.map(lambda other: own @ other / np.linalg.norm(own) / np.linalg.norm(other))
    found = lsa.similar(patient, k=5)
    np.testing.assert_allclose(found["similarity"], cosines.nlargest(5), atol=1e-5)
    np.testing.assert_allclose(found["similarity"], cosines[found["patient_id"]], atol=1e-5)
    with pytest.raises(InputError, match="no current vector"):
        lsa.similar("nobody")


@pytest.mark.slow
def test_mlflow_has_the_model_its_measures_and_each_nights_drift(clinic, monkeypatch):
    import mlflow

    clinic.do("train", tracking__enabled=True)
    night(clinic, 320, tracking__enabled=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{clinic.warehouse}/mlflow/mlflow.db")
    refreshed, trained = mlflow.search_runs(experiment_names=["noterep"], output_format="list")
    model = clinic.store.model("back")
    assert trained.data.metrics["auroc"] == model.info.measures.ranking["auroc"].value
    scores = model.scores(reasons=0).rename(columns={"as_of": "index_time"})
    assert refreshed.data.metrics["model.back.mean_risk"] == pytest.approx(scores["risk"].mean())
    assert refreshed.data.metrics["model.back.risk_drift"] > 0
    loaded = mlflow.sklearn.load_model(f"runs:/{trained.info.run_id}/model")
    np.testing.assert_allclose(loaded.predict_proba(model.inputs(scores))[:, 1], scores["risk"], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.spark35
def test_spark_gets_the_scores_and_a_column_for_spark_ml(clinic, spark):
    from pyspark.ml.classification import LogisticRegression

    clinic.do("run", feature_sets__bow="{kind: bow}")
    clinic.store.register_views(spark)
    assert spark.table("scores_back").count() == len(clinic.store.model("back").scores())
    rows = spark.sql("SELECT patient_id, index_time, double(split = 'test') AS label FROM lsa_features_stays")
    rows = rows.unionByName(spark.sql("SELECT 'nobody' patient_id, now() index_time, 0D label"))
    for name in ("lsa", "bow"):
        found = clinic.store.feature_set(name).at(rows, ml=True).cache()
        width = LogisticRegression(maxIter=1).fit(found).numFeatures
        for row in found.collect():
            values = row.vector["values"] if name == "bow" and row.vector else row.vector or []
            assert len(row.features) == width and row.features.toArray().sum() == pytest.approx(
                sum(values), abs=1e-5
            )


def test_a_night_long_after_the_extract_s_end_says_why_nobody_is_scored(clinic, capsys):
    night(clinic, 1000)
    assert clinic.store.model("back").scores().empty
    assert "--as-of" in capsys.readouterr().err
