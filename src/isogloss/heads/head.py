"""What reads one target from an embedding: weights, and their calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, field

from isogloss.base.arrays import Array, softmax
from isogloss.embedding.embedder import Embedding

BALANCE = 0.3
LEVELS = (0, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5, 0.75, 0.95)
TWO_VOICES = 0.2  # how likely two classes are in one recording. Less would let one window win.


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
    failed: bool = False  # on held-out speakers, it did not clearly beat chance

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


def balancing(shares: Array) -> Array:
    """Ridge shrinks the rare classes most, so their scores are scaled up."""
    return np.asarray(np.where(shares > 0, len(shares) * shares, 1) ** -BALANCE)


def log_shares(shares: Sequence[float] | Array) -> Array:
    return np.asarray(np.log(np.array(shares).clip(1e-3 / len(shares))))


def two_origins(windows: Array, shares: Array, prior: float) -> tuple[float, Array]:
    """How likely it is that these windows have two origins, and the probabilities if they do.

    `windows` has their probabilities. Pooled, the more distinctive origin would hide the other.
    """
    pairs = np.outer(shares, shares)
    for likelihood in (windows + 1e-9) / shares:
        pairs *= (likelihood[:, None] + likelihood) / 2
    one, two = (pairs.diagonal() / shares).sum(), pairs.sum()
    return float(prior * two / (prior * two + (1 - prior) * one)), pairs.sum(axis=1) / two


class Label(Struct, frozen=True):
    label: str | None  # None when no class reaches the confidence asked for
    probabilities: dict[str, float]


class LabelHead(Head, frozen=True, tag="label"):
    classes: list[str]
    log_inverse_temperature: ByDuration = field(name="log_sharpness")
    shares: list[float] = field(default_factory=list)  # of the training examples
    top_fits: list[ByDuration] = field(default_factory=list)  # held out, at each of `LEVELS`
    # A rare class scores near 0 whoever speaks, and so wins wherever two common ones tie.
    # This multiple of the shares' logarithms undoes that.
    rarity_cost: ByDuration | None = None

    @property
    def names(self) -> list[str]:
        return self.classes

    def probabilities(self, scores: Array, seconds: Array, prior: Array | float = 1.0) -> Array:
        """Without a prior, all classes are equally likely."""
        logits = np.exp(self.log_inverse_temperature(seconds))[:, None] * scores
        if self.rarity_cost:
            logits += np.outer(self.rarity_cost(seconds) * (seconds > 0), log_shares(self.shares))
        with np.errstate(divide="ignore"):
            return softmax(logits + np.log(prior))

    def answer(
        self, embedding: Embedding, prior: Array | float, min_confidence: float
    ) -> tuple[Label, float, bool]:
        """Also how typical the speech is of any class, and whether its parts disagree."""
        seconds = np.array([embedding.seconds])
        scores = self.scores(embedding.vector[None], seconds)
        (found,), is_mixed = self.probabilities(scores, seconds, prior), False
        if embedding.count > 1:
            vectors, lengths = embedding.windows
            parts, even = self.scores(vectors, lengths), np.full(len(found), 1 / len(found))
            mixed, both = two_origins(self.probabilities(parts, lengths), even, TWO_VOICES)
            if is_mixed := mixed > 0.5:
                both = both * prior / (both * prior).sum()
                found, scores, seconds = (1 - mixed) * found + mixed * both, parts, lengths
        ranked = {self.classes[at]: float(found[at]) for at in np.argsort(-found, kind="stable")}
        label = Label(next(iter(ranked)) if found.max() >= min_confidence else None, ranked)
        typical = map(self._share_below, scores, seconds, strict=True)
        return label, float(np.median(list(typical))), is_mixed

    def _share_below(self, scores: Array, seconds: float) -> float:
        """Of held-out speech of this length. A variety that was never learned fits no class well.

        The fit is the regression's own value, since balanced scores make it seem a rare class.
        """
        if not self.top_fits:
            return 1.0
        best = (scores / balancing(np.array(self.shares)) + self.shares).max()
        return float(np.interp(best, [level(seconds) for level in self.top_fits], LEVELS))
