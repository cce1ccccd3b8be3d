"""Ridge regression on the n-grams of too many examples for a Gram matrix: conjugate gradients."""

import numpy as np
from scipy.sparse import csr_array

from isogloss.base.arrays import Array
from isogloss.base.threads import parallel
from isogloss.models.ridge import INTERCEPT, Solution

FOLDS = 5
TOLERANCE, MOST_STEPS = 0.01, 60


class SparseRidge:
    """Solves what `Ridge` does, with folds of groups held out in place of each one."""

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
