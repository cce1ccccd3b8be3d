"""Tells speech like the training speech from another language or variety."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from isogloss.base.arrays import Array, spread_over
from isogloss.heads.head import ByDuration, choose_knots, knot_weights

SHRINKAGE = 0.03
FOLDS = 5
SAMPLE = 20_000
FAMILIAR, FAMILIAR_SIGMAS = 0.985, 2.3  # of the held-out examples; the wider limit holds
AT_LIMIT = 0.01
MIN_FAMILIARITY = 0.05


def familiarity(stranger: float, less_typical: float) -> float:
    """From the shares of known speech that are further from the language, and from every class.

    Of the speech that a least familiarity turns away, a fifth is for the first reason.
    """
    part = AT_LIMIT / MIN_FAMILIARITY
    return min(stranger / part, less_typical / (1 - part), 1.0)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """By the Mahalanobis distance of a pooling's gist."""

    centre: Array
    whitening: Array
    seconds: Array
    limits: Array  # of the strangeness, at those durations
    spread: Array = field(default_factory=lambda: np.array([0.2]))  # format 1 has none

    def share_stranger(self, mean: Array, seconds: float) -> float:
        """About how much of the known speech is stranger than this: `AT_LIMIT` at the limit."""
        limit = ByDuration(list(self.seconds), list(self.limits))(seconds)
        excess = float((_strangeness(mean, self.centre, self.whitening) - limit) / self.spread[0])
        return NormalDist().cdf(NormalDist().inv_cdf(AT_LIMIT) - excess)

    @classmethod
    def fit(cls, means: Array, seconds: Array, groups: Array) -> Familiarity:
        chosen = spread_over(len(means), SAMPLE)
        means, seconds, groups = means[chosen], seconds[chosen], groups[chosen]
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        held_out = np.empty(len(means))
        for fold in np.unique(folds):
            held_out[folds == fold] = _strangeness(
                means[folds == fold], *_shape(means[folds != fold])
            )
        knots = choose_knots(seconds, most=3)
        basis = knot_weights(seconds, knots)
        usual = held_out.mean() + np.linalg.solve(
            basis.T @ basis + 0.1 * np.eye(len(knots)), basis.T @ (held_out - held_out.mean())
        )
        excess = held_out - basis @ usual
        margin = max(np.quantile(excess, FAMILIAR), FAMILIAR_SIGMAS * excess.std())
        # More speech averages out what is said, but not a new microphone, so the limit eases.
        usual[-1] = usual[-2:].mean()
        return cls(*_shape(means), knots, usual + margin, np.array([excess.std() + 1e-6]))


def _shape(means: Array) -> tuple[Array, Array]:
    centre = means.mean(axis=0)
    covariance = (means - centre).T @ (means - centre) / len(means)
    variances, axes = np.linalg.eigh(covariance)
    return centre, axes / np.sqrt(np.maximum(variances, 0) + SHRINKAGE * variances.mean() + 1e-9)


def _strangeness(means: Array, centre: Array, whitening: Array) -> Array:
    return np.asarray(np.log(np.square((means - centre) @ whitening).sum(axis=-1) + 1e-9))
