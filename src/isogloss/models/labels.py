"""Reads a label from a model's scores."""

import numpy as np
from msgspec import Struct

from isogloss.base.arrays import Array, softmax
from isogloss.models.duration import ByDuration


class Label(Struct, frozen=True):
    label: str | None  # None when no class reaches the confidence asked for
    probabilities: dict[str, float]


class LabelHead(Struct, frozen=True, tag="label", tag_field="kind"):
    classes: list[str]
    log_sharpness: ByDuration

    @property
    def names(self) -> list[str]:
        return self.classes

    def probabilities(self, scores: Array, seconds: Array, prior: Array | float = 1.0) -> Array:
        """(examples, classes). Without a prior, all classes are equally likely."""
        logits = np.exp(self.log_sharpness(seconds))[:, None] * scores
        with np.errstate(divide="ignore"):
            return softmax(logits + np.log(prior))

    def answer(self, probabilities: Array, min_confidence: float) -> Label:
        ranked = {
            self.classes[at]: float(probabilities[at])
            for at in np.argsort(-probabilities, kind="stable")
        }
        return Label(next(iter(ranked)) if probabilities.max() >= min_confidence else None, ranked)
