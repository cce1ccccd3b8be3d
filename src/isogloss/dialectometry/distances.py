"""How far speakers and sites are from one another in sound."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from isogloss.base.arrays import Array, spread_over, unit_length
from isogloss.base.errors import InputError
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.tables import write_csv
from isogloss.embedding.embedder import Embedder
from isogloss.embedding.sounds import SoundPooling
from isogloss.features.feature_set import FeatureSet
from isogloss.recipe.settings import Recipe

DIMENSIONS = 64
SAMPLE = 1500  # speakers that set the axes


@dataclass(frozen=True, eq=False)
class Distances:
    table: pd.DataFrame  # the clips that were heard
    speakers: pd.DataFrame  # a vector of length 1 for each speaker
    sites: pd.DataFrame | None  # square: the mean cosine distance between two sites' speakers

    def write(self, folder: Path) -> None:
        write_csv(self.speakers.reset_index(), folder / "speaker-vectors.tsv", "\t")
        if self.sites is not None:
            write_csv(self.sites.reset_index(names=""), folder / "site-distances.tsv", "\t")


def measure_distances(features: FeatureSet, recipe: Recipe) -> Distances:
    """Compares sound by sound. The statistics are left out, since they follow the voice."""
    rows = np.flatnonzero(features.usable)
    table = features.table.iloc[rows]
    speakers = table.groupby("speaker", sort=False).indices
    if len(speakers) < 3:
        raise InputError("Distances need three speakers with speech. Add more speakers.")
    units, *_ = SoundPooling.fit(features, [features.entries[row] for row in rows], recipe)
    embedder = Embedder(features.extractor, (units,))

    def sounds(own: Array) -> Array:
        return embedder.vector(embedder.pool(features.windows_of(rows[own])))[units.split :]

    members = list(speakers.values())
    chosen = spread_over(len(members), SAMPLE).tolist()
    sample = np.array(list(parallel(sounds, (members[at] for at in chosen))))
    mean, done = sample.mean(axis=0), dict(zip(chosen, sample, strict=True))
    axes = randomized_svd(
        sample - mean, min(DIMENSIONS, len(sample) - 1), n_iter=3, random_state=recipe.seed
    )[2]
    placed = parallel(
        lambda at: axes @ ((done[at] if at in done else sounds(members[at])) - mean),
        range(len(members)),
    )
    vectors = pd.DataFrame(
        unit_length(np.array(list(track(placed, "Comparing", len(members), "speaker")), float)),
        index=pd.Index(speakers, name="speaker"),
    ).rename(columns=lambda axis: f"v{axis + 1}")
    return Distances(table, vectors, _site_distances(table, vectors) if "site" in table else None)


def _site_distances(table: pd.DataFrame, vectors: pd.DataFrame) -> pd.DataFrame | None:
    homes = table[table["site"] != ""].drop_duplicates(["speaker", "site"])
    means = vectors.loc[homes["speaker"]].groupby(homes["site"].to_numpy()).mean()
    distances = (1 - means @ means.T) * (1 - np.eye(len(means)))
    return distances.clip(lower=0) if len(means) > 1 else None
