"""What notes add to codes: the best feature set joined to the baseline `prior_codes`, against that alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from noterep.engine.dataset import Engine
from noterep.evaluation.plan import Plan, Task
from noterep.evaluation.protocol import Curve, learning_curve
from noterep.evaluation.results import (
    ALL_TASKS,
    BASELINES,
    FEWEST_FOR_A_VERDICT,
    mean_auroc,
    paired_difference,
    shared_sizes,
)
from noterep.evaluation.standardized import Matrix

CHANCE = "chance"
COLUMNS = ("task", "n", "feature_set", "against", "auroc", "auroc_against", "difference", "low", "high")

# A subsample keeps the sparse columns with the largest sums, and then standardises them. Codes of this size are
# therefore always kept, and weigh no more for it.
_ALWAYS_KEPT = np.float32(2**40)


@dataclass(frozen=True)
class AddedValue:
    feature_set: str
    candidates: int  # the feature sets of which it was the best
    against: str  # prior_codes; without codes, note_count or chance
    tasks: list[Task]  # those on which the overall answer rests
    overall: str  # the value of `task` in the rows of that answer
    table: pd.DataFrame

    @property
    def has_codes(self) -> bool:
        return self.against == "prior_codes"

    def rows(self, task: str) -> pd.DataFrame:
        return self.table[self.table.task == task]


def measure_added_value(
    engine: Engine,
    plan: Plan,
    curves: dict[str, Curve],
    matrix_of: Callable[[str], Matrix],
    prior_codes: sparse.csr_array,
    *,
    max_sparse_columns: int,
    reading_codes: Sequence[str] = (),
) -> AddedValue | None:
    """Evaluates the best feature set together with the codes, and compares that with the codes alone.

    The feature sets in `reading_codes` are passed over, since their gain need not come from notes. Without codes,
    the best is compared with `note_count`, or with chance if that is higher. It gives None if there is no
    feature set or no task to compare on.
    """
    candidates = [name for name in curves if name not in (*BASELINES, *reading_codes)]
    everything = list(plan.tasks.values())
    # One rare outcome should not leave all the others without an answer.
    tasks = [task for task in everything if task.rarer_class >= FEWEST_FOR_A_VERDICT] or everything
    if not (candidates and tasks and (sizes := shared_sizes(tasks))):
        return None

    def level(name: str) -> float:
        return float(np.mean([mean_auroc(tasks, curves[name], size) for size in sizes]))

    best = max(candidates, key=level)
    if any(prior_codes[task.test_rows].nnz for task in tasks):
        name, against = f"{best} + prior_codes", "prior_codes"
        joined = _joined(matrix_of(best), prior_codes)
        ours = learning_curve(engine, plan, joined, max_sparse_columns + prior_codes.shape[1])
    else:
        name, against, ours = best, "note_count" if level("note_count") > 0.5 else CHANCE, curves[best]
    # Without codes, their baseline gives every test row the same score, which is chance.
    theirs = curves["prior_codes" if against == CHANCE else against]

    overall = _name_of(tasks, everything)
    rows = [
        (
            *(group, size, name, against),
            *(mean_auroc(members, ours, size), mean_auroc(members, theirs, size)),
            *paired_difference(members, ours, theirs, size),
        )
        for group, members in ({overall: tasks} | {task.name: [task] for task in everything}).items()
        for size in shared_sizes(members)
    ]
    return AddedValue(best, len(candidates), against, tasks, overall, pd.DataFrame(rows, columns=COLUMNS))


def _joined(notes: Matrix, codes: sparse.csr_array) -> Matrix:
    if isinstance(notes, np.ndarray):
        return np.hstack([notes, codes.toarray()])
    return sparse.csr_array(sparse.hstack([notes, codes * _ALWAYS_KEPT], "csr"))


def _name_of(tasks: list[Task], everything: list[Task]) -> str:
    if len(tasks) == 1:
        return tasks[0].name
    return ALL_TASKS if len(tasks) == len(everything) else f"(mean of {len(tasks)} tasks)"
