"""Which clips belong together, and so stand on one side of every split."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from isogloss.base.arrays import Array
from isogloss.corpus.corpus import COORDINATES, is_known, target_columns

FEWEST_SITES = 5
MOST_CONFINED = 0.05  # the share of speakers whose label may be lost by holding out its only site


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
    groups = table.assign(site=linked(table["speaker"], table["site"]))
    if groups["site"].nunique() < FEWEST_SITES:
        return f"there are fewer than {FEWEST_SITES} sites that share no speaker"
    for target in (target for target in targets if target != COORDINATES):
        sizes = groups[is_known(table, target)].groupby(target)[["site", "speaker"]].nunique()
        confined = sizes[(sizes["site"] == 1) & (sizes["speaker"] > 1)]
        if confined["speaker"].sum() > MOST_CONFINED * sizes["speaker"].sum():
            return f"{target} '{confined['speaker'].idxmax()}' has only one site"
    return ""


def draw_groups(groups: Array, strata: Array, share: float, rng: np.random.Generator) -> Array:
    """A share of each stratum's groups, rounded up, but never its only one."""
    members = shuffled_groups(groups, strata, rng)
    counts = (min(math.ceil(share * len(own) - 1e-9), len(own) - 1) for own in members)
    return np.concatenate([own[:count] for own, count in zip(members, counts, strict=True)])
