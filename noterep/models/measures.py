"""How well a model does on held-out rows, at their natural prevalence."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from noterep.evaluation.metrics import areas, brier
from noterep.models.fitting import calibration_line

TOP_PERCENTS = (1, 5, 10)
_RESAMPLES = 1000
_BINS, _ROWS_IN_A_BIN = 10, 20
_RANKING = (
    "auroc",
    "auprc",
    *(f"{kind}_top_{top}" for top in TOP_PERCENTS for kind in ("ppv", "sensitivity")),
)


class Estimate(BaseModel, frozen=True):
    """A value with its 95% interval, which comes from resampling the patients."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Bin(BaseModel, frozen=True):
    rows: int
    predicted: float
    observed: float


class Measures(BaseModel, frozen=True):
    rows: int
    patients: int
    cases: int
    ranking: dict[str, Estimate]
    mean_risk: float
    brier: float
    calibration_slope: float
    calibration: list[Bin]  # by predicted risk, lowest first

    def as_metrics(self) -> dict[str, float]:
        metrics = {"test_rows": self.rows, "test_cases": self.cases, "prevalence": self.cases / self.rows}
        for name, each in self.ranking.items():
            metrics |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
        return metrics | self.model_dump(include={"mean_risk", "brier", "calibration_slope"})

    def lines(self) -> Iterator[str]:
        ranking = self.ranking
        yield (
            f"On {self.rows:,} held-out rows of {self.patients:,} patients, {self.cases:,} with the outcome "
            f"({self.cases / self.rows:.1%}), with 95% intervals:"
        )
        yield f"  AUROC {ranking['auroc']:.3f}, AUPRC {ranking['auprc']:.3f}"
        yield (
            f"  Calibration: mean risk {self.mean_risk:.1%}, slope {self.calibration_slope:.2f} (1 is right), "
            f"Brier score {self.brier:.3f}"
        )
        for top in TOP_PERCENTS:
            ppv, sensitivity = ranking[f"ppv_top_{top}"], ranking[f"sensitivity_top_{top}"]
            yield f"  Top {top}%: PPV {ppv:.0%}, sensitivity {sensitivity:.0%}"


def measure(log_odds: np.ndarray, outcome: np.ndarray, patients: np.ndarray, seed: int) -> Measures | None:
    """Measures the rows' scores. `patients` numbers each row's patient. It needs two patients of each class."""
    if min(len(np.unique(patients[side])) for side in (outcome, ~outcome)) < 2:
        return None
    level, patient = (np.unique(each, return_inverse=True)[1] for each in (log_odds, patients))
    count, random = patient.max() + 1, np.random.default_rng(seed)

    def ranking(times_drawn: np.ndarray) -> list[float]:
        return _ranking(*(np.bincount(level, times_drawn[patient] * side) for side in (outcome, ~outcome)))

    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    low, high = np.nanpercentile([ranking(draw) for draw in draws], [2.5, 97.5], axis=0)
    estimates = zip(_RANKING, ranking(np.ones(count)), low, high, strict=True)
    risk = expit(log_odds)
    bins = np.array_split(np.argsort(risk, kind="stable"), np.clip(len(risk) // _ROWS_IN_A_BIN, 1, _BINS))
    return Measures(
        rows=len(outcome),
        patients=count,
        cases=outcome.sum(),
        ranking={name: Estimate(value=value, low=low, high=high) for name, value, low, high in estimates},
        mean_risk=risk.mean(),
        brier=brier(log_odds, outcome),
        calibration_slope=calibration_line(log_odds, outcome)[0],
        calibration=[
            Bin(rows=len(rows), predicted=risk[rows].mean(), observed=outcome[rows].mean()) for rows in bins
        ],
    )


def _ranking(cases: np.ndarray, controls: np.ndarray) -> list[float]:
    """Gives the values of `_RANKING` from the counts at each score. A row at the edge of a top counts in part."""
    if not (cases.any() and controls.any()):
        return [np.nan] * len(_RANKING)
    rows, found = (np.append(0, np.cumsum(counts[::-1])) for counts in (cases + controls, cases))
    tops = rows[-1] * np.array(TOP_PERCENTS) / 100
    caught = np.interp(tops, rows, found)
    return [*areas(cases, controls), *np.column_stack([caught / tops, caught / found[-1]]).ravel()]
