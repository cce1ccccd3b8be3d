"""Intervals and tests by resampling whole speakers or sites, since their clips are alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from isogloss.base.arrays import Array

DRAWS = 2000
MOST_GROUPS = 2000  # more are resampled in bundles, which changes nothing but the cost
ALPHA = 0.05
FEWEST_GROUPS = 6  # fewer can all agree by chance


class Bootstrap:
    """Statistics come as arrays: first the estimate itself, then one value a draw.

    Percentiles are widened as Student's t widens the normal, or few groups would look too sure.
    """

    def __init__(self, groups: Array | pd.Series) -> None:
        self.groups = pd.factorize(groups, sort=True)[0] % MOST_GROUPS
        self.count = int(self.groups.max()) + 1
        draws = np.random.default_rng(0).multinomial(
            self.count, [1 / self.count] * self.count, DRAWS
        )
        self.weights = np.vstack([np.ones(self.count), draws])
        self._widening = np.sqrt(self.count / max(self.count - 1, 1))

    def total(self, values: Array | pd.Series) -> Array:
        return np.asarray(
            self.weights @ np.bincount(self.groups, np.asarray(values, float), self.count)
        )

    def mean(self, values: Array | pd.Series, rows: Array | None = None) -> Array:
        rows = np.ones(len(values)) if rows is None else rows
        return np.asarray(self.total(values * rows) / np.maximum(self.total(rows), 1e-12))

    def counts(self, codes: Array, rows: Array, size: int) -> Array:
        """(draws, size): how often each code occurs among these rows."""
        cells = np.bincount(self.groups[rows] * size + codes[rows], minlength=self.count * size)
        return np.asarray(self.weights @ cells.reshape(self.count, size))

    def interval(self, statistic: Array) -> list[float] | None:
        """95%. A single group cannot give one."""
        if self.count < 2:
            return None
        tail = ndtr(self._widening * stdtrit(self.count - 1, ALPHA / 2))
        return [float(end) for end in np.quantile(_centred(statistic), [tail, 1 - tail])]

    def share_interval(self, share: Array) -> list[float] | None:
        """Of a proportion. Where it is 0 or 1, no draw differs, and the bound is the binomial's."""
        if (ends := self.interval(share)) and not 0 < share[0] < 1:
            reach = 1 - (ALPHA / 2) ** (1 / self.count)
            return [1 - reach, 1.0] if share[0] else [0.0, reach]
        return ends and np.clip(ends, 0, 1).tolist()

    def p_value(self, difference: Array) -> float:
        """Two-sided, for no difference."""
        if self.count < 2:
            return 1.0
        draws = _centred(difference)
        beyond = min((draws <= 1e-12).sum(), (draws >= -1e-12).sum())
        z = ndtri(min((beyond + 0.5) / (len(draws) + 1), 0.5))
        # If all groups agree, that happens by chance this often.
        return float(max(2 * stdtr(self.count - 1, z / self._widening), 2.0 ** (1 - self.count)))

    def is_positive(self, difference: Array) -> bool:
        return bool(difference[0] > 0 and self.p_value(difference) < ALPHA)


def _centred(statistic: Array) -> Array:
    """The draws, about the estimate. Draws that miss a rare class would else flatter the score."""
    draws = statistic[1:]
    bias = draws.mean() - statistic[0]
    return draws - bias if abs(bias) > 0.2 * draws.std() else draws


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust several tests, so that together they keep the false alarm rate of one."""
    order = np.argsort(p_values)
    scaled = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(scaled, 1)[np.argsort(order)]]
