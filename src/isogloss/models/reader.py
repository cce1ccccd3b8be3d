"""One target's part of a model: weights on the pooled features, and the head that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array
from isogloss.models.labels import LabelHead
from isogloss.models.places import PlaceHead
from isogloss.models.speech import Speech

type Head = LabelHead | PlaceHead


@dataclass(frozen=True, eq=False)
class Reader:
    head: Head
    weights: Array  # (classes or sites, features)
    offsets: Array

    def read(self, heard: Sequence[Speech], prior: Array | float = 1.0) -> tuple[Array, Array]:
        """The scores and the probabilities, each of shape (speeches, classes or sites)."""
        seconds = np.array([speech.seconds for speech in heard])
        scores = self._scores(np.array([speech.vector for speech in heard]), seconds)
        if isinstance(self.head, LabelHead):
            return scores, self.head.probabilities(scores, seconds, prior)
        probabilities = self.head.probabilities(scores, seconds)
        for at, speech in enumerate(heard):
            if self.head.method == "map" and speech.count > 1:
                vectors, lengths = speech.windows
                windows = self.head.probabilities(self._scores(vectors, lengths), lengths)
                probabilities[at] = self.head.with_two_homes(probabilities[at], windows + 1e-9)
        return scores, probabilities

    def _scores(self, vectors: Array, seconds: Array) -> Array:
        """Without speech, nothing speaks for any answer."""
        return np.asarray((vectors @ self.weights.T + self.offsets) * (seconds > 0)[:, None], float)
