"""Scores on the test rows, and the uncertainty of AUROC."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit


@dataclass(frozen=True)
class Ranking:
    auroc: float
    auprc: float
    # Each row's share of AUROC's sampling error (DeLong et al.). It adds across rows, models and repeats.
    influence: np.ndarray


def rank(scores: np.ndarray, outcome: np.ndarray) -> Ranking:
    """Measures how well the scores rank the rows with the outcome above the others: AUROC and AUPRC."""
    _, level = np.unique(scores, return_inverse=True)
    levels = level.max() + 1
    cases, controls = (np.bincount(level[rows], minlength=levels) for rows in (outcome, ~outcome))
    auroc, auprc = areas(cases, controls)
    controls_below, cases_above = 1 - _share_above(controls), _share_above(cases)
    influence = np.where(
        outcome, (controls_below[level] - auroc) / cases.sum(), (cases_above[level] - auroc) / controls.sum()
    )
    return Ranking(auroc, auprc, influence)


def areas(cases: np.ndarray, controls: np.ndarray) -> tuple[float, float]:
    """Gives AUROC and AUPRC from the numbers of cases and controls at each score, lowest first."""
    precision = _from_each_on(cases) / np.maximum(_from_each_on(cases + controls), 1)
    return float(cases @ (1 - _share_above(controls)) / cases.sum()), float(cases @ precision / cases.sum())


def _from_each_on(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[::-1])[::-1]


def _share_above(counts: np.ndarray) -> np.ndarray:
    """Gives the share of some rows that lies above each score, with half of those that tie with it."""
    return (_from_each_on(counts) - counts / 2) / counts.sum()


def brier(log_odds: np.ndarray, outcome: np.ndarray) -> float:
    return float(np.mean((expit(log_odds) - outcome) ** 2))


def sem(values: np.ndarray) -> float:
    deviations = values - values[0]  # so that equal values give exactly 0
    return float(deviations.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else float("nan")


def margin(by_repeat: np.ndarray, influence: np.ndarray, rarer_class: int) -> float:
    """Gives half the width of the 95% interval of a mean AUROC, or of a paired difference of two.

    It covers the luck of both the test patients (`influence` has one sum for each) and the subsamples.
    """
    variance = influence @ influence * rarer_class / (rarer_class - 1) + np.nan_to_num(sem(by_repeat)) ** 2
    return float(stdtrit(rarer_class - 1, 0.975) * np.sqrt(variance))
