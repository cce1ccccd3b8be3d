"""Fits targets on a corpus's examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.sphere import to_vectors
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES, POSITION, is_known
from isogloss.models.calibration import HeldOut
from isogloss.models.examples import fitting_rows, pool_examples
from isogloss.models.fit_labels import LabelCalibration
from isogloss.models.fit_places import PlaceCalibration
from isogloss.models.inventory import fit_pooling
from isogloss.models.material import Material
from isogloss.models.places import Site
from isogloss.models.reader import Head, Reader
from isogloss.models.recipe import Recipe, RidgeSetting
from isogloss.models.ridge import INTERCEPT, Ridge

MOST_SITES = 600  # beyond this, neighbouring sites share a place on the map


@dataclass(frozen=True)
class Fit:
    head: Head
    dual: Array
    setting: RidgeSetting
    held_out: dict[str, float]


class Trainer:
    """Does the work that needs no labels once, so that fits on any of its rows are cheap."""

    def __init__(
        self, material: Material, rows: Array, targets: Sequence[str], recipe: Recipe
    ) -> None:
        self._recipe, table = recipe, material.table
        rows = rows & material.usable & np.any([is_known(table, name) for name in targets], axis=0)
        if not rows.any():
            raise InputError("No labelled clip holds speech. Run `isogloss check` to see why.")
        self.rows = rows = fitting_rows(table, rows, targets, most_speakers(recipe))
        heard = [material.entries[row] for row in np.flatnonzero(rows)]
        heard += [entry for row, entry in material.copies if rows[row]]
        self.pooling = fit_pooling(material.cache, heard, recipe)
        self.examples = pool_examples(material, rows, targets, self.pooling, recipe.most_examples)
        self._table = table.iloc[self.examples.rows]
        self._known = {name: is_known(self._table, name) for name in targets}

        features = self.examples.features
        self.mean = features.mean(axis=0, dtype=float).astype(np.float32)
        features -= self.mean
        grams = np.empty((2, len(features), len(features)), np.float32)
        for half, gram in zip(np.split(features, [self.pooling.split], axis=1), grams, strict=True):
            np.matmul(half, half.T, out=gram)
        self._sizes = [max(float(gram.diagonal().mean()), 1e-9) for gram in grams]
        self._ridges = {
            setting: Ridge(
                np.tensordot(np.array(self._blend(setting), np.float32), grams, 1),
                setting.penalty,
            )
            for setting in recipe.ridge
        }

    def _blend(self, setting: RidgeSetting) -> tuple[float, float]:
        return setting.statistics / self._sizes[0], (1 - setting.statistics) / self._sizes[1]

    def fit(self, target: str, rows: Array, groups: Array) -> Fit:
        """Learn from these rows alone. Holding out each of their groups chooses the setting."""
        examples = self.examples
        used = rows[examples.rows] & self._known[target]
        classes, groups = np.full(len(used), -1), groups[examples.rows]
        if target == COORDINATES:
            classes[used], sites = _sites(self._table[used], examples.whole[used])
        else:
            classes[used], names = pd.factorize(self._table[target].to_numpy()[used], sort=True)
        if classes.max() < (target == COORDINATES):
            raise InputError(f"Too few training speakers have speech and `{target}`. Add more.")

        def calibrate(
            setting: RidgeSetting,
        ) -> tuple[LabelCalibration | PlaceCalibration, Array, RidgeSetting]:
            solution = self._ridges[setting].solve(classes, groups)
            facts = (column[used] for column in (classes, groups, examples.seconds, examples.whole))
            held_out = HeldOut(solution.held_out, solution.held_out_shares, *facts)
            if target == COORDINATES:
                return (
                    PlaceCalibration(held_out, sites, self._recipe.places),
                    solution.dual,
                    setting,
                )
            return LabelCalibration(held_out, names), solution.dual, setting

        calibration, dual, setting = min(
            parallel(calibrate, self._ridges), key=lambda tried: tried[0].loss
        )
        head, scaling, score = calibration.finish()
        return Fit(head, dual @ scaling.astype(np.float32), setting, score)

    def readers(self, fits: Sequence[Fit]) -> list[Reader]:
        """Turn fits into weights on the features, in one pass over the examples."""
        duals = np.concatenate([fit.dual for fit in fits], axis=1).T
        widths = [fit.dual.shape[1] for fit in fits]
        blends = np.repeat([self._blend(fit.setting) for fit in fits], widths, axis=0).astype(
            np.float32
        )
        weights = duals @ self.examples.features
        weights[:, : self.pooling.split] *= blends[:, :1]
        weights[:, self.pooling.split :] *= blends[:, 1:]
        offsets = INTERCEPT * duals.sum(axis=1) - weights @ self.mean
        parts = (np.split(array, np.cumsum(widths)[:-1]) for array in (weights, offsets))
        return [Reader(fit.head, *arrays) for fit, *arrays in zip(fits, *parts, strict=True)]


def most_speakers(recipe: Recipe) -> int:
    return recipe.most_examples - recipe.most_examples // 4  # the rest is kept for copies


def sampling_findings(table: pd.DataFrame, recipe: Recipe) -> list[Finding]:
    if table["speaker"].nunique() <= most_speakers(recipe):
        return []
    message = (
        f"A model learns from {most_speakers(recipe):,} of the speakers, spread evenly over the "
        "labels. To use more, raise `most_examples` in the recipe."
    )
    return [Finding("sampled-speakers", message)]


def _sites(table: pd.DataFrame, whole: Array) -> tuple[Array, list[Site]]:
    """Each example's place, and the places with their shares of the speakers."""
    codes, names = pd.factorize(table["site"].to_numpy(), sort=True)
    positions = table[POSITION].to_numpy()[np.unique(codes, return_index=True)[1]]
    if len(names) > MOST_SITES:
        gaps = KMeans(MOST_SITES, n_init=1, random_state=0).fit_transform(to_vectors(positions))
        kept, codes = np.unique(
            gaps.argmin(axis=0)[gaps.argmin(axis=1)][codes], return_inverse=True
        )
        names, positions = names[kept], positions[kept]
    shares = np.bincount(codes, whole) / whole.sum()
    return codes, [
        Site(name, at[0], at[1], share)
        for name, at, share in zip(names, positions.tolist(), shares.tolist(), strict=True)
    ]
