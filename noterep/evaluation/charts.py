"""The geometry of the report's charts. Its template draws them as SVG."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

WIDTH, HEIGHT = 460, 320
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 12, 12, HEIGHT - 44
_INSET = 28
_DODGE = 4  # between series, so that their error bars do not hide each other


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
    no_effect: float | None  # the height of chance, or of no gain, if the axis reaches it


def learning_curves(results: pd.DataFrame) -> Chart:
    """Lays out one task's rows of the results as a chart: AUROC with its 95% interval."""
    points = results.assign(value=results.auroc, low=results.auroc_low, high=results.auroc_high)
    return _chart(points, points.low.min(), points.high.max(), no_effect=0.5, sign="")


def gains(comparisons: pd.DataFrame) -> Chart:
    """Lays out differences in AUROC with their paired 95% intervals, on an axis that always has zero."""
    points = comparisons.assign(value=comparisons.difference)
    return _chart(points, min(points.low.min(), 0), max(points.high.max(), 0), no_effect=0, sign="+")


def _chart(points: pd.DataFrame, lowest: float, highest: float, *, no_effect: float, sign: str) -> Chart:
    """Places each `value`, `low` and `high` against the size `n` on a log scale, in a series by `feature_set`."""
    sizes = np.unique(points.n)
    step = next((step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if highest - lowest <= 7 * step), 2)
    last = math.ceil(highest / step)
    levels = np.arange(min(math.floor(lowest / step), last - 1), last + 1) * step

    def x(size: int) -> float:
        along = np.interp(np.log(size), np.log(sizes[[0, -1]]), [0, 1]) if len(sizes) > 1 else 0.5
        return round(float(LEFT + _INSET + along * (RIGHT - LEFT - 2 * _INSET)), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, levels[[0, -1]], [BOTTOM, TOP])), 1)

    series: dict[str, list[Point]] = {name: [] for name in points.feature_set}
    dodge = min(_DODGE, _INSET / len(series))
    shifts = {name: (place - (len(series) - 1) / 2) * dodge for place, name in enumerate(series)}
    for row in points.itertuples():
        value, low, high = (f"{each:{sign}.3f}" for each in (row.value, row.low, row.high))
        label = f"{row.feature_set}, N = {row.n:,}: {value} ({low} to {high})"
        series[row.feature_set].append(
            Point(x(row.n) + shifts[row.feature_set], y(row.value), y(row.low), y(row.high), label)
        )
    return Chart(
        {f"{size:,}": x(size) for size in sizes},
        {f"{level:{sign}.2f}" if level else "0": y(level) for level in levels},
        series,
        y(no_effect) if levels[0] <= no_effect <= levels[-1] else None,
    )
