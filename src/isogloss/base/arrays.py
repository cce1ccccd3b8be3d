"""Array types, and the few array functions that prediction needs without SciPy's import time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Arrays = dict[str, Array]


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def unit_length(vectors: Array) -> Array:
    """Scale the last axis to length 1. A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def spread_over(count: int, most: int) -> Array:
    """At most `most` evenly spaced indices into `count` items."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
