"""Turns a clip, a speaker or a text into one vector."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection, Meter, inspected
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array, Arrays
from isogloss.base.errors import InputError
from isogloss.base.progress import tell
from isogloss.diarization.cleaning import cleaned
from isogloss.embedding.ngrams import NgramPooling, texts_by_speaker
from isogloss.embedding.sounds import SoundPooling
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.windows import WindowFeatures
from isogloss.recipe.settings import Recipe

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.features.feature_set import FeatureSet

BATCH_S = 60
MOST_WINDOWS = 12

type Observer = Callable[[Window, WindowFeatures], object]


class Block(NamedTuple):
    """A stretch of an embedding."""

    pooling: int
    kind: str


class Pooling(Protocol):
    """One part of an embedding: sound units, n-grams, or a network's outputs."""

    @property
    def widths(self) -> dict[str, int]:
        """Of the blocks of its vector, in order."""

    def sums(self, windows: Sequence[WindowFeatures]) -> Arrays:
        """They add up over windows, so short clips pool exactly into a longer example."""

    def vector(self, sums: Arrays) -> Array: ...

    def gist(self, sums: Arrays) -> Array:
        """A shorter vector, by which another language stands out."""


@dataclass(slots=True)
class SufficientStats:
    """All that the poolings need to know of some windows."""

    seconds: float = 0.0
    sums: dict[Pooling, Arrays] = field(default_factory=dict)

    def __iadd__(self, other: SufficientStats) -> SufficientStats:
        self.seconds += other.seconds
        for pooling, sums in other.sums.items():
            own = self.sums.get(pooling)
            self.sums[pooling] = {name: own[name] + sums[name] for name in sums} if own else sums
        return self


@dataclass(frozen=True, eq=False)
class Embedder:
    """A feature extractor with its fitted poolings, whose vectors stand side by side."""

    extractor: FeatureExtractor | None  # one of transcripts has none
    poolings: tuple[Pooling, ...]
    cleaning: tuple[str, ...] = ()  # what the training audio had, and so what new audio gets
    window_s: float = math.inf  # new audio is cut to this, where training had no full window

    @classmethod
    def fit(cls, features: FeatureSet, rows: Array, recipe: Recipe) -> Embedder:
        """The sound units and the n-grams of these rows. No label is read."""
        entries, poolings = features.entries_of(rows), list[Pooling]()
        if recipe.hears != "text":
            poolings += SoundPooling.fit(features, [entry for _, entry in entries], recipe)
        if recipe.hears != "audio":
            texts = texts_by_speaker(features, entries)
            poolings.append(NgramPooling.fit(texts, recipe.ngrams, recipe.vocabulary))
        return cls(features.extractor, tuple(poolings))

    @property
    def widths(self) -> dict[Block, int]:
        return {
            Block(at, kind): width
            for at, one in enumerate(self.poolings)
            for kind, width in one.widths.items()
        }

    @property
    def size(self) -> int:
        return sum(self.widths.values())

    def pooling[Kind](self, kind: type[Kind]) -> Kind | None:
        return next((one for one in self.poolings if isinstance(one, kind)), None)

    def as_learned(self, text: str) -> str:
        ngrams = self.pooling(NgramPooling)
        return ngrams.as_learned(text) if ngrams else text

    def require_extractor(self) -> FeatureExtractor:
        if not self.extractor:
            raise InputError(
                "This model learned from transcripts, and hears no audio. Give it a table with "
                "`text`, or --text. For audio, train with `--recipe recognised-text`."
            )
        return self.extractor

    def frames(self, clip: Clip, meter: Meter) -> Iterator[tuple[Window, WindowFeatures]]:
        """Each window with its features, of the clip as cleaned and cut in training."""
        extractor = self.require_extractor()
        clip = cleaned(clip, self.cleaning, extractor.segmentation)
        return extractor.extract(replace(clip, window_s=self.window_s), meter)

    def embed(self, clip: Clip, observer: Observer | None = None) -> tuple[Embedding, Inspection]:
        """The embedding counts only if the inspection is ok."""
        embedding = Embedding(self)

        def take(pair: tuple[Window, WindowFeatures]) -> None:
            embedding.add(self.stats(pair[1]))
            if observer:
                observer(*pair)

        inspection = inspected(partial(self.frames, clip), take)
        tell(inspection.flaws(clip.audio))
        return embedding, inspection

    def stats(self, *windows: WindowFeatures) -> SufficientStats:
        seconds = sum(window.seconds for window in windows)
        return SufficientStats(seconds, {one: one.sums(windows) for one in self.poolings})

    def pool(self, windows: Iterable[WindowFeatures]) -> SufficientStats:
        """In batches, since a short window alone costs more in calls than in work."""
        stats, batch, seconds = SufficientStats(), [], 0.0
        for window in windows:
            batch.append(window)
            if (seconds := seconds + window.seconds) > BATCH_S:
                stats += self.stats(*batch)
                batch, seconds = [], 0.0
        if batch:
            stats += self.stats(*batch)
        return stats

    def vector(self, stats: SufficientStats) -> Array:
        """Every score is a weighted sum of this, plus a constant. No speech at all gives zeros."""
        if not stats.sums:
            return np.zeros(self.size, np.float32)
        vectors = [one.vector(stats.sums[one]) for one in self.poolings]
        return np.concatenate(vectors) if len(vectors) > 1 else vectors[0]

    def gist(self, stats: SufficientStats) -> Array:
        return self.poolings[0].gist(stats.sums[self.poolings[0]])


class Embedding:
    """The statistics of all its windows, and a small, evenly spaced sample of them."""

    def __init__(self, embedder: Embedder, windows: Iterable[WindowFeatures] = ()) -> None:
        self._embedder, self.stats = embedder, SufficientStats()
        self.count, self._stride = 0, 1
        self._sample: list[SufficientStats] = []
        for window in windows:
            self.add(embedder.stats(window))

    def add(self, window: SufficientStats) -> None:
        self.stats += window
        if self.count % self._stride == 0:
            self._sample.append(window)
        if len(self._sample) > MOST_WINDOWS:
            self._sample, self._stride = self._sample[::2], 2 * self._stride
        self.count += 1

    @property
    def seconds(self) -> float:
        return self.stats.seconds

    @cached_property
    def vector(self) -> Array:
        return self._embedder.vector(self.stats)

    @cached_property
    def windows(self) -> tuple[Array, Array]:
        """The sampled windows' vectors and seconds."""
        vectors = np.array([self._embedder.vector(window) for window in self._sample])
        return vectors, np.array([window.seconds for window in self._sample])
