"""The curves as tables, and what they say in a sentence."""

from itertools import permutations

import numpy as np
import pandas as pd

from noterep.evaluation import metrics
from noterep.evaluation.plan import Plan, Task
from noterep.evaluation.protocol import Curve

BASELINES = ("note_count", "prior_codes")

_FEWEST_FOR_A_VERDICT = 10  # test patients in the rarer class

_RESULTS = (
    *("task", "feature_set", "n", "auroc", "auroc_sem", "auroc_low", "auroc_high", "auprc", "auprc_sem"),
    *("brier", "brier_sem", "median_c", "repeats", "test_rows", "test_cases"),
)
_COMPARISONS = ("task", "n", "feature_set", "against", "difference", "low", "high")


def results_table(plan: Plan, curves: dict[str, Curve]) -> pd.DataFrame:
    rows = []
    for task in plan.tasks.values():
        for name, curve in curves.items():
            for size in task.subsamples:
                scores = curve[task.name, size]
                auroc, margin = scores.auroc.mean(), _margin(task, scores.auroc, scores.influence)
                rows.append(
                    (
                        *(task.name, name, size),
                        *(auroc, metrics.sem(scores.auroc), max(auroc - margin, 0), min(auroc + margin, 1)),
                        *(scores.auprc.mean(), metrics.sem(scores.auprc)),
                        *(scores.brier.mean(), metrics.sem(scores.brier)),
                        *(np.quantile(scores.c, 0.5, method="lower"), len(scores.c)),
                        *(len(task.test_rows), task.outcome[task.test_rows].sum()),
                    )
                )
    return pd.DataFrame(rows, columns=_RESULTS)


def comparisons_table(plan: Plan, curves: dict[str, Curve]) -> pd.DataFrame:
    """Every ordered pair of feature sets: the difference in mean AUROC and its paired 95% interval."""
    rows = []
    for task in plan.tasks.values():
        for size in task.subsamples:
            for name, against in permutations(curves, 2):
                first, second = curves[name][task.name, size], curves[against][task.name, size]
                gaps = first.auroc - second.auroc
                gap, margin = gaps.mean(), _margin(task, gaps, first.influence - second.influence)
                rows.append((task.name, size, name, against, gap, gap - margin, gap + margin))
    return pd.DataFrame(rows, columns=_COMPARISONS)


def verdict(task: Task, size: int, results: pd.DataFrame, comparisons: pd.DataFrame) -> str:
    """What won at one size, against the runner-up and across the line between baselines and features."""
    here = results[(results.task == task.name) & (results.n == size)]
    ranked = here.sort_values("auroc", ascending=False, kind="stable")
    best, *others = ranked.feature_set
    across = [name for name in others if (name in BASELINES) != (best in BASELINES)]
    sentences = [
        f"With {size:,} training patients, {_called(best)} does best (AUROC {ranked.auroc.iloc[0]:.3f})."
    ]
    if min(task.test_cases, task.test_controls) < _FEWEST_FOR_A_VERDICT:
        return (
            f"{sentences[0]} The test patients hold {task.test_cases:,} with the outcome and "
            f"{task.test_controls:,} without: too few to tell any gap from noise."
        )
    pairs = comparisons[(comparisons.task == task.name) & (comparisons.n == size)]
    for rival in dict.fromkeys([others[0], *across[:1]]):
        gap = pairs[(pairs.feature_set == best) & (pairs.against == rival)].iloc[0]
        side = "beyond" if gap.low > 0 else "within"
        sentences.append(
            f"Its lead of {gap.difference:.3f} over {_called(rival)} is {side} noise "
            f"(95% interval {gap.low:.3f} to {gap.high:.3f})."
        )
    if ranked.auroc_low.iloc[0] <= 0.5:
        sentences.append("It is not clearly better than chance.")
    return " ".join(sentences)


def _called(name: str) -> str:
    return f"the baseline {name}" if name in BASELINES else name


def _margin(task: Task, by_repeat: np.ndarray, influence: np.ndarray) -> float:
    return metrics.margin(by_repeat, influence.astype(np.float64), min(task.test_cases, task.test_controls))
