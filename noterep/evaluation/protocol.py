"""The learning-curve protocol: fit on each subsample, score on the test rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import logit

from noterep.core.threads import one_blas_thread
from noterep.engine.dataset import Engine
from noterep.evaluation import metrics
from noterep.evaluation.logistic import Model, fit_cross_validated
from noterep.evaluation.plan import Plan, Task
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.subsamples import Subsample

# Fixed, so that sums are taken in the same order on any cluster.
_REPEATS_PER_TRIAL = 5
_TASKS_PER_CORE = 2


@dataclass(frozen=True, order=True)
class Trial:
    """The unit of parallel work: a few repeats of one task at one size."""

    size: int
    task: str
    first_repeat: int


@dataclass(frozen=True)
class Scores:
    """A value for each repeat, and each test patient's influence on their mean AUROC."""

    auroc: np.ndarray
    auprc: np.ndarray
    brier: np.ndarray
    c: np.ndarray
    influence: np.ndarray


Curve = dict[tuple[str, int], Scores]  # by task and size


def learning_curve(engine: Engine, plan: Plan, features: Matrix, max_sparse_columns: int) -> Curve:
    """Runs every trial. Each subsample draws on all the rows, so the features are shared and the trials divided."""
    work = trials(plan)
    tasks = min(len(work), _TASKS_PER_CORE * engine.cores)
    shares = [work[task::tasks] for task in range(tasks)]
    finished = engine.run_each(_run_trials, (plan, features, max_sparse_columns), shares, tasks)
    return gather(chain.from_iterable(finished))


def _run_trials(common: tuple[Plan, Matrix, int], share: list[Trial]) -> list[tuple[Trial, Scores]]:
    with one_blas_thread():  # the engine fills the cores, and the results then do not depend on their number
        return [(trial, run_trial(trial, *common)) for trial in share]


def trials(plan: Plan) -> list[Trial]:
    """Lists the plan's trials, largest first, so that the last to finish are short."""
    return sorted(
        (
            Trial(size, task.name, first)
            for task in plan.tasks.values()
            for size, subsamples in task.subsamples.items()
            for first in range(0, len(subsamples), _REPEATS_PER_TRIAL)
        ),
        reverse=True,
    )


def run_trial(trial: Trial, plan: Plan, features: Matrix, max_columns: int) -> Scores:
    task = plan.tasks[trial.task]
    subsamples = task.subsamples[trial.size][trial.first_repeat : trial.first_repeat + _REPEATS_PER_TRIAL]
    models = [_fit(features, task, subsample, max_columns) for subsample in subsamples]
    weights = np.column_stack([model.weights for model in models])
    # The subsamples hold more cases than the population; shifting the intercept undoes that.
    shift = logit(task.prevalence) - logit(task.outcome[subsamples[0].rows].mean())
    log_odds = _apply(features, task.test_rows, weights) + [model.intercept + shift for model in models]

    outcome = task.outcome[task.test_rows]
    rankings = [metrics.rank(column, outcome) for column in log_odds.T]
    _, patient = np.unique(task.test_patient, return_inverse=True)
    influence = np.bincount(patient, np.mean([ranking.influence for ranking in rankings], axis=0))
    return Scores(
        np.array([ranking.auroc for ranking in rankings]),
        np.array([ranking.auprc for ranking in rankings]),
        np.array([metrics.brier(column, outcome) for column in log_odds.T]),
        np.array([model.c for model in models]),
        influence.astype(np.float32),
    )


def gather(finished: Iterable[tuple[Trial, Scores]]) -> Curve:
    parts = defaultdict(list)
    for trial, scores in sorted(finished, key=lambda pair: pair[0]):
        parts[trial.task, trial.size].append(scores)
    return {point: _join(scores) for point, scores in parts.items()}


def _join(parts: list[Scores]) -> Scores:
    by_repeat = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("auroc", "auprc", "brier", "c")
    }
    influence = np.average(
        [part.influence for part in parts], axis=0, weights=[len(part.c) for part in parts]
    )
    return Scores(**by_repeat, influence=influence.astype(np.float32))


def _fit(features: Matrix, task: Task, subsample: Subsample, max_columns: int) -> Model:
    chosen = features[subsample.rows]
    if sparse.issparse(chosen) and chosen.shape[1] > max_columns:
        totals = np.bincount(chosen.indices, np.abs(chosen.data), chosen.shape[1])
        rare = np.ones(len(totals), bool)
        rare[np.argsort(-totals, kind="stable")[:max_columns]] = False
        chosen.data[rare[chosen.indices]] = 0
        chosen.eliminate_zeros()
    return fit_cross_validated(chosen, task.outcome[subsample.rows], subsample.folds)


def _apply(features: Matrix, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Multiplies some rows of the features by the weights, in float64, a cache-sized block of rows at a time."""
    blocks = np.array_split(rows, -(-len(rows) // (4096 if sparse.issparse(features) else 128)))
    scores = np.concatenate([features[block] @ weights for block in blocks])
    # BLAS may round equal rows differently, which would break their tie.
    return scores.astype(np.float32).astype(np.float64)
