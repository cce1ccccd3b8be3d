"""Distances between speakers for each item, and how they combine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.threads import parallel

MOST_DISTANCES = 1e9  # items times pairs of speakers, at two bytes each
PAIRS = 2000  # at once


@dataclass(frozen=True, eq=False)
class ItemDistances:
    names: list[str]
    speakers: pd.Index
    values: Array  # (items, pairs of speakers), and NaN where either lacks the item

    @classmethod
    def of(
        cls, names: Sequence[str], speakers: pd.Index, matrices: Iterable[Array]
    ) -> ItemDistances:
        pairs = len(speakers) * (len(speakers) - 1) // 2
        if len(names) * pairs > MOST_DISTANCES:
            raise InputError(
                f"{len(names):,} items of {len(speakers):,} speakers are too many to compare. "
                "Choose some with --where."
            )
        values = np.empty((len(names), pairs), np.float16)
        for row, matrix in zip(values, matrices, strict=True):
            row[:] = squareform(matrix, checks=False)
        return cls(list(names), speakers, values)

    def matrix(self, item: int) -> Array:
        return square(self.values[item])

    @cached_property
    def means(self) -> Array:
        return np.array([*parallel(lambda row: np.nanmean(row.astype(np.float32)), self.values)])

    def combined(self, weights: Array) -> Array:
        """For each row of weights, each pair's mean over the items that both have.

        Some items vary more than others, so a missing one counts as its usual distance would.
        """
        weights = weights.astype(np.float32)
        usual = (weights @ self.means / weights.sum(axis=1))[:, None]

        def part(start: int) -> Array:
            excess = self.values[:, start : start + PAIRS].astype(np.float32) - self.means[:, None]
            excess[unknown := np.isnan(excess)] = 0
            with np.errstate(invalid="ignore"):
                return np.asarray(weights @ excess / (weights @ (~unknown).astype("f4")) + usual)

        return np.hstack(list(parallel(part, range(0, self.values.shape[1], PAIRS)))).clip(0)

    @cached_property
    def overall(self) -> Array:
        return square(self.combined(np.ones((1, len(self.names))))[0])


def among(matrix: Array, chosen: Array) -> Array:
    """These rows and columns."""
    is_all = np.array_equal(chosen, np.arange(len(matrix)))
    return matrix if is_all else matrix.take(chosen, axis=0).take(chosen, axis=1)


def square(pairs: Array) -> Array:
    return np.asarray(squareform(pairs.astype(np.float32), checks=False))


def by_speaker(distances: Array, owners: Array, count: int, *, nearest: bool) -> Array:
    """From those between tokens, which are in the order of their owners.

    Repeats are averaged. With `nearest` each meets the other speaker's nearest, as variants should.
    """
    present, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
    if len(present) < len(owners):
        to_each = np.add.reduceat(distances, starts, axis=1) / sizes
        to_each = np.minimum.reduceat(distances, starts, axis=1) if nearest else to_each
        distances = np.add.reduceat(to_each, starts) / sizes[:, None]
        distances = (distances + distances.T) / 2
    padded, places = np.pad(distances, (0, 1), constant_values=np.nan), np.full(count, -1)
    places[present] = np.arange(len(present))
    return among(padded, places)
