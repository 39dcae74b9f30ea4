"""`noterep evaluate`, from an extract to its files."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import noterep
from noterep.cli import main
from noterep.synthetic.extract import write_extract
from tests.hospital import Site

SETTINGS = (
    "feature_sets={glove: {kind: glove, dim: 32, x_max: 10}}",
    "evaluation={tasks: [ccs_98, mortality], sizes: [125, 5000], repeats: 6, relations: [may_treat.txt]}",
    "tracking.enabled=false",
)


def command(folder, name, *settings):
    out = ["--out", str(folder / "out")] * (name == "evaluate")
    return main(
        [
            name,
            str(folder / "config.yaml"),
            *out,
            *(f"--set={each}" for each in (*SETTINGS, f"engine={Site.engine}", *settings)),
        ]
    )


def results(folder):
    return pd.read_csv(folder / "out" / "results.csv").set_index(["task", "feature_set", "n"])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    write_extract(folder, 800, annotated=True)
    assert command(folder, "run") == 0
    return folder


@pytest.fixture
def hospital(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "hospital")


@pytest.mark.spark35
def test_evaluate_writes_its_tables_report_and_run(engine, hospital, capsys, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    assert command(hospital, "evaluate", "tracking.enabled=true") == 0
    auroc = results(hospital).auroc
    assert set(auroc["ccs_98"].index) == {("glove", 125), ("note_count", 125), ("prior_codes", 125)}
    assert auroc["ccs_98", "glove", 125] > auroc["ccs_98", "note_count", 125] + 0.05
    related = pd.read_csv(hospital / "out" / "relatedness.csv").iloc[0]
    assert related.score > 0.5 > 10 * related.chance

    said, report = capsys.readouterr().err, (hospital / "out" / "report.html").read_text()
    assert "Skipped ccs_98 at N = 5,000" in said
    assert "The data is taken to end at" in said
    assert "Essential hypertension" in report
    assert not re.search(r"P\d{7}|https?://|<script", report + said)

    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{hospital}/warehouse/mlflow/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("noterep").experiment_id])
    assert run.data.metrics["auroc.ccs_98.glove.n125"] == pytest.approx(
        auroc["ccs_98", "glove", 125], abs=1e-5
    )
    assert run.data.params["tables.feature_sets.glove"] == "1"
    assert "report.html" in [file.path for file in client.list_artifacts(run.info.run_id)]

    assert command(hospital, "evaluate") == 0
    assert (hospital / "out" / "report.html").read_text() == report


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("evaluation.tasks=[sepsis]", "no task sepsis"),
        ("evaluation.feature_sets=[gluv]", "gluv is not under"),
        ("feature_sets.bow={kind: bow}", "bow: not fitted yet"),
        ("feature_sets.note_count={kind: bow}", "name of a baseline"),
        ("evaluation.relations=[other.txt]", "only 0 of 1 pairs"),
        ("cohort.data_end=soon", "cohort.data_end"),
    ],
)
def test_a_mistake_is_one_plain_message(hospital, capsys, setting, message):
    (hospital / "other.txt").write_text("C0003448:C0041296,\n")
    assert command(hospital, "evaluate", setting) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_changed_cohort_is_taken_in_but_never_tests_on_a_fitted_patient(engine, hospital):
    cohort = noterep.open(hospital / "warehouse").feature_set("glove").features()
    usable_tests = ((cohort.split == "test") & (cohort.n_notes > 0)).sum()
    moved = cohort[cohort.split == "train"].index[:100]
    cohort.loc[moved, "split"] = "test"
    random = np.random.default_rng(0)
    coins = {f"coin{number}": random.integers(2, size=len(cohort)) for number in range(12)}
    cohort[["patient_id", "index_time", "split"]].assign(**coins).to_csv(hospital / "cohort.csv", index=False)
    assert command(hospital, "evaluate", "evaluation.tasks=null") == 0
    assert set(results(hospital).test_rows) == {usable_tests}
    assert results(hospital).auroc.mean() == pytest.approx(0.5, abs=0.02)
    assert "Test rows that a feature set was fitted on" in (hospital / "out" / "report.html").read_text()


@pytest.mark.slow
def test_every_kind_is_fitted_stored_and_evaluated_on_the_papers_eras(engine, hospital, capsys):
    store = noterep.open(hospital / "warehouse")
    known = store.feature_set("glove").concept_vectors().iloc[::3]
    lines = (f"{row.token} {' '.join(map(str, row.vector[:4]))}\n" for row in known.itertuples())
    (hospital / "journal.txt").write_text("".join(lines))
    kinds = {
        "bow": "{kind: bow}",
        "lda": "{kind: lda, topics: 20, sweeps: 10}",
        "lsa": "{kind: lsa, dim: 16}",
        "journal": "{kind: imported, path: journal.txt}",
        "both": "{kind: concat, parts: [lsa, journal]}",
    }
    settings = [f"feature_sets.{name}={spec}" for name, spec in kinds.items()]
    settings.append("cohort={index_time: record_end}")
    assert command(hospital, "run", *settings) == 0
    assert "journal.txt: coverage is" in capsys.readouterr().err
    (hospital / "journal.txt").unlink()
    assert command(hospital, "evaluate", *settings) == 0
    assert set(results(hospital).auroc["ccs_98"].index.get_level_values(0)) > set(kinds)
    assert "scores flatter" in (hospital / "out" / "report.html").read_text()

    rows = store.feature_set("both").features().dropna()[["patient_id", "index_time", "vector"]][:20]
    parts = [np.stack(store.feature_set(name).at(rows).vector) for name in ("lsa", "journal")]
    np.testing.assert_allclose(np.stack(rows.vector), np.hstack(parts), atol=1e-6)


@pytest.mark.slow
def test_on_eicu_the_papers_method_is_near_the_figures_of_stanfords_glove(data, tmp_path):
    eicu = data / "eicu"
    (tmp_path / "config.yaml").write_text("vocabulary: {min_notes: 5}")
    settings = (
        f"sources={{notes: {{path: '{eicu}/notes.csv.gz'}}}}",
        f"lexicon={{path: '{eicu}/lexicon.tsv'}}",
        f"cohort={{path: '{eicu}/cohort.csv'}}",
        "feature_sets={glove: {kind: glove, x_max: 100}, bow: {kind: bow}}",
        "evaluation={sizes: [125]}",
    )
    assert command(tmp_path, "run", *settings) == command(tmp_path, "evaluate", *settings) == 0
    means = results(tmp_path).groupby("feature_set").auroc.mean()
    assert means[["glove", "bow"]].tolist() == pytest.approx([0.619, 0.620], abs=0.03)
