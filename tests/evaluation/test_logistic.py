import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.preprocessing import StandardScaler

from noterep.evaluation.logistic import GRID, fit_cross_validated


def problem(seed, rows, columns, signal):
    random = np.random.default_rng(seed)
    outcome = np.arange(rows) < rows // 5
    causes = random.standard_normal((rows, 6))
    causes[:, 0] += signal * outcome
    features = causes @ random.standard_normal((6, columns)) + random.standard_normal((rows, columns))
    return (features * random.lognormal(0, 2, columns) + 5).astype(np.float32), outcome, np.arange(rows) % 5


def reference(c):
    return LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10)


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize(
    ("seed", "rows", "columns", "signal"),
    [(0, 125, 150, 1.5), (1, 400, 40, 1), (2, 125, 1, 3), (3, 60, 100, 0), (4, 125, 20, 12), (5, 25, 3, 2)],
)
def test_gives_the_model_that_scikit_learn_gives(seed, rows, columns, signal, counts):
    features, outcome, folds = problem(seed, rows, columns, signal)
    if counts:
        features = np.floor(StandardScaler().fit_transform(features)).clip(0)
    model = fit_cross_validated(sparse.csr_array(features) if counts else features, outcome, folds)

    scaled = StandardScaler().fit_transform(features.astype(float))
    losses = {
        c: -cross_val_score(
            reference(c), scaled, outcome, cv=PredefinedSplit(folds), scoring="neg_log_loss"
        ).mean()
        for c in GRID
    }
    assert losses[model.c] <= min(losses.values()) + 0.003
    expected = reference(model.c).fit(scaled, outcome).decision_function(scaled)
    np.testing.assert_allclose(
        features @ model.weights + model.intercept, expected, atol=0.01 * expected.std() + 1e-5
    )


def test_constant_and_repeated_columns_do_no_harm():
    features, outcome, folds = problem(0, 125, 1, 3)
    padded = np.hstack([np.full((125, 1), 0.1, np.float32), *[features] * 50])
    model = fit_cross_validated(padded, outcome, folds)
    scaled = StandardScaler().fit_transform(padded[:, 1:].astype(float))
    expected = reference(model.c).fit(scaled, outcome).decision_function(scaled)
    assert model.weights[0] == 0
    np.testing.assert_allclose(padded @ model.weights + model.intercept, expected, atol=0.01 * expected.std())


@pytest.mark.parametrize(
    "features", [np.ones((125, 2), np.float32), sparse.csr_array((125, 2), dtype=np.float32)]
)
def test_without_information_it_predicts_the_prevalence(features):
    model = fit_cross_validated(features, np.arange(125) < 25, np.arange(125) % 5)
    assert model.weights.tolist() == [0, 0]
    assert model.intercept == pytest.approx(np.log(0.25))
