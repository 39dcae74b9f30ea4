"""Fits a penalised logistic regression whose risks are calibrated."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from noterep.evaluation.logistic import Model, fit_cross_validated
from noterep.evaluation.standardized import Matrix

FOLDS = 5
# Few rows tell the slope poorly, so it is drawn towards 1, and it never turns the ranking round.
_SLOPE_SPREAD, _LEAST_SLOPE = 0.5, 0.1
_FLAT = 1000.0  # a spread that only keeps the slope finite


def fit_calibrated(features: Matrix, outcome: np.ndarray, patients: np.ndarray, seed: int) -> Model:
    """Fits the model, and rescales its log-odds by how its cross-validated ones bore out (Platt's method).

    Both steps are linear, so the result is one logistic regression. Its mean risk on these rows is their prevalence.
    """
    model = fit_cross_validated(features, outcome, folds_by_patient(outcome, patients, seed))
    slope = max(calibration_line(model.held_out_scores, outcome, _SLOPE_SPREAD)[0], _LEAST_SLOPE)
    scores, usual = features @ (weights := slope * model.weights), logit(outcome.mean())
    bounds = usual - scores.max() - 1, usual - scores.min() + 1
    intercept = brentq(lambda shift: expit(scores + shift).mean() - outcome.mean(), *bounds)
    return replace(model, weights=weights, intercept=float(intercept))


def folds_by_patient(outcome: np.ndarray, patients: np.ndarray, seed: int) -> np.ndarray:
    """Gives each row its patient's fold. The patients who have the outcome are spread evenly."""
    patient = np.unique(patients, return_inverse=True)[1]
    cases = np.bincount(patient, outcome)
    order = np.lexsort((np.random.default_rng(seed).random(len(cases)), cases))
    return (np.argsort(order) % FOLDS)[patient]


def calibration_line(log_odds: np.ndarray, outcome: np.ndarray, spread: float = _FLAT) -> tuple[float, float]:
    """Regresses outcomes on their log-odds, and gives the slope and the intercept. `spread` is the slope's prior."""
    centre = log_odds.mean(dtype=np.float64)
    inputs = np.column_stack([log_odds - centre, np.ones(len(outcome))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        scores, pull = inputs @ line, np.array([line[0] - 1, 0]) / spread
        value = np.logaddexp(0, scores).sum() - scores @ outcome + pull @ pull / 2
        return value, (expit(scores) - outcome) @ inputs + pull / spread

    slope, shift = minimize(loss, [1, logit(outcome.mean())], jac=True, method="L-BFGS-B").x
    return float(slope), float(shift - slope * centre)
