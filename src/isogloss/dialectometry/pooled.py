"""A vector for each speaker, from all their speech, whatever they said."""

from copy import replace

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from isogloss.base.arrays import Array, spread_over, unit_length
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.embedding.embedder import Embedder
from isogloss.embedding.sounds import SoundPooling
from isogloss.features.feature_set import FeatureSet
from isogloss.recipe.settings import Recipe

DIMENSIONS = 64
SAMPLE = 1500  # speakers that set the axes


def speaker_vectors(features: FeatureSet, recipe: Recipe) -> pd.DataFrame:
    """Of length 1. They compare sound by sound, since the statistics follow the voice."""
    rows = np.flatnonzero(features.usable)
    speakers = features.table.iloc[rows].groupby("speaker", sort=False).indices
    entries = [features.entries[row] for row in rows]
    (units,) = SoundPooling.fit(features, entries, replace(recipe, stack=False, join=()))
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
    vectors = np.array(list(track(placed, "Comparing", len(members), "speaker")), float)
    return as_vectors(vectors, list(speakers))


def as_vectors(vectors: Array, speakers: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(unit_length(vectors), index=pd.Index(speakers, name="speaker"))
    return table.rename(columns=lambda axis: f"v{axis + 1}")
