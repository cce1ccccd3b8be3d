"""What is kept of a window: its frames, its samples or its words, as a recipe needs."""

import textwrap
import unicodedata
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from isogloss.base.arrays import Array

LETTERS_PER_S = 14
WINDOW_LETTERS = 420
NO_TEXT = "it has no text. Fill in its `text`, or remove the row."


class Frames(Struct, frozen=True, array_like=True):
    layers: tuple[int, ...]
    times_s: Array  # each frame's place in the clip
    means: Array  # (layers, width)
    variances: Array
    # For the last few layers: the frames less their mean, as int8 multiples of the scales.
    scales: Array
    steps: Array  # (those layers, frames, width)

    @classmethod
    def of(cls, states: Array, layers: tuple[int, ...], times_s: Array, kept: int) -> Frames:
        """Uses up `states`."""
        means = states.mean(axis=1)
        states -= means[:, None]
        variances = np.einsum("ltw,ltw->lw", states, states) / states.shape[1]
        last = states[len(states) - kept :]
        scales = np.maximum(np.abs(last).max(axis=1), 1e-6) / 127
        scaled: Array = last / scales[:, None]
        steps = np.rint(scaled).astype(np.int8)
        return cls(layers, times_s.astype(np.float32), means, variances, scales, steps)

    def deviations(self, layer: int = -1) -> Array:
        return np.asarray(self.steps[layer] * self.scales[layer])

    def only(self, layers: Sequence[int]) -> Frames:
        """Some of the layers, where all were kept."""
        if len(layers) == len(self.layers):
            return self
        at = [self.layers.index(layer) for layer in layers]
        last = slice(at[-1], at[-1] + 1)
        moments = self.means[at], self.variances[at]
        return Frames(tuple(layers), self.times_s, *moments, self.scales[last], self.steps[last])


class WindowFeatures(Struct, frozen=True, array_like=True):
    seconds: float
    encoded: Frames | None = None
    samples: Array | None = None  # levelled, as float16
    text: str = ""

    @property
    def frames(self) -> Frames:
        assert self.encoded is not None
        return self.encoded


def spelled(text: str) -> str:
    """One form for each letter, and one space around each word."""
    words = unicodedata.normalize("NFC", text).replace("’", "'").split()  # as keyboards curl it
    return f" {' '.join(words)} "


def text_windows(text: str) -> list[WindowFeatures]:
    """Given text stands where speech does: in windows, each as long as it takes to say."""
    text = spelled(text).strip()
    parts = [text]
    if len(text) > WINDOW_LETTERS:  # evenly, so that no window is a stub
        width = len(text) // -(-len(text) // WINDOW_LETTERS) + 30
        parts = textwrap.wrap(text, width, break_on_hyphens=False)
    return [WindowFeatures(len(part) / LETTERS_PER_S, text=part) for part in parts if part]
