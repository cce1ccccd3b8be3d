"""What reads one target from an embedding: weights, and their calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from isogloss.base.arrays import Array, softmax
from isogloss.embedding.embedder import Embedding


class ByDuration(Struct, frozen=True):
    """A quantity that depends on the seconds of speech, as sureness does.

    It is straight between knots on a logarithmic axis, and level beyond the durations seen.
    """

    seconds: list[float]
    values: list[float]

    def __call__(self, seconds: Array | float) -> Array:
        at = np.log(np.maximum(seconds, 1e-3))
        return np.asarray(np.interp(at, np.log(self.seconds), self.values))


def choose_knots(seconds: Array, most: int = 5) -> Array:
    """Knots over the range of these durations, at least a factor of two apart."""
    low, high = np.quantile(seconds, [0.01, 0.99])
    return np.geomspace(low, high, min(1 + int(np.log2(high / low)), most))


def knot_weights(seconds: Array, knots: Array) -> Array:
    """(examples, knots): multiplied by the values at the knots, it interpolates them."""
    return np.transpose(
        [ByDuration(list(knots), list(unit))(seconds) for unit in np.eye(len(knots))]
    )


class Head(Struct, frozen=True, eq=False, kw_only=True, omit_defaults=True, tag_field="kind"):
    """A saved model keeps the arrays apart from the other fields, which are JSON."""

    weights: Any = None  # (classes or sites, the embedding's size)
    offsets: Any = None

    @property
    def names(self) -> list[str]:
        """Of the classes or the sites."""
        raise NotImplementedError

    def read(self, embeddings: Sequence[Embedding]) -> tuple[Array, Array]:
        """The scores and the probabilities, each of shape (embeddings, classes or sites)."""
        seconds = np.array([embedding.seconds for embedding in embeddings])
        scores = self.scores(np.array([embedding.vector for embedding in embeddings]), seconds)
        return scores, self.probabilities(scores, seconds)

    def scores(self, vectors: Array, seconds: Array) -> Array:
        """Without speech, nothing speaks for any answer."""
        return np.asarray((vectors @ self.weights.T + self.offsets) * (seconds > 0)[:, None], float)

    def probabilities(self, scores: Array, seconds: Array) -> Array:
        raise NotImplementedError


class Label(Struct, frozen=True):
    label: str | None  # None when no class reaches the confidence asked for
    probabilities: dict[str, float]


class LabelHead(Head, frozen=True, tag="label"):
    classes: list[str]
    log_inverse_temperature: ByDuration = field(name="log_sharpness")

    @property
    def names(self) -> list[str]:
        return self.classes

    def probabilities(self, scores: Array, seconds: Array, prior: Array | float = 1.0) -> Array:
        """Without a prior, all classes are equally likely."""
        logits = np.exp(self.log_inverse_temperature(seconds))[:, None] * scores
        with np.errstate(divide="ignore"):
            return softmax(logits + np.log(prior))

    def answer(self, embedding: Embedding, prior: Array | float, min_confidence: float) -> Label:
        seconds = np.array([embedding.seconds])
        (found,) = self.probabilities(self.scores(embedding.vector[None], seconds), seconds, prior)
        ranked = {self.classes[at]: float(found[at]) for at in np.argsort(-found, kind="stable")}
        return Label(next(iter(ranked)) if found.max() >= min_confidence else None, ranked)
