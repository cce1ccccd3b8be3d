"""The features of the ridge regression: sounds, n-grams, or both side by side."""

from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array
from isogloss.encoders.heard import Heard
from isogloss.models.ngrams import NgramPooling
from isogloss.models.pooling import Totals
from isogloss.models.sounds import SoundPooling


@dataclass(frozen=True, eq=False)
class LinearPooling:
    sounds: SoundPooling | None
    ngrams: NgramPooling | None

    @property
    def parts(self) -> list[SoundPooling | NgramPooling]:
        return [part for part in (self.sounds, self.ngrams) if part]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def widths(self) -> dict[str, int]:
        """Of a vector's parts, in order."""
        sounds, ngrams = self.sounds, self.ngrams
        audio = {"statistics": sounds.split, "units": sounds.centres.size} if sounds else {}
        return audio | ({"text": ngrams.size} if ngrams else {})

    def totals(self, *windows: Heard) -> Totals:
        sums = (pair for part in self.parts for pair in part.sums(windows).items())
        return Totals(sum(heard.seconds for heard in windows), dict(sums))

    def vector(self, totals: Totals) -> Array:
        vectors = [part.vector(totals) for part in self.parts]
        return np.concatenate(vectors) if len(vectors) > 1 else vectors[0]

    def gist(self, totals: Totals) -> Array:
        return self.parts[0].gist(totals)
