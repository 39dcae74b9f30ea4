import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from noterep.models.fitting import calibration_line, fit_calibrated, folds_by_patient
from noterep.models.measures import measure


def sample(rows, seed, columns=40):
    random = np.random.default_rng(seed)
    features = random.standard_normal((rows, columns)).astype(np.float32)
    log_odds = features[:, :5].sum(axis=1) * 0.7 - 2
    return features, log_odds, random.random(rows) < expit(log_odds)


@pytest.mark.parametrize("seed", range(3))
def test_measures_equal_their_plain_definitions(seed):
    _, log_odds, outcome = sample(1000, seed)
    found = measure(log_odds, outcome, np.arange(1000), 0)
    expected = {
        "auroc": roc_auc_score(outcome, log_odds),
        "auprc": average_precision_score(outcome, log_odds),
    }
    for top in (1, 5, 10):
        caught = outcome[np.argsort(-log_odds)[: 10 * top]]
        expected |= {f"ppv_top_{top}": caught.mean(), f"sensitivity_top_{top}": caught.sum() / outcome.sum()}
    assert {name: each.value for name, each in found.ranking.items()} == pytest.approx(expected)
    line = LogisticRegression(C=1e9, tol=1e-8).fit(log_odds[:, None], outcome)
    assert calibration_line(log_odds, outcome) == pytest.approx(
        (line.coef_[0, 0], line.intercept_[0]), abs=1e-3
    )


def test_repeating_a_patients_rows_does_not_narrow_the_intervals():
    _, log_odds, outcome = sample(200, 0)
    once, often = (
        measure(*(np.repeat(each, n) for each in (log_odds, outcome, np.arange(200))), 0) for n in (1, 5)
    )
    assert dict(often.ranking["auroc"]) == pytest.approx(dict(once.ranking["auroc"]))
    assert once.ranking["auroc"].high - once.ranking["auroc"].low > 0.05
    assert measure(log_odds, np.arange(200) == 0, np.arange(200), 0) is None


def test_risks_are_calibrated_on_new_rows():
    unseen, _, happened = sample(20_000, 99)
    slopes = []
    for seed in range(5):
        features, _, outcome = sample(600, seed)
        model = fit_calibrated(features, outcome, np.arange(600), 0)
        assert expit(features @ model.weights + model.intercept).mean() == pytest.approx(outcome.mean())
        slopes.append(calibration_line(unseen @ model.weights + model.intercept, happened)[0])
    assert np.mean(slopes) == pytest.approx(1, abs=0.12)


def test_a_fold_has_whole_patients_and_its_share_of_cases():
    patients = np.repeat(np.arange(50), 3)
    folds = folds_by_patient(patients < 10, patients, 0).reshape(50, 3)
    assert (folds == folds[:, :1]).all() and list(np.bincount(folds[:10, 0])) == [2] * 5
