"""Decides, before any model is fitted, who trains and who tests, and what the cohort cannot fill."""

from dataclasses import dataclass, field

import numpy as np

from noterep.evaluation.settings import Evaluation
from noterep.evaluation.subsamples import Subsample, draw, generator
from noterep.timeline.labels import Labels

_FEWEST_TEST_PATIENTS = 2  # in each class: one gives no interval


@dataclass(frozen=True)
class Rows:
    """The cohort, in an order that depends only on its content."""

    patient: np.ndarray  # numbers, never ids
    train: np.ndarray
    test: np.ndarray
    left_out: dict[str, np.ndarray] = field(default_factory=dict)  # by reason, for every task


@dataclass(frozen=True)
class Task:
    name: str
    outcome: np.ndarray
    test_rows: np.ndarray
    test_patient: np.ndarray  # of each test row
    rarer_class: int  # the test patients with the outcome, or without if they are fewer
    prevalence: float  # among the training rows
    subsamples: dict[int, list[Subsample]]


@dataclass(frozen=True)
class Skipped:
    task: str
    size: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.task}{f' at N = {self.size:,}' if self.size else ''}: {self.reason}"


@dataclass
class Plan:
    tasks: dict[str, Task] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    attrition: dict[str, dict[str, int]] = field(default_factory=dict)  # by task, then step


def make_plan(rows: Rows, labels: dict[str, Labels], settings: Evaluation, seed: int) -> Plan:
    plan = Plan()
    for name, label in labels.items():
        train, test, plan.attrition[name] = usable_rows(rows, label)
        cases, controls = (_patients(rows, test & side) for side in (label.outcome, ~label.outcome))
        if min(cases, controls) < _FEWEST_TEST_PATIENTS:
            reason = (
                f"the test patients hold {cases:,} with the outcome and {controls:,} without; "
                f"{_FEWEST_TEST_PATIENTS} of each are needed"
            )
            plan.skipped.append(Skipped(name, None, reason))
            continue
        subsamples = {}
        for size in sorted(set(settings.sizes)):
            if drawn := _subsamples(name, size, rows, train, label.outcome, settings, seed):
                subsamples[size] = drawn
            else:
                plan.skipped.append(
                    Skipped(name, size, _shortfall(size, rows, train, label.outcome, settings))
                )
        if subsamples:
            prevalence = float(label.outcome[train].mean())
            plan.tasks[name] = Task(
                name,
                label.outcome,
                np.flatnonzero(test),
                rows.patient[test],
                min(cases, controls),
                prevalence,
                subsamples,
            )
    return plan


def usable_rows(rows: Rows, label: Labels) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """Finds a task's training rows and test rows, and how many rows each reason removed, counting a row once."""
    kept = np.ones(len(rows.patient), bool)
    steps = {"Cohort rows": len(kept)}
    reasons = rows.left_out | label.unknown | {"Validation rows, not used here": ~(rows.train | rows.test)}
    for reason, removed in reasons.items():
        steps[reason] = -int((kept & removed).sum())
        kept &= ~removed
    train, test = kept & rows.train, kept & rows.test
    for split, chosen in (("Training", train), ("Test", test)):
        steps[f"{split} rows"] = int(chosen.sum())
        steps[f"{split} rows with the outcome"] = int((chosen & label.outcome).sum())
    return train, test, steps


def _subsamples(
    task: str, size: int, rows: Rows, train: np.ndarray, outcome: np.ndarray, settings: Evaluation, seed: int
) -> list[Subsample]:
    """Draws a subsample for every repeat, or gives none if any falls short."""
    case_rows, control_rows = np.flatnonzero(train & outcome), np.flatnonzero(train & ~outcome)
    cases, drawn = settings.cases(size), []
    for repeat in range(settings.repeats):
        random = generator(seed, task, size, repeat)
        subsample = draw(
            case_rows,
            control_rows,
            rows.patient,
            cases=cases,
            controls=size - cases,
            folds=settings.folds,
            random=random,
        )
        if len(subsample.rows) < size:
            return []
        drawn.append(subsample)
    return drawn


def _shortfall(size: int, rows: Rows, train: np.ndarray, outcome: np.ndarray, settings: Evaluation) -> str:
    cases, controls = _patients(rows, train & outcome), _patients(rows, train & ~outcome)
    both = cases + controls - _patients(rows, train)
    return (
        f"it needs {settings.cases(size):,} training patients with the outcome and "
        f"{size - settings.cases(size):,} without; there are {cases:,} and {controls:,}"
        + (f", and {both:,} of them are in both groups" if both else "")
    )


def _patients(rows: Rows, chosen: np.ndarray) -> int:
    return len(np.unique(rows.patient[chosen]))
