"""A clip's or a speaker's speech, pooled."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from isogloss.base.arrays import Array
from isogloss.encoders.heard import Heard
from isogloss.models.pooling import Pooling, Totals

MOST_WINDOWS = 12


class Speech:
    """The totals of all its windows, and a small, evenly spaced sample of them."""

    def __init__(self, pooling: Pooling, windows: Iterable[Heard] = ()) -> None:
        self._pooling, self.totals = pooling, Totals()
        self.count, self._stride = 0, 1
        self._sample: list[Totals] = []
        for heard in windows:
            self.add(pooling.totals(heard))

    def add(self, window: Totals) -> None:
        self.totals += window
        if self.count % self._stride == 0:
            self._sample.append(window)
        if len(self._sample) > MOST_WINDOWS:
            self._sample, self._stride = self._sample[::2], 2 * self._stride
        self.count += 1

    @property
    def seconds(self) -> float:
        return self.totals.seconds

    @cached_property
    def vector(self) -> Array:
        """No speech at all gives zeros."""
        if not self.count:
            return np.zeros(self._pooling.size, np.float32)
        return self._pooling.vector(self.totals)

    @cached_property
    def windows(self) -> tuple[Array, Array]:
        """The sampled windows' vectors and seconds."""
        vectors = np.array([self._pooling.vector(window) for window in self._sample])
        return vectors, np.array([window.seconds for window in self._sample])
