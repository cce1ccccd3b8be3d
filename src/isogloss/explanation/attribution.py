"""How a score divides among the moments of a clip, its sound units and its words."""

from dataclasses import dataclass, field

import numpy as np

from isogloss.base.arrays import Array

PEAK_GAP_S = 0.2
HIGH = 0.8  # a peak stands above this share of its clip's curve


@dataclass(frozen=True, eq=False)
class UnitUse:
    """What each sound unit did in a clip."""

    shares: Array  # (units,)
    frames: Array  # how many it was given
    leanings: Array  # (units, directions): summed over those frames
    best_s: Array  # the time of its most typical frame
    typicality: Array  # that frame's


@dataclass(frozen=True, eq=False)
class Attribution:
    """`shares`, those of `words` and `constant` add up to `score`, but for `error`."""

    score: float
    constant: float
    times_s: Array = field(default_factory=lambda: np.zeros(0))  # in the clip
    shares: Array = field(default_factory=lambda: np.zeros(0))
    curve: Array = field(default_factory=lambda: np.zeros(0))  # smoothed, for finding peaks
    step_s: float = 1.0
    units: Array | None = None  # each moment's nearest sound unit
    unit_use: UnitUse | None = None
    words: list[tuple[str, float]] = field(default_factory=list)
    attention: tuple[list[str], Array] | None = None  # tokens, and what each attends to

    @property
    def error(self) -> float:
        """Relative to the score less the constant. For integrated gradients, their convergence."""
        shared = float(self.shares.sum(dtype=float)) + sum(share for _, share in self.words)
        return abs(shared + self.constant - self.score) / max(abs(self.score - self.constant), 1e-9)

    def peaks(self) -> Array:
        """Their places in the curve, the highest first."""
        from scipy.signal import find_peaks

        if not len(self.curve):
            return np.zeros(0, int)
        padded = np.pad(self.curve, 1, constant_values=self.curve.min() - 1)
        least = max(np.quantile(self.curve, HIGH), 1e-12)
        found = find_peaks(padded, least, distance=np.ceil(PEAK_GAP_S / self.step_s - 1e-6))[0] - 1
        return np.asarray(found[np.argsort(-self.curve[found], kind="stable")])

    @property
    def kurtosis(self) -> float:
        """How spiky the curve is; 0 for a normal distribution."""
        if len(self.curve) < 4 or not self.curve.std():
            return float("nan")
        return float((((self.curve - self.curve.mean()) / self.curve.std()) ** 4).mean() - 3)
