"""A trained network as a pooling: its vector is the mean of its outputs over the windows."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.base.arrays import Array, Arrays
from isogloss.base.errors import needs_extra
from isogloss.base.files import read_files, write_files
from isogloss.features.windows import WindowFeatures
from isogloss.neural.dense import dense, normalised_outputs
from isogloss.recipe.settings import Recipe

if TYPE_CHECKING:
    from isogloss.neural.body import Body

GIST = 512  # at most this many of the body's outputs


@dataclass(frozen=True, eq=False)
class NetworkPooling:
    """The dense layers run in NumPy, so a frozen encoder's model needs no PyTorch."""

    recipe: Recipe
    body: Body | None
    layers: list[tuple[Array, Array]]  # weights and biases
    spans: Array  # (targets, 3): its first output, the one past its last, and whether it regresses

    @classmethod
    def load(
        cls, recipe: Recipe, folder: Path, layers: list[tuple[Array, Array]], spans: Array
    ) -> NetworkPooling:
        """`folder` has the body, unless that is a frozen encoder."""
        if recipe.has_frozen_encoder:
            return cls(recipe, None, layers, spans)
        with needs_extra("This model", "neural"):
            from isogloss.embedding.bodies import saved_body
        return cls(recipe, saved_body(folder, recipe), layers, spans)

    def __reduce__(self) -> tuple[Any, ...]:
        """The body travels in its saved form, since PyTorch cannot pickle every module."""
        with tempfile.TemporaryDirectory() as scratch:
            if self.body:
                self.body.save(Path(scratch))
            return _unpickled, (self.recipe, read_files(Path(scratch)), self.layers, self.spans)

    @property
    def widths(self) -> dict[str, int]:
        return {"outputs": len(self.layers[-1][1])}

    def sums(self, windows: Sequence[WindowFeatures]) -> Arrays:
        inputs = [network_input(window, self.recipe) for window in windows]
        if self.body:
            from isogloss.neural.classifier import embed

            inputs = [embed(self.body, one) for one in inputs]
        values, seconds = np.array(inputs), np.array([w.seconds for w in windows], np.float32)
        outputs = self.outputs(np, values, self.layers)
        return {
            "seconds": seconds.sum(),
            "outputs": seconds @ outputs,
            "gist": seconds @ values[:, :GIST],
        }

    def outputs(self, xp: Any, values: Any, layers: Sequence[tuple[Any, Any]]) -> Any:
        assert self.recipe.network
        return normalised_outputs(
            xp, dense(xp, values, layers, self.recipe.network.activation), self.spans
        )

    def vector(self, sums: Arrays) -> Array:
        return np.asarray(sums["outputs"] / sums["seconds"])

    def gist(self, sums: Arrays) -> Array:
        return np.asarray(sums["gist"] / sums["seconds"])


def _unpickled(recipe: Recipe, body: dict[str, bytes], *arrays: Any) -> NetworkPooling:
    with tempfile.TemporaryDirectory() as scratch:
        write_files(body, Path(scratch))
        return NetworkPooling.load(recipe, Path(scratch), *arrays)


def network_input(window: WindowFeatures, recipe: Recipe) -> Any:
    """Text, samples, or a frozen encoder's pooled frames."""
    assert recipe.network
    if recipe.hears == "text":
        return window.text
    if recipe.network.body != "frozen":
        return window.samples
    parts = [window.frames.means]
    if recipe.pools_statistics:
        parts.append(np.sqrt(window.frames.variances + np.float32(1e-6)))
    return np.concatenate(parts, axis=None)
