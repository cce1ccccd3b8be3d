"""What the calibrations of labels and of places share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from isogloss.base.arrays import Array

SMOOTHNESS = 4.0  # the cost of a bend in sharpness over duration, in groups' worth of loss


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


def minimise(cost: Callable[[Array], tuple[float, Array]], start: Array) -> tuple[Array, float]:
    bounds = [(-6, 6)] * len(start)
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5})
    return best.x, float(best.fun)
