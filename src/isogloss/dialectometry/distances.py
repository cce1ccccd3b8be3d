"""How far speakers and sites are from one another."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.base.wording import listing
from isogloss.corpus.corpus import DIFFERENCES
from isogloss.corpus.items import WORD_S
from isogloss.dialectometry.edits import as_meant, edit_distances
from isogloss.dialectometry.items import ItemDistances, among, by_speaker
from isogloss.dialectometry.pooled import DIMENSIONS, as_vectors, speaker_vectors
from isogloss.dialectometry.scaling import scaled
from isogloss.dialectometry.tokens import tokens_of
from isogloss.dialectometry.warping import warped_distances
from isogloss.encoders.encoder import FRAME_S
from isogloss.features.feature_set import FeatureSet
from isogloss.recipe.settings import Recipe

FEWEST_SPEAKERS = 3
SMOOTHING, NEIGHBOURS, FEWEST_SMOOTHED = 0.4, 5, 30
POOLED, WARPED, READY = "pooled", "warped", "ready"  # or else a kind of edit distance


@dataclass(frozen=True, eq=False)
class Distances:
    table: pd.DataFrame  # the rows that were compared
    method: str
    speakers: pd.DataFrame  # a vector of length 1 for each speaker
    items: ItemDistances | None = None
    # A row for each time that an item was said: `speaker`, `item`, and its `text` or its `token`.
    said: pd.DataFrame = field(default_factory=pd.DataFrame)
    smoothing: float = 0.0

    @cached_property
    def between_speakers(self) -> Array:
        """Without smoothing. NaN where two share no item."""
        if self.items:
            return self.items.overall
        return _cosine_distances(self.speakers.to_numpy())

    @cached_property
    def homes(self) -> pd.DataFrame:
        """(sites, speakers): each site's weights on its speakers. Without sites, each is one."""
        table = self.table.assign(
            site=self.table["site"] if self.has_sites else self.table["speaker"]
        )
        counts = pd.crosstab(
            *table[table["site"] != ""][["site", "speaker"]].drop_duplicates().values.T
        )
        counts = counts.reindex(columns=self.speakers.index, fill_value=0).rename_axis(index=None)
        return counts.div(counts.sum(axis=1), axis=0).astype(np.float32)

    @cached_property
    def has_sites(self) -> bool:
        return len(set(self.table.get("site", ())) - {""}) > 1

    @cached_property
    def sites(self) -> pd.DataFrame | None:
        """Square: the mean distance between two sites' speakers."""
        return self.between_homes if self.has_sites else None

    @cached_property
    def between_homes(self) -> pd.DataFrame:
        if self.items:
            between = self.by_site(self.between_speakers)
        else:  # which spares a matrix of all the speakers
            between = _cosine_distances(self.homes.to_numpy() @ self.speakers.to_numpy())
        return pd.DataFrame(between, self.homes.index, self.homes.index, float).round(6)

    @cached_property
    def _weights(self) -> Array:
        return np.asarray(self.homes.to_numpy())

    @cached_property
    def _lone_speakers(self) -> Array | None:
        """Each site's, if none has several."""
        return self._weights.argmax(axis=1) if self._weights.max(axis=1).min() == 1 else None

    def by_site(self, between_speakers: Array, *, smooth: bool = True) -> Array:
        homes, between = self._weights, _smoothed(between_speakers, self.smoothing * smooth)
        if (alone := self._lone_speakers) is not None:
            return among(between, alone)
        with np.errstate(invalid="ignore"):
            means = (
                homes @ np.nan_to_num(between) @ homes.T / (homes @ ~np.isnan(between) @ homes.T)
            )
        return np.asarray((means + means.T) / 2 * (1 - np.eye(len(means))))


def of_speech(features: FeatureSet, recipe: Recipe) -> Distances:
    """Whatever was said."""
    _require_speakers(table := features.table[features.usable])
    return Distances(table, POOLED, speaker_vectors(features, recipe))


def of_recorded_items(
    features: FeatureSet, said: pd.DataFrame, recipe: Recipe, smoothing: float
) -> Distances:
    """`said` is as `tokens_of` takes it, with each token's `item`."""
    said = _shared(said[features.usable[said["row"]]])
    vectors = speaker_vectors(features, recipe)
    vectors = vectors[vectors.index.isin(said["speaker"])]
    said, speakers = _in_order(said, vectors.index), vectors.index
    said = said.assign(token=tokens_of(features, said))
    pooled = _cosine_distances(vectors.to_numpy())

    def compare(own: pd.DataFrame) -> Array:
        frames = [token.frames for token in own["token"]]
        warped = by_speaker(
            warped_distances(frames), own["owner"].to_numpy(), len(speakers), nearest=False
        )
        if np.median(list(map(len, frames))) * FRAME_S <= WORD_S:
            return warped
        # In a passage, each sound comes often enough for pooling to add something.
        known = ~np.isnan(warped) & ~np.eye(len(speakers), dtype=bool)
        standard = (pooled - pooled[known].mean()) / (pooled[known].std() + 1e-9)
        return np.asarray((warped + warped[known].mean() + warped[known].std() * standard) / 2)

    names, groups = zip(*said.groupby("item", sort=False), strict=True)
    found = track(parallel(compare, groups), "Warping", len(names), "item")
    table = features.table[features.usable & features.table["speaker"].isin(speakers)]
    smoothing *= len(speakers) >= FEWEST_SMOOTHED
    return Distances(
        table, WARPED, vectors, ItemDistances.of(names, speakers, found), said, smoothing
    )


