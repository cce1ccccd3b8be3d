"""Tests many candidates at once, by dealing the labels out afresh among speakers or sites."""

import numpy as np

from isogloss.base.arrays import Array

DEALS = 999
ALPHA = 0.02  # for markers and for telling sounds, so under 5% for both
FEWEST_GROUPS = 3  # that show a candidate


def passing(values: Array, traits: Array, tested: Array) -> Array:
    """Which columns of `values` rise with a trait, more than the best of all does by chance.

    Both have a row for each group. `tested` has the column of `traits` that each is tested against.
    """
    passed = np.zeros(values.shape[1], bool)
    shown = np.flatnonzero(np.count_nonzero(values, axis=0) >= FEWEST_GROUPS)
    values, traits, tested = _standard(values[:, shown]), _standard(traits), tested[shown]
    rng, count = np.random.default_rng(0), len(traits)
    deals = np.vstack(
        [np.arange(count), rng.permuted(np.tile(np.arange(count), (DEALS, 1)), axis=1)]
    )
    found, best = np.zeros(len(shown)), np.zeros(DEALS)
    for trait in np.unique(tested):
        for part in np.array_split(own := np.flatnonzero(tested == trait), len(own) // 5000 + 1):
            correlations = traits[deals, trait] @ values[:, part]
            found[part], best = correlations[0], np.maximum(best, correlations[1:].max(axis=1))
    as_good = DEALS - np.searchsorted(np.sort(best), found - 1e-5)
    passed[shown] = (as_good + 1) / (DEALS + 1) <= ALPHA
    return passed


def _standard(columns: Array) -> Array:
    centred = (columns - columns.mean(axis=0)).astype(np.float32)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + 1e-12))
