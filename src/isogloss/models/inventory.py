"""Learns a pooling, with its inventory of sound units, from a sample of the training frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from isogloss.base.arrays import Array, spread_over
from isogloss.encoders.cache import Entry, FrameCache
from isogloss.encoders.encoder import FRAME_S, Frames
from isogloss.models.pooling import Pooling, centred
from isogloss.models.recipe import Recipe

SAMPLE_WINDOWS = 1500
SAMPLE_FRAMES = 40_000
FRAMES_PER_UNIT = 30  # at least; a tiny corpus gets fewer units
SOFTNESS = 0.08  # the temperature, as a share of a frame's squared distance to its unit


def fit_pooling(cache: FrameCache, entries: Sequence[Entry], recipe: Recipe) -> Pooling:
    rng = np.random.default_rng(recipe.seed)
    windows = _sample(cache, entries, rng)
    origin = np.mean([frames.means for frames in windows], axis=0)
    statistics = np.array([np.append(f.means - origin, np.sqrt(f.variances)) for f in windows])
    sample = np.concatenate([centred(frames, origin) for frames in windows])

    projection = _half_whitening(sample, recipe.components)
    sounds = sample @ projection
    units = min(recipe.units, max(len(sounds) // FRAMES_PER_UNIT, 1))
    clusters = KMeans(units, init="random", n_init=1, max_iter=10, random_state=recipe.seed)
    centres = clusters.fit(sounds).cluster_centers_
    temperature = np.array([SOFTNESS * clusters.inertia_ / len(sounds) + 1e-6], np.float32)
    spread = statistics.std(axis=0) + np.float32(1e-4)
    pooling = Pooling(
        origin, statistics.mean(axis=0), spread, projection, centres, temperature, centres
    )
    shares = pooling.shares(sounds)
    return replace(pooling, expected=shares.T @ sounds / shares.sum(axis=0)[:, None])


def _sample(cache: FrameCache, entries: Sequence[Entry], rng: np.random.Generator) -> list[Frames]:
    """Windows from all over the corpus, each thinned to a few of its frames."""
    chosen = [entries[at] for at in spread_over(len(entries), SAMPLE_WINDOWS)]
    window_share = min(SAMPLE_WINDOWS / sum(entry.windows for entry in chosen), 1)
    frames = window_share * sum(entry.inspection.speech_s for entry in chosen) / FRAME_S
    return [
        window._replace(steps=window.steps[rng.random(len(window.steps)) < SAMPLE_FRAMES / frames])
        for entry in chosen
        for window in cache.frames(entry)
        if rng.random() < window_share
    ]


def _half_whitening(sample: Array, components: int) -> Array:
    """Standardise, keep the principal components, and even out their spread by half."""
    spread = sample.std(axis=0) + np.float32(1e-4)
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample) / np.outer(spread, spread))
    variances, axes = variances[::-1][:components], axes[:, ::-1][:, :components]
    return np.asarray(axes / np.maximum(variances, 1e-3) ** 0.25 / spread[:, None], np.float32)
