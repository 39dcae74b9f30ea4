"""`kind: gru` through the commands."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from noterep.features import corpus, fit
from noterep.ingest import ccs
from tests.hospital import PATIENTS, vectors_of
from tests.naive import day

GRU = "{kind: gru, units: 5, dim: 8, epochs: 3, max_notes: 3, initial: glove}"
DIABETES, HYPERTENSION, THYROID = "E11.9", "I10", "E03.9"


def diagnose(site, days):
    rows = [
        {
            "patient_id": name,
            "event_time": day(at),
            "kind": "diagnosis",
            "code_system": "icd10cm",
            "code": code,
        }
        for name in PATIENTS[1:]
        for code, at in days.items()
    ]
    site.write("events.csv", rows)


@pytest.mark.slow
@pytest.mark.spark35
def test_it_is_a_feature_set_like_any_other(engine, site, monkeypatch, capfd):
    diagnose(site, {DIABETES: 5, HYPERTENSION: 20, THYROID: 31})
    taught, train_network = [], corpus.train_network
    monkeypatch.setattr(
        corpus, "train_network", lambda *given: taught.append(given[3].collect()) or train_network(*given)
    )
    settings = {"feature_sets__gru": GRU, "tracking__enabled": True}
    with monkeypatch.context() as failing, pytest.raises(RuntimeError, match="ZeroDivisionError"):
        failing.setattr(fit, "_network_files", lambda *_: 1 / 0)
        site.do("run", **settings)
    site.do("run", **settings)
    assert "gru: resuming after epoch 3" in capfd.readouterr().err

    # With a lookback of 20 days, the rows of day 15 see only the first code, and those of day 30 the second.
    numbers, gru = list(ccs.names()), site.store.feature_set("gru")
    features = gru.features()
    seen = features[(features["split"] != "test") & (features["n_notes"] > 0)]
    wanted = [
        [] if row.patient_id == PATIENTS[0] else [49 if is_early else 98]
        for row, is_early in zip(
            seen.itertuples(), seen["index_time"] == seen["index_time"].min(), strict=True
        )
    ]
    examples = taught[0].to_pylist()
    assert sorted([numbers[n] for n in row["categories"]] for row in examples) == sorted(wanted)
    assert 0 < sum(row["validation"] for row in examples) <= 4  # the rows of two of the eight patients
    assert max(len(row["notes"]) for row in examples) == features["n_notes"].max() == 3
    assert set(gru.training_rows()["patient_id"]) == set(PATIENTS[:8])

    start, learnt = vectors_of(site.glove()), vectors_of(gru)
    assert 0 < max(np.abs(start[token] - learnt[token]).max() for token in learnt) < 0.02
    (logged,) = site.warehouse.rglob("gru.safetensors")
    tokens = logged.with_name("tokens.txt").read_text().split()
    np.testing.assert_equal(dict(zip(tokens, load_file(logged)["embeddings"], strict=True)), learnt)
    assert not (site.warehouse / "_training").exists()

    site.do("refresh", "--as-of", day(30), **settings)
    latest = gru.latest().set_index("patient_id")["vector"].dropna()
    in_spark = features[features["index_time"] == features["index_time"].max()].set_index("patient_id")[
        "vector"
    ]
    in_pandas = gru.at(pd.DataFrame({"patient_id": latest.index, "index_time": day(30)}))["vector"]
    for others in (in_spark[latest.index], in_pandas):
        np.testing.assert_allclose(np.stack(others), np.stack(latest), atol=1e-6)
    assert len(gru.explain(PATIENTS[1], day(30))) > 0

    (site.folder / "gone.txt").write_text(PATIENTS[3])
    site.do("erase", "--patients", site.folder / "gone.txt", **settings)
    assert site.files_with(PATIENTS[3]) == []


@pytest.mark.slow
def test_without_diagnoses_it_says_what_is_missing(engine, site, capfd):
    site.do("run", expect=2, feature_sets__gru=GRU)
    assert "no training row has an ICD-9-CM or ICD-10-CM code" in capfd.readouterr().err


def test_without_the_extra_it_says_what_to_install_before_any_work(site):
    program = "import sys; sys.modules['horovod'] = None; from noterep.cli import main; sys.exit(main())"
    before = site.files()
    command = [sys.executable, "-c", program, *site.arguments("run", feature_sets__gru=GRU)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "extra `networks`" in result.stderr) == (2, True)
    assert site.files() == before
