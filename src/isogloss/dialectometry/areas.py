"""Dialect areas: clusters of sites, how firm they are, and the items that make them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.permutation import passing
from isogloss.base.threads import parallel
from isogloss.dialectometry.distances import Distances
from isogloss.dialectometry.items import among, square
from isogloss.dialectometry.scaling import clearest_count, cut, filled, scaled, ward

FEWEST_AREAS, MOST_AREAS = 3, 8  # of a default
MOST_CLUSTERS = 28  # that colours and symbols keep apart
DRAWS, MOST_DRAWN = 100, 5e7  # distances that are held at once
FEWEST_RESAMPLED = 3  # items
NOISE = 0.2  # of the distances' deviation, as in Gabmap's noisy clustering
FOLDS, AXES = 5, 3
MARKER_COLUMNS = ["area", "item", "representativeness", "distinctiveness", "score", "passed"]


@dataclass(frozen=True, eq=False)
class Areas:
    tree: Array
    clusters: Array  # each site's, from 0
    drawn: Array  # (draws, sites): the clusters of resampled items, or else of noisy distances
    resamples: bool

    @classmethod
    def of(cls, distances: Distances, between: Array, count: int | None) -> Areas:
        tree = ward(between)
        most = min(len(between) - 1, MOST_CLUSTERS, int((tree[:, 2] > 1e-6).sum()) + 1)
        if count and not 2 <= count <= most:
            raise InputError(
                f"These {len(between)} sites cannot make {count} areas. Give --clusters from 2 to "
                f"{most}."
            )
        count = count or clearest_count(
            tree, FEWEST_AREAS, min(MOST_AREAS, len(between) // 2 + 1, most)
        )
        resamples = bool(distances.items and len(distances.items.names) >= FEWEST_RESAMPLED)
        variations = _resampled(distances) if resamples else _noisy(filled(between))
        drawn = np.array(list(parallel(lambda varied: cut(ward(varied), count), variations)))
        return cls(tree, cut(tree, count), drawn, resamples)

    @property
    def count(self) -> int:
        return int(self.clusters.max()) + 1

    def stability(self, pairs: Array) -> Array:
        """How often a border runs between each pair of sites."""
        return np.asarray((self.drawn[:, pairs[:, 0]] != self.drawn[:, pairs[:, 1]]).mean(axis=0))


def _resampled(distances: Distances) -> Iterator[Array]:
    assert distances.items
    count = len(distances.items.names)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    for some in np.array_split(
        weights, int(DRAWS * distances.items.values.shape[1] // MOST_DRAWN) + 1
    ):
        yield from (distances.by_site(square(pairs)) for pairs in distances.items.combined(some))


def _noisy(between: Array) -> Iterator[Array]:
    rng, reach = np.random.default_rng(0), NOISE * between[np.triu_indices(len(between), 1)].std()
    return (between + rng.uniform(0, reach, between.shape) for _ in range(DRAWS))


def item_by_site(distances: Distances, item: int) -> tuple[Array, Array]:
    """The sites that have it, and their distances."""
    assert distances.items
    between = distances.by_site(distances.items.matrix(item), smooth=False)
    have = np.flatnonzero((~np.isnan(between)).sum(axis=1) > 1)
    return have, filled(among(between, have))


def markers(distances: Distances, areas: Areas) -> pd.DataFrame:
    """How well each item represents and distinguishes each area (Prokić et al., 2012).

    An item helped to make the areas. So its test is against those that the other items make.
    """
    if not distances.items or (count := len(distances.items.names)) < 2:
        return pd.DataFrame(columns=MARKER_COLUMNS)
    members = np.eye(areas.count, dtype=np.float32)[areas.clusters]

    def describe(item: int) -> tuple[Array, Array]:
        have, between = item_by_site(distances, item)
        axes, inside = np.zeros((len(members), AXES)), members[have]
        if len(have) < 3 or not between.any():
            return np.zeros((2, areas.count)), axes
        points = scaled(between, AXES)
        axes[have, : points.shape[1]] = points
        pairs, sizes = between[~np.eye(len(have), dtype=bool)], inside.sum(axis=0)
        sums = (
            (between - pairs.mean() * (1 - np.eye(len(have), dtype="f4")))
            @ inside
            / (pairs.std() + 1e-6)
        )
        within = (sums * inside).sum(axis=0) / (sizes * (sizes - 1)).clip(1)
        without = (sums * (1 - inside)).sum(axis=0) / (sizes * (len(have) - sizes)).clip(1)
        return np.array([-within, without]), axes

    measures, axes = map(np.array, zip(*parallel(describe, range(count)), strict=True))
    folds = np.arange(count) % FOLDS
    others = distances.items.combined(folds != np.unique(folds)[:, None])
    traits = np.hstack(
        [_like(cut(ward(distances.by_site(square(p))), areas.count), members) for p in others]
    )
    shape = count, areas.count, 2 * AXES
    values = np.broadcast_to(
        np.concatenate([axes, -axes], 2).transpose(1, 0, 2)[:, :, None], (len(members), *shape)
    )
    tested = np.broadcast_to(
        (folds[:, None] * areas.count + np.arange(areas.count))[..., None], shape
    )
    passed = (
        passing(values.reshape(len(members), -1), traits, tested.ravel()).reshape(shape).any(axis=2)
    )
    table = pd.DataFrame(
        {
            "area": np.tile(np.arange(areas.count) + 1, count),
            "item": np.repeat(distances.items.names, areas.count),
            "representativeness": measures[:, 0].ravel(),
            "distinctiveness": measures[:, 1].ravel(),
            "score": measures.sum(axis=1).ravel(),
            "passed": passed.ravel() & (measures.sum(axis=1).ravel() > 0),
        }
    )
    return table.sort_values(["area", "score"], ascending=[True, False], ignore_index=True).round(3)


def _like(clusters: Array, members: Array) -> Array:
    """(sites, areas): these clusters, each in the place of the area that it overlaps most."""
    own = np.eye(members.shape[1])[clusters]
    both = members.T @ own
    overlap = both / (members.sum(axis=0)[:, None] + own.sum(axis=0) - both)
    return np.asarray(own[:, linear_sum_assignment(overlap, maximize=True)[1]])
