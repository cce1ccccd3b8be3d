"""A quantity that depends on the seconds of speech, as sureness does."""

import numpy as np
from msgspec import Struct

from isogloss.base.arrays import Array


class ByDuration(Struct, frozen=True):
    """Straight between knots on a logarithmic axis, and level beyond the durations seen."""

    seconds: list[float]
    values: list[float]

    def __call__(self, seconds: Array | float) -> Array:
        at = np.log(np.maximum(seconds, 1e-3))
        return np.asarray(np.interp(at, np.log(self.seconds), self.values))


def choose_knots(seconds: Array, most: int = 5) -> Array:
    """Knots over the range of these durations, at least a factor of two apart."""
    low, high = np.quantile(seconds, [0.01, 0.99])
    return np.geomspace(low, high, min(1 + int(np.log2(high / low)), most))


def knot_weights(seconds: Array, knots: Array) -> Array:
    """(examples, knots): multiplied by the values at the knots, it interpolates them."""
    return np.transpose(
        [ByDuration(list(knots), list(unit))(seconds) for unit in np.eye(len(knots))]
    )
