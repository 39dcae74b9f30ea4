"""Training subsamples at a fixed prevalence, with at most one row for each patient."""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Subsample:
    rows: np.ndarray
    folds: np.ndarray


def generator(seed: int, task: str, size: int, repeat: int) -> np.random.Generator:
    """Makes a random stream for one draw alone, so that adding a task or a size changes no other result."""
    return np.random.default_rng([seed % 2**64, zlib.crc32(task.encode()), size, repeat])


def draw(
    case_rows: np.ndarray,
    control_rows: np.ndarray,
    patients: np.ndarray,
    *,
    cases: int,
    controls: int,
    folds: int,
    random: np.random.Generator,
) -> Subsample:
    """Draws a subsample of cases and controls, in folds that are stratified by outcome.

    It is short of `cases + controls` rows if the patients run out.
    """
    chosen = _one_row_each(case_rows, patients, cases, random)
    others = control_rows[~np.isin(patients[control_rows], patients[chosen])]
    rows = np.concatenate([chosen, _one_row_each(others, patients, controls, random)]).astype(np.int32)
    return Subsample(rows, (np.arange(len(rows)) % folds).astype(np.int8))


def _one_row_each(
    rows: np.ndarray, patients: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Draws up to `count` patients, and one row of each. Patients are equally likely however many rows they have."""
    shuffled = random.permutation(rows)
    _, first = np.unique(patients[shuffled], return_index=True)
    return shuffled[random.choice(first, min(count, len(first)), replace=False)]
