"""The geometry of the committee's charts. Its template draws them as SVG."""

import math
from typing import NamedTuple

from noterep.adr.committee.figures import BASES, Row

WIDTH, MONTHS_HEIGHT, TOP, LEFT = 960, 170, 16, 4
FOREST_WIDTH = 300
_MOST_MONTHS, _MOST_LABELS = 36, 12
_LEAST_RATIO, _MOST_RATIO = 0.2, 200


class Column(NamedTuple):
    """A month's bars, one for each basis. A hidden count has none."""

    row: Row
    x: float
    width: float
    heights: list[float]
    has_label: bool


def columns(months: list[Row]) -> list[Column]:
    """Lays out the last three years' months."""
    months = months[-_MOST_MONTHS:]
    step = (WIDTH - 2 * LEFT) / max(len(months), _MOST_LABELS)
    highest, every = longest(months), math.ceil(len(months) / _MOST_LABELS)
    return [
        Column(
            row,
            round(LEFT + place * step, 1),
            round(step, 1),
            [round((row[basis].value or 0) / highest * (MONTHS_HEIGHT - TOP), 1) for basis in BASES],
            has_label=place % every == 0,
        )
        for place, row in enumerate(months)
    ]


def longest(rows: list[Row], columns: tuple[str, ...] = BASES) -> int:
    """Gives the value of the longest bar, or 1 if there is none."""
    return max([1, *(row[column].value or 0 for row in rows for column in columns)])


def forest_x(ratio: float) -> float:
    """Places an odds ratio on a log scale. One beyond its ends is put there."""
    along = math.log(ratio / _LEAST_RATIO) / math.log(_MOST_RATIO / _LEAST_RATIO)
    return round(min(max(along, 0), 1) * FOREST_WIDTH, 1)
