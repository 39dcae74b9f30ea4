"""The curves as tables, and what they say in a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from noterep.evaluation import metrics
from noterep.evaluation.plan import Plan, Task
from noterep.evaluation.protocol import Curve

BASELINES = ("note_count", "prior_codes")
ALL_TASKS = "(mean of tasks)"

FEWEST_FOR_A_VERDICT = 10  # test patients in the rarer class

_RESULTS = (
    *("task", "feature_set", "n", "auroc", "auroc_sem", "auroc_low", "auroc_high", "auprc", "auprc_sem"),
    *("brier", "brier_sem", "median_c", "repeats", "test_rows", "test_cases"),
)
_COMPARISONS = ("task", "n", "feature_set", "against", "difference", "low", "high")


@dataclass(frozen=True)
class Winner:
    name: str
    auroc: float
    is_clear: bool  # whether its lead over the runner-up is beyond noise
    verdict: str


def results_table(plan: Plan, curves: dict[str, Curve]) -> pd.DataFrame:
    rows = []
    for task in plan.tasks.values():
        for name, curve in curves.items():
            for size in task.subsamples:
                scores = curve[task.name, size]
                auroc = scores.auroc.mean()
                margin = metrics.margin(scores.auroc, scores.influence.astype(float), task.rarer_class)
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
    """Compares every ordered pair of feature sets: the difference in mean AUROC and its paired 95% interval."""
    rows = []
    for group, tasks in task_groups(plan).items():
        for size in shared_sizes(tasks):
            for name, against in permutations(curves, 2):
                gap = paired_difference(tasks, curves[name], curves[against], size)
                rows.append((group, size, name, against, *gap))
    return pd.DataFrame(rows, columns=_COMPARISONS)


def paired_difference(
    tasks: Sequence[Task], ours: Curve, theirs: Curve, size: int
) -> tuple[float, float, float]:
    """Gives one curve's mean AUROC over some tasks less another's, and the ends of its paired 95% interval."""
    means = zip(_mean_over(tasks, ours, size), _mean_over(tasks, theirs, size), strict=True)
    gaps, influence = (first - second for first, second in means)
    gap, margin = gaps.mean(), metrics.margin(gaps, influence, min(task.rarer_class for task in tasks))
    return gap, gap - margin, gap + margin


def mean_auroc(tasks: Sequence[Task], curve: Curve, size: int) -> float:
    return float(np.mean([curve[task.name, size].auroc for task in tasks]))


def task_groups(plan: Plan) -> dict[str, list[Task]]:
    """Groups the tasks for comparison: all together, if there are several, and then each alone."""
    together = {ALL_TASKS: list(plan.tasks.values())} if len(plan.tasks) > 1 else {}
    return together | {name: [task] for name, task in plan.tasks.items()}


def shared_sizes(tasks: Sequence[Task]) -> list[int]:
    return [size for size in tasks[0].subsamples if all(size in task.subsamples for task in tasks)]


def verdicts(
    plan: Plan, results: pd.DataFrame, comparisons: pd.DataFrame, tested_on: str = "test patients"
) -> dict[str, list[str]]:
    """Says, for each group of tasks, what won at each size, from the smallest up."""
    found = winners(plan, results, comparisons, tested_on)
    return {group: [winner.verdict for winner in by_size.values()] for group, by_size in found.items()}


def winners(
    plan: Plan, results: pd.DataFrame, comparisons: pd.DataFrame, tested_on: str
) -> dict[str, dict[int, Winner]]:
    """Finds the feature set or baseline with the highest AUROC, by group of tasks and size."""
    found: dict[str, dict[int, Winner]] = {}
    for group, tasks in task_groups(plan).items():
        rarer_class = min(task.rarer_class for task in tasks)
        for size in shared_sizes(tasks):
            rows = results[results.task.isin([task.name for task in tasks]) & (results.n == size)]
            pairs = comparisons[(comparisons.task == group) & (comparisons.n == size)]
            found.setdefault(group, {})[size] = _winner(size, rows, pairs, rarer_class, tested_on)
    return found


def _winner(size: int, rows: pd.DataFrame, pairs: pd.DataFrame, rarer_class: int, tested_on: str) -> Winner:
    """Sets the best against the runner-up, and against the best across the line between baselines and features."""
    ranked = rows.groupby("feature_set", sort=False).auroc.mean().sort_values(ascending=False, kind="stable")
    best, *others = ranked.index
    winner = f"With {size:,} training patients, {_called(best)} does best (AUROC {ranked[best]:.3f})."
    if rarer_class < FEWEST_FOR_A_VERDICT:
        doubt = f"With only {rarer_class} {tested_on} in a class, no gap can be told from noise."
        return Winner(best, ranked[best], False, f"{winner} {doubt}")
    sentences, leads = [winner], pairs[pairs.feature_set == best].set_index("against")
    across = [name for name in others if (name in BASELINES) != (best in BASELINES)]
    for rival in dict.fromkeys([others[0], *across[:1]]):
        gap = leads.loc[rival]
        side = "beyond" if gap.low > 0 else "within"
        sentences.append(
            f"Its lead of {gap.difference:.3f} over {_called(rival)} is {side} noise "
            f"(95% interval {gap.low:.3f} to {gap.high:.3f})."
        )
    if (rows[rows.feature_set == best].auroc_low <= 0.5).all():
        sentences.append("It is not clearly better than chance.")
    return Winner(best, ranked[best], leads.low[others[0]] > 0, " ".join(sentences))


def _called(name: str) -> str:
    return f"the baseline {name}" if name in BASELINES else name


def _mean_over(tasks: Sequence[Task], curve: Curve, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Averages over tasks the AUROC by repeat, and each patient's influence on it.

    Tasks share patients, so their errors go together.
    """
    scores = [curve[task.name, size] for task in tasks]
    patients = np.concatenate([np.unique(task.test_patient) for task in tasks])
    influence = np.bincount(patients, np.concatenate([each.influence for each in scores]))
    return np.mean([each.auroc for each in scores], axis=0), influence / len(tasks)
