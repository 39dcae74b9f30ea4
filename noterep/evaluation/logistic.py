"""L2 logistic regression with its penalty chosen by cross-validation.

The objective is scikit-learn's. The speed comes from three things: the folds are solved together, so each
pass over the features serves them all; conjugate gradients are preconditioned with the features' leading
principal components; and the walk up the grid ends once the held-out loss has turned for good.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from noterep.evaluation.standardized import Matrix, Standardized

GRID = tuple(10.0**power for power in range(-5, 3))  # scikit-learn's C, the inverse of the penalty

_COMPONENTS = 32
_MAX_STEPS = 200
# Squared relative errors in the weights. The folds only have to rank the grid.
_FOLD_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-6
# A held-out loss this far above the best so far means overfitting, which a weaker penalty only worsens.
_OVERFITTED = 1.05


@dataclass(frozen=True)
class Model:
    weights: np.ndarray
    intercept: float
    c: float
    held_out_scores: np.ndarray  # each row's log-odds, from the fold's model that did not learn from it


def fit_cross_validated(features: Matrix, outcome: np.ndarray, folds: np.ndarray) -> Model:
    """Fits a logistic regression on standardised features, with the C that has the least held-out log loss.

    `folds` is each row's fold. The model that it gives is refitted on all the rows.
    """
    design = Standardized(features)
    if design.columns == 0:
        intercept = float(logit(outcome.mean()))
        return Model(np.zeros(features.shape[1]), intercept, GRID[0], np.full(len(outcome), intercept))
    solver = _Solver(design, outcome)
    held_out = folds == np.arange(folds.max() + 1)[:, None]
    signs = np.where(outcome, -1, 1).astype(np.float32)

    coefficients = np.zeros((len(held_out), design.columns + 1), np.float32)
    coefficients[:, -1] = logit(outcome.mean())
    best_loss, best_c, best, best_scores = np.inf, GRID[0], coefficients, np.zeros(held_out.shape)
    for c in GRID:
        coefficients, scores = solver.solve(coefficients, ~held_out, c, _FOLD_TOLERANCE)
        loss = np.logaddexp(0, signs * scores).mean(axis=1, where=held_out, dtype=np.float64).mean()
        if loss < best_loss:
            best_loss, best_c, best, best_scores = loss, c, coefficients, scores
        elif loss > _OVERFITTED * best_loss:
            break

    everyone = np.ones((1, design.rows), bool)
    (final,), _ = solver.solve(best.mean(axis=0, keepdims=True), everyone, best_c, _FINAL_TOLERANCE)
    return Model(
        *design.in_raw_units(final[:-1], float(final[-1])), best_c, best_scores[folds, np.arange(len(folds))]
    )


class _Solver:
    """Fits several models at once, each a row of coefficients that ends with its intercept."""

    def __init__(self, design: Standardized, outcome: np.ndarray) -> None:
        self._design = design
        self._outcome = outcome.astype(np.float32)
        self._axes, self._spreads = _leading_components(design)

    def solve(
        self, start: np.ndarray, included: np.ndarray, c: float, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Finds the coefficients that fit each model's included rows, and the scores that they give every row."""
        coefficients, scores = start.copy(), self._scores(start)
        mask = included.astype(np.float32)
        penalty = np.full(start.shape[1], 1 / c, np.float32)
        penalty[-1] = 0
        direction, last_gradient = np.zeros_like(start), np.zeros_like(start)
        last_decrement = np.ones_like(start[:, :1])

        for step in range(_MAX_STEPS):
            risk = expit(scores)
            residuals, curvatures = (risk - self._outcome) * mask, risk * (1 - risk) * mask
            pull = penalty * coefficients
            gradient = pull.copy()
            gradient[:, :-1] += self._design.correlate(residuals)
            gradient[:, -1] += residuals.sum(axis=1)
            newton = self._precondition(gradient, float(curvatures.mean()) + 1e-6, c)
            decrement = _dot(gradient, newton)
            if step and (decrement <= tolerance * _dot(pull, coefficients) + 1e-10).all():
                break
            # Polak-Ribiere, which restarts by itself.
            momentum = np.maximum(decrement - _dot(last_gradient, newton), 0) / (last_decrement + 1e-30)
            direction = momentum * direction - newton
            last_gradient, last_decrement = gradient, decrement

            change = self._scores(direction)
            length = self._step_length(
                scores, change, mask, risk, _dot(pull, direction), _dot(penalty * direction, direction)
            )
            coefficients += length * direction
            scores += length * change
        return coefficients, scores

    def _scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self._design.project(coefficients[:, :-1]) + coefficients[:, -1:]

    def _precondition(self, gradient: np.ndarray, curvature: float, c: float) -> np.ndarray:
        """Divides by the Hessian as it would be if rows were equally uncertain and minor components equal."""
        inverse = 1 / (curvature * self._spreads + 1 / c)
        result = gradient * inverse[-1]
        result[:, :-1] += (gradient[:, :-1] @ self._axes.T * (inverse - inverse[-1])) @ self._axes
        result[:, -1] = gradient[:, -1] / (curvature * self._design.rows)
        return result

    def _step_length(
        self,
        scores: np.ndarray,
        change: np.ndarray,
        mask: np.ndarray,
        risk: np.ndarray,
        penalty_slope: np.ndarray,
        penalty_curvature: np.ndarray,
    ) -> np.ndarray:
        """Finds how far each model should step, by Newton's method along the line.

        That needs no pass over the features.
        """
        masked = change * mask
        squared = masked * change
        # Where the loss is flat a full Newton step can overshoot without bound.
        reach = 4 / (np.abs(masked).max(axis=1, keepdims=True) + 1e-30)
        length = np.zeros_like(reach)
        for refinement in range(2):
            if refinement:
                risk = expit(scores + length * change)
            slope = _dot(risk - self._outcome, masked) + penalty_slope + length * penalty_curvature
            curvature = _dot(risk * (1 - risk), squared) + penalty_curvature + 1e-30
            length -= np.clip(slope / curvature, -reach, reach)
        return length


def _leading_components(design: Standardized) -> tuple[np.ndarray, np.ndarray]:
    """Approximates the principal axes, one a row, and the sum of squares along each, largest first."""
    count = min(_COMPONENTS, design.rows, design.columns)
    sketch = design.correlate(np.random.default_rng(0).standard_normal((count, design.rows), np.float32))
    sketch = _orthonormal(design.correlate(_orthonormal(design.project(sketch))))
    projected = design.project(sketch).astype(np.float64)
    spreads, rotation = np.linalg.eigh(projected @ projected.T)
    axes = rotation.T[::-1].astype(np.float32) @ sketch
    # The floor keeps the preconditioner positive in float32 when columns repeat each other.
    return axes, np.maximum(spreads[::-1], 1e-5 * spreads[-1]).astype(np.float32)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Finds an orthonormal basis of the rows' span from their small Gram matrix, several times faster than QR."""
    wide = rows.astype(np.float64)
    squares, rotation = np.linalg.eigh(wide @ wide.T)
    spanned = squares > 1e-11 * squares[-1]
    return ((rotation[:, spanned] / np.sqrt(squares[spanned])).T @ wide).astype(np.float32)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.vecdot(left, right)[:, None]
