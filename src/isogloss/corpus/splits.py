"""Which clips belong together, and which are held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.corpus.corpus import COORDINATES, TOGETHER, is_known, target_columns

FEWEST_SITES, MANY_SITES = 5, 20
MONTE_CARLO_SHARE = 0.1
MOST_CONFINED = 0.05  # the share of speakers whose label may be lost by holding out its only site


@dataclass(frozen=True, eq=False)
class Split:
    """Which rows train one model, and which test it.

    A run is a full round of splits, and gets a score of its own.
    """

    train: Array
    test: Array
    run: int = 0
    fold: int = 0


def voices(table: pd.DataFrame, targets: Sequence[str]) -> Array:
    """A number for each speaker; one who has two labels gets two."""
    columns = ["speaker", *(column for target in targets for column in target_columns(target))]
    return np.array(table.groupby(columns, sort=False, dropna=False).ngroup())


def linked(*columns: Array | pd.Series) -> Array:
    """A number for each set of rows that a shared value in any column joins. "" joins nothing."""
    count = len(columns[0])
    ends = []
    for column in columns:
        values = np.asarray(column, object)
        _, first, inverse = np.unique(
            pd.factorize(values)[0], return_index=True, return_inverse=True
        )
        ends.append(np.where(values == "", np.arange(count), first[inverse]))
    starts = np.tile(np.arange(count), len(columns))
    links = coo_array((np.ones(len(starts)), (starts, np.concatenate(ends))), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def people(table: pd.DataFrame) -> Array:
    """A number for each speaker, shared by those who may be one person."""
    return linked(*(table[column] for column in ("speaker", TOGETHER) if column in table))


def shuffled_groups(groups: Array, strata: Array, rng: np.random.Generator) -> list[Array]:
    """For each stratum, its groups in random order. A mixed group counts under its commonest."""
    pairs = pd.DataFrame({"group": groups, "stratum": strata}).value_counts().reset_index()
    main = pairs.drop_duplicates("group").sort_values("group").groupby("stratum")["group"]
    members = [rng.permutation(part.to_numpy()) for _, part in main]
    return [members[at] for at in rng.permutation(len(members))]


def why_not_sites(table: pd.DataFrame, targets: Sequence[str]) -> str:
    """Why whole sites cannot be held out, or "" if they can."""
    if "site" not in table or not is_known(table, "site").any():
        return "the corpus has no sites"
    if "site" in targets:
        return "the site is a target"
    if table["speaker"][is_known(table, "site")].nunique() < table["speaker"].nunique() / 2:
        return "most speakers have no site"
    groups = table.assign(site=linked(people(table), table["site"]))
    if groups["site"].nunique() < FEWEST_SITES:
        return f"there are fewer than {FEWEST_SITES} sites that share no speaker"
    for target in (target for target in targets if target != COORDINATES):
        sizes = groups[is_known(table, target)].groupby(target)[["site", "speaker"]].nunique()
        confined = sizes[(sizes["site"] == 1) & (sizes["speaker"] > 1)]
        if confined["speaker"].sum() > MOST_CONFINED * sizes["speaker"].sum():
            return f"{target} '{confined['speaker'].idxmax()}' has only one site"
    return ""


def held_out_unit(table: pd.DataFrame, targets: Sequence[str], split: Split | None = None) -> str:
    """`site` if sites can be held out and the split tests mostly new ones; else `speaker`."""
    if why_not_sites(table[split.train] if split else table, targets):
        return "speaker"
    seen = split and table["site"][split.test].isin(set(table["site"][split.train]) - {""}).mean()
    return "speaker" if seen and seen > 0.5 else "site"


def calibration_units(table: pd.DataFrame, targets: Sequence[str], split: Split) -> dict[str, str]:
    """What each target holds out within training, so as to be ready for the speakers to come."""
    # Without a test, they come from new sites if there are many, and else as `evaluate` assumes.
    alone = split.test.any() or ("site" in table and table["site"].nunique() >= MANY_SITES)
    return {name: held_out_unit(table, [name] if alone else targets, split) for name in targets}


def draw_groups(groups: Array, strata: Array, share: float, rng: np.random.Generator) -> Array:
    """A share of each stratum's groups, rounded up, but never its only one."""
    members = shuffled_groups(groups, strata, rng)
    counts = (min(math.ceil(share * len(own) - 1e-9), len(own) - 1) for own in members)
    return np.concatenate([own[:count] for own, count in zip(members, counts, strict=True)])


def strata_of(table: pd.DataFrame, targets: Sequence[str]) -> Array:
    """The classes to keep in proportion: those of the first label, or else the sites."""
    labels = [target for target in targets if target != COORDINATES]
    return np.asarray(pd.factorize(table[labels[0] if labels else "site"], sort=True)[0])


def k_fold(groups: Array, strata: Array, folds: int, seed: int, run: int = 0) -> list[Split]:
    """Deal whole groups to the folds like cards, one stratum after another."""
    deck = np.concatenate(shuffled_groups(groups, strata, np.random.default_rng(seed)))
    if len(deck) < 2:
        raise InputError("All clips hang together, so none can be held out. Add more speakers.")
    tests = [np.isin(groups, deck[fold::folds]) for fold in range(min(folds, len(deck)))]
    return [Split(~test, test, run, fold) for fold, test in enumerate(tests)]


def monte_carlo(groups: Array, strata: Array, runs: int, seed: int) -> list[Split]:
    """Each run tests a tenth of each stratum's groups, rounded up, but never its only one."""
    rng = np.random.default_rng(seed)
    members = [part for part in shuffled_groups(groups, strata, rng) if len(part) > 1]
    if not members:
        raise InputError("No label has two speakers, so none can be held out. Add more speakers.")
    splits = []
    for run in range(runs):
        drawn = [
            rng.choice(m, math.ceil(len(m) * MONTE_CARLO_SHARE - 1e-9), replace=False)
            for m in members
        ]
        test = np.isin(groups, np.concatenate(drawn))
        splits.append(Split(~test, test, run))
    return splits
