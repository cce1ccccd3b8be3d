"""Turns a target into numbered classes, and held-out scores into the head that reads them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array, spread_over
from isogloss.base.clusters import k_means
from isogloss.base.errors import InputError
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.corpus.corpus import COORDINATES, POSITION, is_known
from isogloss.heads.calibration import HeldOut, LabelCalibration
from isogloss.heads.place_calibration import KIN_REACH, PlaceCalibration
from isogloss.heads.places import Site
from isogloss.heads.ridge import Solution
from isogloss.recipe.settings import PlaceMethod

MOST_SITES = 700  # beyond this, neighbouring sites share a place on the map
LANDMARKS = 50

type Calibration = LabelCalibration | PlaceCalibration


@dataclass(frozen=True)
class Classes:
    """A label's values, or the sites."""

    numbers: Array  # each row's; -1 where it is unused or unknown
    names: list[str]
    sites: list[Site]  # none for a label
    dialects: Array  # (sites, dialects): each site's shares of those that its rows name

    @classmethod
    def of(cls, table: pd.DataFrame, target: str, used: Array, speakers: Array) -> Classes:
        """`speakers` marks one row for each."""
        used, numbers, sites = used & is_known(table, target), np.full(len(table), -1), list[Site]()
        if not used.any():
            names = []
        elif target == COORDINATES:
            numbers[used], sites = _sites(table[used], speakers[used])
            names = [site.site for site in sites]
        else:
            numbers[used], names = pd.factorize(table[target].to_numpy()[used], sort=True)
        if len(names) <= (target == COORDINATES):
            raise InputError(f"Too few training speakers have speech and `{target}`. Add more.")
        named = used & is_known(table, "dialect") if sites and "dialect" in table else used & False
        codes, dialects = pd.factorize(table.get("dialect", table.index).to_numpy()[named])
        counts = np.full((len(sites), len(dialects)), 1e-6)  # a site with none may have any
        np.add.at(counts, (numbers[named], codes), 1)
        return cls(numbers, list(names), sites, counts / counts.sum(axis=1, keepdims=True))

    def compared(self, solution: Solution) -> tuple[Array, Array]:
        """What a held-out solution says, and what it should, so that the gap is the error.

        A held-out site can never be named, so sites are judged by closeness to each.
        """
        truth = np.eye(len(self.names), dtype=np.float32)[self.numbers[self.numbers >= 0]]
        said, wanted = solution.held_out, truth - solution.held_out_shares
        if not self.sites:
            return said.ravel(), wanted.ravel()
        vectors = to_vectors([(site.latitude, site.longitude) for site in self.sites])
        between = distances_km(vectors, vectors[spread_over(len(vectors), LANDMARKS)])
        closeness = np.exp(-between / (KIN_REACH * between.mean() + 1e-9)).astype(np.float32)
        return (said @ closeness).ravel(), (wanted @ closeness).ravel()

    def calibrate(self, held_out: HeldOut, shares: Array, places: PlaceMethod) -> Calibration:
        """`shares` are the classes' in what the scores were learned from."""
        if self.sites:
            return PlaceCalibration(held_out, self.sites, shares, places, self.dialects)
        return LabelCalibration(held_out, self.names, shares)


def _sites(table: pd.DataFrame, speakers: Array) -> tuple[Array, list[Site]]:
    """Each row's place, and the places with their shares of the speakers."""
    codes, names = pd.factorize(table["site"].to_numpy(), sort=True)
    positions = table[POSITION].to_numpy()[np.unique(codes, return_index=True)[1]]
    if len(names) > MOST_SITES:
        vectors = to_vectors(positions)
        gaps = k_means(vectors, MOST_SITES, n_init=1).transform(vectors)
        kept, codes = np.unique(
            gaps.argmin(axis=0)[gaps.argmin(axis=1)][codes], return_inverse=True
        )
        names, positions = names[kept], positions[kept]
    counts = np.bincount(codes, speakers).clip(1)
    shares = counts / counts.sum()
    return codes, [
        Site(name, at[0], at[1], share)
        for name, at, share in zip(names, positions.tolist(), shares.tolist(), strict=True)
    ]
