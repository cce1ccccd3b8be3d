"""One target's part of a model: weights on the pooled features, and the head that reads them."""

from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array
from isogloss.models.labels import LabelHead
from isogloss.models.places import PlaceHead

Head = LabelHead | PlaceHead


@dataclass(frozen=True, eq=False)
class Reader:
    head: Head
    weights: Array  # (classes or sites, features)
    offsets: Array

    def scores(self, vectors: Array, seconds: Array) -> Array:
        """Without speech, nothing speaks for any answer."""
        return np.asarray((vectors @ self.weights.T + self.offsets) * (seconds > 0)[:, None], float)