def of_transcriptions(table: pd.DataFrame, edit: str) -> Distances:
    said = _shared(table[table["text"] != ""][["speaker", "item", "text"]])
    said = said.assign(text=as_meant(said["text"]))
    speakers = pd.Index(said["speaker"].unique(), name="speaker")
    said = _in_order(said, speakers)

    def compare(own: pd.DataFrame) -> Array:
        codes, forms = pd.factorize(own["text"].to_numpy())
        distances = among(edit_distances(forms.tolist(), edit), codes)
        return by_speaker(distances, own["owner"].to_numpy(), len(speakers), nearest=True)

    names, groups = zip(*said.groupby("item", sort=False), strict=True)
    found = track(parallel(compare, groups), "Comparing", len(names), "item")
    return _with_vectors(table, edit, ItemDistances.of(names, speakers, found), said)


def of_ready_table(table: pd.DataFrame) -> Distances:
    """Either half of it is enough."""
    _require_speakers(table)
    cells = table[DIFFERENCES].str.replace(",", ".").str.split()
    rows = np.array(cells.tolist(), float)
    given, names = rows[:, 1:][:, rows[:, 0].astype(int)], table["speaker"].tolist()
    given = np.where(np.isnan(given), given.T, given)
    faults = (
        (given < 0)
        | ~np.isclose(given, given.T, 1e-3, equal_nan=True)
        | np.diag(given.diagonal() > 0)
    )
    if faults.any():
        a, b = np.argwhere(faults)[0]
        raise InputError(
            f"The difference between {names[a]} and {names[b]} is {given[a, b]:g} one way and "
            f"{given[b, a]:g} the other. A difference must be the same both ways, never negative, "
            "and 0 from a site to itself."
        )
    np.fill_diagonal(given, 0)
    items = ItemDistances(
        [""], pd.Index(names, name="speaker"), squareform(given, checks=False)[None]
    )
    return _with_vectors(table, READY, items, pd.DataFrame())


def _with_vectors(
    table: pd.DataFrame, method: str, items: ItemDistances, said: pd.DataFrame
) -> Distances:
    vectors = as_vectors(scaled(items.overall, DIMENSIONS), list(items.speakers))
    return Distances(table[table["speaker"].isin(items.speakers)], method, vectors, items, said)


def _shared(said: pd.DataFrame) -> pd.DataFrame:
    said = said[said["item"] != ""]
    shared = said[said.groupby("item")["speaker"].transform("nunique") > 1]
    if len(said) and not len(shared):
        raise InputError(
            f"No two speakers share an item: {listing(said['item'].unique(), 5)}. Give a word the "
            "same `item` for every speaker."
        )
    _require_speakers(shared)
    return shared


def _in_order(said: pd.DataFrame, speakers: pd.Index) -> pd.DataFrame:
    said = said.assign(owner=speakers.get_indexer(said["speaker"]))
    return said.sort_values("owner", kind="stable", ignore_index=True)


def _require_speakers(table: pd.DataFrame) -> None:
    if table["speaker"].nunique() < FEWEST_SPEAKERS:
        raise InputError("Distances need three speakers with speech. Add more speakers.")


def _cosine_distances(vectors: Array) -> Array:
    return np.asarray((1 - vectors @ vectors.T).clip(0) * (1 - np.eye(len(vectors))))


def _smoothed(distances: Array, share: float) -> Array:
    """Each speaker is partly replaced by the nearest in sound, which averages out recordings."""
    if not share:
        return distances
    count, unknown = len(distances), np.isnan(distances)
    filled = np.where(unknown, np.nanmean(distances), distances) + np.diag(np.full(count, np.inf))
    nearest = np.argpartition(filled, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    np.fill_diagonal(filled, filled.min(axis=1))
    for _ in ("rows", "columns"):
        filled = ((1 - share) * filled + share * filled[nearest].mean(axis=1)).T
    return np.asarray(np.where(unknown, np.nan, (filled + filled.T) / 2 * (1 - np.eye(count))))
