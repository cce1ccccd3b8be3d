"""Pools any number of frames into one vector: statistics, then sound by sound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isogloss.base.arrays import Array, softmax, unit_length
from isogloss.encoders.encoder import FRAME_S, Frames

MEAN_PRIOR = 25  # frames of the training mean in a window's mean: a word's own mean is its vowel
OFFSET_PRIOR = 2  # frames of no offset in each unit


@dataclass(slots=True)
class Totals:
    """Sums over frames. They add up, so short clips pool exactly into a longer example."""

    frames: int
    sums: Array  # (layers, width), about the training mean
    squares: Array
    counts: Array  # (units,)
    sounds: Array  # (units, components)

    def __iadd__(self, other: "Totals") -> "Totals":
        self.frames += other.frames
        self.sums += other.sums
        self.squares += other.squares
        self.counts += other.counts
        self.sounds += other.sounds
        return self

    @property
    def seconds(self) -> float:
        return self.frames * FRAME_S


@dataclass(frozen=True, eq=False)
class Pooling:
    """Fitted on training audio, without its labels."""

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

    @property
    def last_mean(self) -> slice:
        """Where a vector holds the last layer's mean."""
        return slice(self.origin.size - self.origin.shape[1], self.origin.size)

    @cached_property
    def _lengths(self) -> Array:
        return np.asarray(np.square(self.centres).sum(axis=1))

    def nothing(self) -> Totals:
        moments = np.zeros(self.origin.shape), np.zeros(self.origin.shape)
        return Totals(0, *moments, np.zeros_like(self._lengths), np.zeros_like(self.centres))

    def shares(self, sounds: Array) -> Array:
        """(frames, units): how much of each frame goes to each unit."""
        closeness = (2 * sounds @ self.centres.T - self._lengths) / self.temperature
        # Far units are floored, since subnormal floats would slow every later product.
        return softmax(np.maximum(closeness, closeness.max(axis=1, keepdims=True) - 30))

    def totals(self, frames: Frames) -> Totals:
        count, offset = len(frames.steps), frames.means - self.origin
        sounds = centred(frames, self.origin) @ self.projection
        shares = self.shares(sounds)
        squares = count * (frames.variances + np.square(offset))
        return Totals(count, count * offset, squares, shares.sum(axis=0), shares.T @ sounds)

    def vector(self, totals: Totals) -> Array:
        """Both halves have a length of about 1. No speech at all gives zeros."""
        if not totals.frames:
            return np.zeros(self.size, np.float32)
        means = totals.sums / totals.frames
        deviations = np.sqrt(np.maximum(totals.squares / totals.frames - np.square(means), 0))
        statistics = (np.append(means, deviations) - self.typical) / self.spread
        counts = totals.counts[:, None]
        offsets = (totals.sounds - counts * self.expected) / (counts + OFFSET_PRIOR)
        halves = statistics / np.sqrt(self.split), unit_length(offsets.ravel())
        return np.concatenate(halves, dtype=np.float32)


def centred(frames: Frames, origin: Array) -> Array:
    """The last layer less the window's mean, which holds much of the voice and the microphone."""
    kept = MEAN_PRIOR / (len(frames.times_s) + MEAN_PRIOR)
    return np.asarray(frames.deviations() + kept * (frames.means[-1] - origin[-1]))
