"""A trained network as a pooling: its vector is the mean of its outputs over the windows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.base.arrays import Array, softmax
from isogloss.encoders.heard import Heard
from isogloss.models.pooling import Totals
from isogloss.models.recipe import Recipe
from isogloss.neural.settings import LEAK

if TYPE_CHECKING:
    from isogloss.neural.body import Body

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "leaky_relu": lambda value: np.maximum(value, LEAK * value),
    "relu": lambda value: np.maximum(value, 0),
    "tanh": np.tanh,
}
GIST = 512  # at most this many of the body's outputs


@dataclass(frozen=True, eq=False)
class NetworkPooling:
    """The dense layers run in NumPy, so a frozen encoder's model needs no PyTorch."""

    recipe: Recipe
    body: Body | None
    layers: list[tuple[Array, Array]]  # weights and biases
    spans: Array  # (targets, 3): its first output, the one past its last, and whether it regresses

    @property
    def size(self) -> int:
        return len(self.layers[-1][1])

    def totals(self, *windows: Heard) -> Totals:
        totals = Totals()
        for heard in windows:
            totals += self._totals(heard)
        return totals

    def _totals(self, heard: Heard) -> Totals:
        embedding = network_input(heard, self.recipe)
        if self.body:
            from isogloss.neural.classifier import embed

            embedding = embed(self.body, embedding)
        sums = {"outputs": self.outputs(embedding), "gist": embedding[:GIST]}
        return Totals(heard.seconds, {name: heard.seconds * part for name, part in sums.items()})

    def outputs(self, embedding: Array) -> Array:
        assert self.recipe.network
        value, activation = embedding, ACTIVATIONS[self.recipe.network.activation]
        for at, (weights, biases) in enumerate(self.layers):
            value = weights @ (activation(value) if at else value) + biases
        parts = (value[a:b] if regresses else softmax(value[a:b]) for a, b, regresses in self.spans)
        return np.concatenate(list(parts))

    def vector(self, totals: Totals) -> Array:
        return np.asarray(totals.sums["outputs"] / totals.seconds)

    def gist(self, totals: Totals) -> Array:
        return np.asarray(totals.sums["gist"] / totals.seconds)


def network_input(heard: Heard, recipe: Recipe) -> Any:
    """Text, samples, or a frozen encoder's pooled frames."""
    assert recipe.network
    if recipe.hears == "text":
        return heard.text
    if recipe.network.body != "frozen":
        return heard.samples
    parts = [heard.frames.means]
    if recipe.network.pooling == "statistics":
        parts.append(np.sqrt(heard.frames.variances + np.float32(1e-6)))
    return np.concatenate(parts, axis=None)
