"""Ridge regression in its dual form, with exact scores for held-out groups.

The inverse never sees a label. So one serves every target, and every choice of speakers.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.sparse import csr_array

from isogloss.base.arrays import Array
from isogloss.base.threads import parallel

INTERCEPT = 0.25  # the square of a constant feature
FOLDS = 5
TOLERANCE, MOST_STEPS = 0.01, 60


@dataclass(frozen=True)
class Solution:
    """Scores are how much more likely each class is than its share of the examples."""

    dual: Array  # (examples, classes); a new example scores `(gram_row + INTERCEPT) @ dual`
    held_out: Array  # each example's scores from a fit without its group
    held_out_shares: Array  # the classes' shares in that fit


class Ridge:
    def __init__(self, gram: Array, penalty: Array | float) -> None:
        """The inverse takes the place of `gram`, which is among the largest things in memory.

        An example with twice the penalty counts half.
        """
        gram += np.float32(INTERCEPT)
        gram[np.diag_indices_from(gram)] += penalty
        lower = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        inverse = lapack.spotri(lower, lower=True, overwrite_c=True)[0].T
        for row in range(1, len(inverse)):
            inverse[row, :row] = inverse[:row, row]
        self._inverse: Array = inverse

    def solve(self, classes: Array, groups: Array) -> Solution:
        """Fit on the examples whose class is not negative. Held-out scores are for those alone."""
        used = classes >= 0
        targets = np.zeros((len(classes), classes.max() + 2), np.float32)
        targets[used, classes[used]] = targets[used, -1] = 1  # the last column carries the centring
        # Without the unused examples, the inverse is `inverse - removed @ removed.T`.
        rows = self._inverse[~used]
        factor = cholesky(rows[:, ~used], lower=True, check_finite=False)
        removed = np.ascontiguousarray(
            solve_triangular(factor, rows, lower=True, check_finite=False).T
        )
        dual = self._inverse @ targets - removed @ (removed.T @ targets)
        dual[~used] = 0

        fitted, counts = np.zeros_like(targets), np.zeros_like(targets)
        totals = targets.sum(axis=0)
        for members in _by_size(np.flatnonzero(used), groups[used]):
            part = removed[members]
            blocks = self._inverse[members[:, :, None], members[:, None]] - part @ part.mT
            fitted[members] = targets[members] - np.linalg.solve(blocks, dual[members])
            counts[members] = totals - targets[members].sum(axis=1, keepdims=True)
        shares = counts[used, :-1] / counts[used, -1:].clip(1)
        return Solution(
            dual[:, :-1] - dual[:, -1:] * totals[:-1] / totals[-1],
            fitted[used, :-1] - fitted[used, -1:] * shares,
            shares,
        )


def _by_size(indices: Array, groups: Array) -> list[Array]:
    """For each size of group, an array of shape (groups, size), so that they solve as a batch."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [
        indices[order[starts[sizes == size, None] + np.arange(size)]] for size in np.unique(sizes)
    ]


class SparseRidge:
    """For the n-grams of too many examples for a Gram matrix: conjugate gradients.

    It solves what `Ridge` does, with folds of groups held out in place of each one.
    """

    def __init__(self, features: csr_array, penalty: float) -> None:
        self._features, self._penalty = features, penalty
        self._mean = np.asarray(features.sum(axis=0) / features.shape[0], np.float32)

    def solve(self, classes: Array, groups: Array) -> Solution:
        used, truth = classes >= 0, np.eye(classes.max() + 1, dtype=np.float32)[classes]
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        fitted = [used & (folds != fold) for fold in range(FOLDS)]
        *duals, dual = parallel(lambda rows: self._dual(truth, rows), [*fitted, used])
        scores, shares = np.zeros_like(truth), np.zeros_like(truth)
        for fold, (rows, own) in enumerate(zip(fitted, duals, strict=True)):
            scores[folds == fold] = self._gram_times(own)[folds == fold]
            shares[folds == fold] = truth[rows].sum(axis=0) / rows.sum().clip(1)
        return Solution(dual, scores[used], shares[used])

    def _gram_times(self, duals: Array) -> Array:
        sums = duals.sum(axis=0)
        weights = self._features.T @ duals - np.outer(self._mean, sums)
        return np.asarray(self._features @ weights - self._mean @ weights + INTERCEPT * sums)

    def _dual(self, truth: Array, rows: Array) -> Array:
        mask = rows[:, None].astype(np.float32)
        residual = (truth - truth[rows].sum(axis=0) / np.float32(max(rows.sum(), 1))) * mask
        dual, direction = np.zeros_like(truth), residual.copy()
        first = left = np.square(residual).sum(axis=0)
        for _ in range(MOST_STEPS):
            if (left <= TOLERANCE**2 * first).all():
                break
            image = self._gram_times(direction) * mask + self._penalty * direction
            step = left / ((direction * image).sum(axis=0) + 1e-20)
            dual += step * direction
            residual -= step * image
            was, left = left, np.square(residual).sum(axis=0)
            direction = residual + left / (was + 1e-20) * direction
        return dual
