"""Pools frames in two ways: into statistics, and sound by sound."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from isogloss.base.arrays import Array, Arrays, softmax, spread_over, unit_length
from isogloss.base.clusters import k_means
from isogloss.base.threads import parallel
from isogloss.encoders.encoder import FRAME_S, PER_ENCODER
from isogloss.features.windows import Frames, WindowFeatures
from isogloss.recipe.settings import Recipe

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.features.cache import Entry
    from isogloss.features.feature_set import FeatureSet

MEAN_PRIOR = 25  # frames of the training mean in a window's mean: a word's own mean is its vowel
OFFSET_PRIOR = 2  # frames of no offset in each unit
SAMPLE_WINDOWS = 1500
SAMPLE_FRAMES = 40_000
FRAMES_PER_UNIT = 30  # at least; a tiny corpus gets fewer units
SOFTNESS = 0.08  # the temperature, as a share of a frame's squared distance to its unit


@dataclass(frozen=True, eq=False)
class SoundPooling:
    """Fitted on training audio, without its labels."""

    layers: Array
    origin: Array  # (layers, width): the mean frame
    typical: Array  # the mean and the spread of each statistic
    spread: Array
    projection: Array  # (width, components)
    centres: Array  # (units, components)
    temperature: Array  # how softly a frame is shared among units
    expected: Array  # (units, components): the mean of the frames that each unit is given

    @classmethod
    def fit(
        cls, features: FeatureSet, entries: Sequence[Entry], recipe: Recipe
    ) -> list[SoundPooling]:
        """On a sample of these clips' windows. A stack has one a layer, the highest first."""
        windows = _sample(features, entries, recipe)
        layers = windows[0].layers
        named = recipe.encoder.layers  # unless they count from the last, or are still to be chosen
        sets = [named if named and set(named) <= set(layers) else layers]
        if recipe.stacks:
            sets = [(n,) for n in sorted(layers, key=lambda n: (n // PER_ENCODER, -n))]
        return list(parallel(lambda own: cls._of([w.only(own) for w in windows], recipe), sets))

    @classmethod
    def _of(cls, windows: Sequence[Frames], recipe: Recipe) -> SoundPooling:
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
        pooling = cls(layers, origin, *moments, projection, centres, temperature, centres)
        memberships = pooling.memberships(sounds)
        return replace(pooling, expected=memberships.T @ sounds / memberships.sum(axis=0)[:, None])

    @property
    def split(self) -> int:
        """Where the statistics end in a vector, and the sound units begin."""
        return len(self.typical)

    @property
    def size(self) -> int:
        return self.split + self.centres.size

    @property
    def widths(self) -> dict[str, int]:
        return {"statistics": self.split, "units": self.centres.size}

    @cached_property
    def _lengths(self) -> Array:
        return np.asarray(np.square(self.centres).sum(axis=1))

    def sounds(self, *windows: Frames) -> Array:
        """(frames, components)."""
        return np.asarray(
            np.vstack([centred(own, self.origin) for own in windows]) @ self.projection
        )

    def memberships(self, sounds: Array) -> Array:
        """(frames, units): how much of each frame goes to each unit."""
        closeness = (2 * sounds @ self.centres.T - self._lengths) / self.temperature
        # Far units are floored, since subnormal floats would slow every later product.
        return softmax(np.maximum(closeness, closeness.max(axis=1, keepdims=True) - 30))

    def sums(self, windows: Sequence[WindowFeatures]) -> Arrays:
        frames = [window.frames.only(self.layers.tolist()) for window in windows]
        counts = np.array([len(own.times_s) for own in frames], float)
        offsets = np.array([own.means - self.origin for own in frames], float)
        squares = np.square(offsets) + [own.variances for own in frames]
        sounds = self.sounds(*frames)
        memberships = self.memberships(sounds)
        return {
            "frames": counts.sum(),
            "offsets": np.einsum("w,wlx->lx", counts, offsets),
            "squares": np.einsum("w,wlx->lx", counts, squares),
            "members": memberships.sum(axis=0),
            "sounds": memberships.T @ sounds,
        }

    def moments(self, sums: Arrays) -> tuple[Array, Array]:
        """Each layer's mean, about the training mean, and its standard deviation."""
        means, squares = (sums[key] / sums["frames"] for key in ("offsets", "squares"))
        return means, np.sqrt(np.maximum(squares - np.square(means), 0))

    def offsets(self, sums: Arrays) -> Array:
        """(units, components): how each sound differs from the usual one."""
        members = sums["members"][:, None]
        return np.asarray((sums["sounds"] - members * self.expected) / (members + OFFSET_PRIOR))

    def vector(self, sums: Arrays) -> Array:
        """Both parts have a length of about 1."""
        parts = self._statistics(sums), unit_length(self.offsets(sums).ravel())
        return np.concatenate(parts, dtype=np.float32)

    def gist(self, sums: Arrays) -> Array:
        """The last layer's mean, which says more of the language than of the microphone."""
        return self._statistics(sums)[self.origin.size - self.origin.shape[1] : self.origin.size]

    def _statistics(self, sums: Arrays) -> Array:
        standard = (np.append(*self.moments(sums)) - self.typical) / self.spread
        return np.asarray(standard / np.sqrt(self.split))


def centred(frames: Frames, origin: Array) -> Array:
    """The last layer less the window's mean, which holds much of the voice and the microphone."""
    kept = MEAN_PRIOR / (len(frames.times_s) + MEAN_PRIOR)
    return np.asarray(frames.deviations() + kept * (frames.means[-1] - origin[-1]))


def _sample(features: FeatureSet, entries: Sequence[Entry], recipe: Recipe) -> list[Frames]:
    """Windows from all over the corpus, each thinned to a few of its frames."""
    rng = np.random.default_rng(recipe.seed)
    chosen = [entries[at] for at in spread_over(len(entries), SAMPLE_WINDOWS)]
    window_share = min(SAMPLE_WINDOWS / sum(entry.windows for entry in chosen), 1)
    count = window_share * sum(entry.inspection.speech_s for entry in chosen) / FRAME_S

    def thinned(frames: Frames) -> Frames:
        kept = rng.random(len(frames.times_s)) < SAMPLE_FRAMES / count
        return replace(frames, steps=frames.steps[:, kept])

    windows = (window for entry in chosen for window in features.windows(entry))
    return [thinned(window.frames) for window in windows if rng.random() < window_share]


def _half_whitening(sample: Array, components: int) -> Array:
    """Standardise, keep the principal components, and even out their spread by half."""
    spread = sample.std(axis=0) + np.float32(1e-4)
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample) / np.outer(spread, spread))
    variances, axes = variances[::-1][:components], axes[:, ::-1][:, :components]
    return np.asarray(axes / np.maximum(variances, 1e-3) ** 0.25 / spread[:, None], np.float32)
