"""The geometry of a learning-curve chart. The report's template draws it as SVG."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

WIDTH, HEIGHT = 460, 320
LEFT, RIGHT, TOP, BOTTOM = 52, WIDTH - 12, 12, HEIGHT - 44
_INSET = 28
_DODGE = 2.5  # between series, so that their error bars do not hide each other


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float
    high: float
    label: str


@dataclass(frozen=True)
class Chart:
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    series: dict[str, list[Point]]


def learning_curves(results: pd.DataFrame) -> Chart:
    """Lays out one task's rows of the results as a chart: AUROC with its SEM, against the size on a log scale."""
    sizes = np.unique(results.n)
    sem = results.auroc_sem.fillna(0)
    lows, highs = (results.auroc - sem).clip(0, 1), (results.auroc + sem).clip(0, 1)
    step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if highs.max() - lows.min() <= 7 * step)
    last = max(math.ceil(highs.max() / step), 1)
    levels = np.arange(min(math.floor(lows.min() / step), last - 1), last + 1) * step

    def x(size: int) -> float:
        along = np.interp(np.log(size), np.log(sizes[[0, -1]]), [0, 1]) if len(sizes) > 1 else 0.5
        return round(float(LEFT + _INSET + along * (RIGHT - LEFT - 2 * _INSET)), 1)

    def y(auroc: float) -> float:
        return round(float(np.interp(auroc, levels[[0, -1]], [BOTTOM, TOP])), 1)

    series: dict[str, list[Point]] = {name: [] for name in results.feature_set}
    shifts = {name: (place - (len(series) - 1) / 2) * _DODGE for place, name in enumerate(series)}
    for row, low, high in zip(results.itertuples(), lows, highs, strict=True):
        label = f"{row.feature_set}, N = {row.n:,}: {row.auroc:.3f}"
        series[row.feature_set].append(
            Point(x(row.n) + shifts[row.feature_set], y(row.auroc), y(low), y(high), label)
        )
    return Chart(
        {f"{size:,}": x(size) for size in sizes}, {f"{level:.2f}": y(level) for level in levels}, series
    )
