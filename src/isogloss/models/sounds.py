"""Pools frames in two ways: into statistics, and sound by sound."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isogloss.base.arrays import Array, softmax, unit_length
from isogloss.encoders.heard import Frames, Heard
from isogloss.models.pooling import Totals

MEAN_PRIOR = 25  # frames of the training mean in a window's mean: a word's own mean is its vowel
OFFSET_PRIOR = 2  # frames of no offset in each unit


@dataclass(frozen=True, eq=False)
class SoundPooling:
    """Fitted on training audio, without its labels."""

    layers: Array
    origin: Array  # (layers, width): the mean frame
    typical: Array  # the mean and the spread of each statistic
    spread: Array
    projection: Array  # (width, components)
    centres: Array  # (units, components)
    temperature: Array  # how softly a frame is shared among units
    expected: Array  # (units, components): the mean of the frames that each unit is given

    @property
    def split(self) -> int:
        """Where the statistics end in a vector, and the sound units begin."""
        return len(self.typical)

    @property
    def size(self) -> int:
        return self.split + self.centres.size

    @cached_property
    def _lengths(self) -> Array:
        return np.asarray(np.square(self.centres).sum(axis=1))

    def sounds(self, *windows: Frames) -> Array:
        """(frames, components)."""
        return np.asarray(
            np.vstack([centred(own, self.origin) for own in windows]) @ self.projection
        )

    def memberships(self, sounds: Array) -> Array:
        """(frames, units): how much of each frame goes to each unit."""
        closeness = (2 * sounds @ self.centres.T - self._lengths) / self.temperature
        # Far units are floored, since subnormal floats would slow every later product.
        return softmax(np.maximum(closeness, closeness.max(axis=1, keepdims=True) - 30))

    def sums(self, windows: Sequence[Heard]) -> dict[str, Array]:
        frames = [heard.frames.only(self.layers.tolist()) for heard in windows]
        counts = np.array([len(own.times_s) for own in frames], float)
        offsets = np.array([own.means - self.origin for own in frames], float)
        squares = np.square(offsets) + [own.variances for own in frames]
        sounds = self.sounds(*frames)
        memberships = self.memberships(sounds)
        return {
            "frames": counts.sum(),
            "offsets": np.einsum("w,wlx->lx", counts, offsets),
            "squares": np.einsum("w,wlx->lx", counts, squares),
            "members": memberships.sum(axis=0),
            "sounds": memberships.T @ sounds,
        }

    def moments(self, totals: Totals) -> tuple[Array, Array]:
        """Each layer's mean, about the training mean, and its standard deviation."""
        means, squares = (
            totals.sums[key] / totals.sums["frames"] for key in ("offsets", "squares")
        )
        return means, np.sqrt(np.maximum(squares - np.square(means), 0))

    def offsets(self, totals: Totals) -> Array:
        """(units, components): how each sound differs from the usual one."""
        members = totals.sums["members"][:, None]
        return np.asarray(
            (totals.sums["sounds"] - members * self.expected) / (members + OFFSET_PRIOR)
        )

    def vector(self, totals: Totals) -> Array:
        """Both parts have a length of about 1."""
        parts = self._statistics(totals), unit_length(self.offsets(totals).ravel())
        return np.concatenate(parts, dtype=np.float32)

    def gist(self, totals: Totals) -> Array:
        """The last layer's mean, which says more of the language than of the microphone."""
        return self._statistics(totals)[self.origin.size - self.origin.shape[1] : self.origin.size]

    def _statistics(self, totals: Totals) -> Array:
        standard = (np.append(*self.moments(totals)) - self.typical) / self.spread
        return np.asarray(standard / np.sqrt(self.split))


def centred(frames: Frames, origin: Array) -> Array:
    """The last layer less the window's mean, which holds much of the voice and the microphone."""
    kept = MEAN_PRIOR / (len(frames.times_s) + MEAN_PRIOR)
    return np.asarray(frames.deviations() + kept * (frames.means[-1] - origin[-1]))
