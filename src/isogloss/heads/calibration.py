"""Calibrates a head on held-out scores: a label's here, and a map's in `place_calibration`."""

from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from isogloss.base.arrays import Array
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.heads.head import (
    LEVELS,
    ByDuration,
    LabelHead,
    balancing,
    choose_knots,
    knot_weights,
    log_shares,
)

SMOOTHNESS = 4.0  # the cost of a bend in a curve over duration, in groups' worth of loss
USUAL_LOG_INVERSE_TEMPERATURE = 1.5
BOUNDS, MOST_RARITY_COST = (-6, 6), 3
USUAL_ENOUGH = 0.7  # of the median fit
SURE_SIGMAS = 1.645  # one-sided, at 5%


@dataclass(frozen=True)
class HeldOut:
    """The training examples of one target, each scored by a fit without its group."""

    scores: Array
    shares: Array  # the classes' shares of the examples in that fit
    classes: Array
    groups: Array
    seconds: Array
    whole: Array  # whether the example is all of a speaker's speech

    def select(self, rows: Array) -> HeldOut:
        return HeldOut(*(column[rows] for column in vars(self).values()))


def curve_cost(values: Array) -> tuple[float, Array]:
    """The cost, and its gradient, that keeps a curve gentle where examples are few."""
    slopes, bends = (np.diff(np.eye(len(values)), order, axis=0) for order in (1, 2))
    matrix = SMOOTHNESS * bends.T @ bends + 0.25 * slopes.T @ slopes
    return float(values @ matrix @ values), 2 * matrix @ values


def minimise(
    cost: Callable[[Array], tuple[float, Array]], start: Array, bounds: list[tuple[int, int]]
) -> tuple[Array, float]:
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5})
    return best.x, float(best.fun)


class LabelCalibration:
    """Minimises the log loss with all classes equally likely."""

    def __init__(self, held_out: HeldOut, classes: Sequence[str], shares: Array) -> None:
        self._classes, count = list(classes), len(classes)
        self._shares, self._scales = shares, balancing(shares)
        self._knots = choose_knots(held_out.seconds)
        self._whole = held_out.select(held_out.whole)

        # A class with one group is absent from the fit that scores it, and says nothing.
        held_out = held_out.select(
            held_out.shares[np.arange(len(held_out.classes)), held_out.classes] > 0
        )
        self._groups = max(len(np.unique(held_out.groups)), 1)
        sizes = np.bincount(held_out.classes, minlength=count)
        self._weights = (1 / (sizes[held_out.classes] * np.count_nonzero(sizes))).astype(np.float32)
        doubt = 1 / (self._groups + 2)  # so few groups cannot show that an error is rarer
        truth = np.eye(count)[held_out.classes] * (1 - doubt) + doubt / count
        # Classes run down the rows: NumPy reduces a short first axis far faster than a last.
        self._truth = np.ascontiguousarray(truth.T, np.float32)
        self._scores = np.ascontiguousarray((held_out.scores * self._scales).T, np.float32)
        self._fits = (held_out.scores + held_out.shares).max(axis=1)
        self._seconds, self._basis = held_out.seconds, knot_weights(held_out.seconds, self._knots)
        self._log_shares = log_shares(shares).astype(np.float32)[:, None]
        start = np.repeat([USUAL_LOG_INVERSE_TEMPERATURE, 0], len(self._knots))
        bounds = [BOUNDS] * len(self._knots) + [(0, MOST_RARITY_COST)] * len(self._knots)
        curves, self.loss = minimise(self._cost, start, bounds)
        self._curves = curves.reshape(2, -1)

    def _cost(self, curves: Array) -> tuple[float, Array]:
        curve, rarity = curves.reshape(2, -1)
        support = self._scores * np.exp(self._basis @ curve).astype(np.float32)
        logits = support + self._log_shares * (self._basis @ rarity).astype(np.float32)
        logits -= logits.max(axis=0)
        odds = np.exp(np.maximum(logits, -50))
        sums = odds.sum(axis=0)
        loss = (np.log(sums) - (self._truth * logits).sum(axis=0)).astype(float) @ self._weights
        misses = (odds / sums - self._truth) * self._weights
        gradients = [(misses * by).sum(axis=0) @ self._basis for by in (support, self._log_shares)]
        bends = [curve_cost(curve), curve_cost(rarity)]
        slopes = np.ravel(gradients) + np.ravel([slope for _, slope in bends]) / self._groups
        return float(loss + sum(bend for bend, _ in bends) / self._groups), slopes

    def finish(self) -> tuple[LabelHead, Array, dict[str, float]]:
        """The head, the matrix that turns ridge scores into its scores, and its held-out score."""
        scaling, whole = np.diag(self._scales), self._whole
        curve, rarity = (ByDuration(self._knots.tolist(), own) for own in self._curves.tolist())
        head = LabelHead(self._classes, curve, self._shares.tolist(), self._top_fits(), rarity)
        found = head.probabilities(whole.scores * self._scales, whole.seconds)
        right = np.where(whole.shares > 0, found, -1).argmax(axis=1) == whole.classes
        sizes = np.bincount(whole.classes)
        score = {
            "speakers": len(right),
            "accuracy": float(right.mean()),
            "balanced_accuracy": float(
                (right / sizes[whole.classes]).sum() / np.count_nonzero(sizes)
            ),
            "baseline_accuracy": float(sizes.max() / len(right)),
        }
        failed = not _beats_chance(right, whole.classes, whole.groups)
        return replace(head, failed=failed), scaling, score

    def _top_fits(self) -> list[ByDuration]:
        """Their quantiles at each knot. Few groups cannot show the rarest, which lie lower."""
        if not len(tops := self._fits.astype(float)):
            return []
        unseen = 1 / (self._groups + 1)
        seen = ((np.array(LEVELS) - unseen) / (1 - unseen)).clip(0)
        below = 2 * tops.std() * (1 - np.array(LEVELS) / unseen).clip(0)
        knots = choose_knots(self._seconds, most=10)  # finer, to part whole speakers from windows
        quantiles = [
            np.quantile(tops, seen, weights=nearness + 1e-6, method="inverted_cdf") - below
            for nearness in knot_weights(self._seconds, knots).T
        ]
        # Where all score alike, the lowest of them is still no other variety.
        levels, is_rare = np.transpose(quantiles), np.array(LEVELS) < MIN_FAMILIARITY
        levels[is_rare] = np.minimum(levels[is_rare], USUAL_ENOUGH * levels[LEVELS.index(0.5)])
        return [ByDuration(knots.tolist(), own) for own in levels.tolist()]


def _beats_chance(right: Array, classes: Array, groups: Array) -> bool:
    """By the balanced accuracy, of whole speakers. Those of one group count as one."""
    sizes = np.bincount(classes)
    weights, chance = 1 / sizes[classes] / np.count_nonzero(sizes), 1 / np.count_nonzero(sizes)
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], weights)
    spread = np.sqrt(chance * (1 - chance) * np.square(by_group).sum())
    return bool(right @ weights - chance > SURE_SIGMAS * spread)
