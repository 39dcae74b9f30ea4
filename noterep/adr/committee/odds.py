"""Reporting odds ratios (Rothman et al. 2004), with Woolf's interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)


class OddsRatio(NamedTuple):
    ratio: float
    low: float
    high: float


def reporting_odds_ratio(a: int, b: int, c: int, d: int) -> OddsRatio | None:
    """Gives the odds ratio of a two-by-two table with its 95% interval, or None if a row or column is empty.

    `a` counts the reactions with the drug and the event, `b` those with the drug and another event, `c` those with
    another drug and the event, and `d` the rest. If any is zero, 0.5 is added to all four.

    >>> round(reporting_odds_ratio(20, 80, 10, 890).ratio, 2)
    22.25
    """
    if not all((a + b, c + d, a + c, b + d)):
        return None
    cells = [cell + 0.5 * (0 in (a, b, c, d)) for cell in (a, b, c, d)]
    ratio = cells[0] * cells[3] / (cells[1] * cells[2])
    spread = math.exp(_Z * math.sqrt(sum(1 / cell for cell in cells)))
    return OddsRatio(ratio, ratio / spread, ratio * spread)
