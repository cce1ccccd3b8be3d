"""Calibrates a label's probabilities on held-out scores."""

from collections.abc import Sequence

import numpy as np

from isogloss.base.arrays import Array
from isogloss.models.calibration import HeldOut, curve_cost, minimise
from isogloss.models.duration import ByDuration, choose_knots, knot_weights
from isogloss.models.labels import LabelHead

# A class's scores are divided by its share to some power: ridge shrinks the rare ones most.
USUAL_POWER, POWER_PULL, BIAS_PULL = 0.4, 8.0, 8.0
USUAL_LOG_SHARPNESS = 1.5


class LabelCalibration:
    """Minimises the log loss with all classes equally likely."""

    def __init__(self, held_out: HeldOut, classes: Sequence[str]) -> None:
        self._classes, count = list(classes), len(classes)
        log_shares = np.log(np.bincount(held_out.classes) / len(held_out.classes))
        self._rarity = log_shares.max() - log_shares
        self._rarity -= np.exp(log_shares) @ self._rarity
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
        self._scores = np.ascontiguousarray(held_out.scores.T)
        self._basis = knot_weights(held_out.seconds, self._knots)

        start = np.array([USUAL_POWER, 0, *[USUAL_LOG_SHARPNESS] * len(self._knots)])
        self._parameters, self.loss = minimise(self._cost, start)

    def _cost(self, parameters: Array) -> tuple[float, Array]:
        (power, bias), curve = parameters[:2], parameters[2:]
        rarity = self._rarity.astype(np.float32)[:, None]
        sharpness = np.exp(self._basis @ curve).astype(np.float32)
        support = self._scores * np.exp(np.float32(power) * rarity) * sharpness
        logits = support + np.float32(bias) * rarity
        logits -= logits.max(axis=0)
        odds = np.exp(np.maximum(logits, -50))
        sums = odds.sum(axis=0)
        loss = (np.log(sums) - (self._truth * logits).sum(axis=0)).astype(float) @ self._weights
        errors = (odds / sums - self._truth) * self._weights
        pull = errors * support
        gradient = np.concatenate(
            [pull.sum(axis=1) @ rarity, errors.sum(axis=1) @ rarity, pull.sum(axis=0) @ self._basis]
        )
        bend, bend_gradient = curve_cost(curve)
        prior = POWER_PULL * (power - USUAL_POWER) ** 2 + BIAS_PULL * bias**2 + bend
        prior_gradient = [
            2 * POWER_PULL * (power - USUAL_POWER),
            2 * BIAS_PULL * bias,
            *bend_gradient,
        ]
        return float(loss + prior / self._groups), gradient + np.divide(
            prior_gradient, self._groups
        )

    def finish(self) -> tuple[LabelHead, Array, dict[str, float]]:
        """The head, the matrix that turns ridge scores into its scores, and its held-out score."""
        (power, bias), curve = self._parameters[:2], self._parameters[2:]
        sharpness = ByDuration(self._knots.tolist(), curve.tolist())
        head = LabelHead(self._classes, sharpness, (bias * self._rarity).tolist())
        scaling, whole = np.diag(np.exp(power * self._rarity)), self._whole
        right = (
            head.probabilities(whole.scores @ scaling, whole.seconds).argmax(axis=1)
            == whole.classes
        )
        sizes = np.bincount(whole.classes)
        score = {
            "speakers": len(right),
            "accuracy": float(right.mean()),
            "balanced_accuracy": float(
                (right / sizes[whole.classes]).sum() / np.count_nonzero(sizes)
            ),
            "baseline_accuracy": float(sizes.max() / len(right)),
        }
        return head, scaling, score
