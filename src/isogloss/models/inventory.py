"""Learns a pooling, with its sound units or its n-grams, from a sample of the training speech."""

from collections import defaultdict
from collections.abc import Sequence
from copy import replace

import numpy as np

from isogloss.base.arrays import Array, spread_over
from isogloss.base.clusters import k_means
from isogloss.encoders.cache import Entry
from isogloss.encoders.encoder import FRAME_S
from isogloss.encoders.heard import Frames
from isogloss.models.linear import LinearPooling
from isogloss.models.material import Material
from isogloss.models.ngrams import NgramPooling
from isogloss.models.recipe import Recipe
from isogloss.models.sounds import SoundPooling, centred

SAMPLE_WINDOWS = 1500
SAMPLE_FRAMES = 40_000
SAMPLE_TEXTS = 30_000
FRAMES_PER_UNIT = 30  # at least; a tiny corpus gets fewer units
SOFTNESS = 0.08  # the temperature, as a share of a frame's squared distance to its unit


def fit_pooling(material: Material, rows: Array, recipe: Recipe) -> LinearPooling:
    hearings, sounds, ngrams = material.hearings(rows), None, None
    if recipe.hears != "text":
        sounds = fit_sounds(material, [entry for _, entry in hearings], recipe)
    if recipe.hears != "audio":
        speakers, said = material.table["speaker"].tolist(), defaultdict[str, list[str]](list)
        for row, entry in (hearings[at] for at in spread_over(len(hearings), SAMPLE_TEXTS)):
            said[speakers[row]] += [heard.text for heard in material.windows(entry)]
        ngrams = NgramPooling.fit(map(" ".join, said.values()), recipe.ngrams, recipe.vocabulary)
    return LinearPooling(sounds, ngrams)


def fit_sounds(material: Material, entries: Sequence[Entry], recipe: Recipe) -> SoundPooling:
    windows = _sample(material, entries, recipe)
    origin = np.mean([frames.means for frames in windows], axis=0)
    statistics = np.array([np.append(f.means - origin, np.sqrt(f.variances)) for f in windows])
    sample = np.concatenate([centred(frames, origin) for frames in windows])

    projection = _half_whitening(sample, recipe.components)
    sounds = sample @ projection
    distinct = len(np.unique(sounds[:, 0]))  # an embedding repeats for every frame
    units = min(recipe.units, max(distinct // FRAMES_PER_UNIT, 1))
    clusters = k_means(sounds, units, recipe.seed, init="random", n_init=1, max_iter=10)
    centres = clusters.cluster_centers_
    temperature = np.array([SOFTNESS * clusters.inertia_ / len(sounds) + 1e-6], np.float32)
    # An embedding has no deviation within a window. That between windows must not be blown up.
    spread = statistics.std(axis=0) + np.float32(1e-4)
    of_means, of_deviations = np.split(spread, 2)
    of_deviations[statistics[:, origin.size :].max(axis=0) < 1e-3 * of_means] = np.inf
    moments = statistics.mean(axis=0), spread
    layers = np.array(windows[0].layers)
    pooling = SoundPooling(layers, origin, *moments, projection, centres, temperature, centres)
    memberships = pooling.memberships(sounds)
    return replace(pooling, expected=memberships.T @ sounds / memberships.sum(axis=0)[:, None])


def _sample(material: Material, entries: Sequence[Entry], recipe: Recipe) -> list[Frames]:
    """Windows from all over the corpus, each thinned to a few of its frames."""
    rng = np.random.default_rng(recipe.seed)
    chosen = [entries[at] for at in spread_over(len(entries), SAMPLE_WINDOWS)]
    window_share = min(SAMPLE_WINDOWS / sum(entry.windows for entry in chosen), 1)
    count = window_share * sum(entry.inspection.speech_s for entry in chosen) / FRAME_S

    def thinned(frames: Frames) -> Frames:
        if len(frames.steps) > 1 and recipe.encoder.layers:
            frames = frames.only(recipe.encoder.layers)
        kept = rng.random(len(frames.times_s)) < SAMPLE_FRAMES / count
        return replace(frames, steps=frames.steps[-1:, kept])

    windows = (heard for entry in chosen for heard in material.windows(entry))
    return [thinned(heard.frames) for heard in windows if rng.random() < window_share]


def _half_whitening(sample: Array, components: int) -> Array:
    """Standardise, keep the principal components, and even out their spread by half."""
    spread = sample.std(axis=0) + np.float32(1e-4)
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample) / np.outer(spread, spread))
    variances, axes = variances[::-1][:components], axes[:, ::-1][:, :components]
    return np.asarray(axes / np.maximum(variances, 1e-3) ** 0.25 / spread[:, None], np.float32)
