"""Explains a network: by integrated gradients on the waveform, or by leaving out each word."""

from collections.abc import Sequence
from copy import replace

import numpy as np
import torch
from captum.attr import IntegratedGradients
from scipy.signal import savgol_filter

from isogloss.audio.clip import RATE
from isogloss.audio.mel import levelled
from isogloss.audio.vad import Window
from isogloss.base.errors import InputError
from isogloss.embedding.embedder import Embedding
from isogloss.embedding.network import NetworkPooling
from isogloss.encoders.building import frozen_network
from isogloss.explanation.attribution import Attribution
from isogloss.features.windows import WindowFeatures
from isogloss.heads.head import Head
from isogloss.neural.classifier import one_at_a_time
from isogloss.neural.frozen import FrozenBody

SMOOTHING, ORDER = 511, 3  # Gutscher and Pucher's Savitzky-Golay filter
STEP = 160  # samples in a point of the curve
BATCH_S = 20  # of audio in one pass, which bounds the memory


class Gradients:
    def __init__(self, pooling: NetworkPooling, steps: int) -> None:
        recipe, self._pooling, self._steps = pooling.recipe, pooling, steps
        if not pooling.body and not recipe.encoder.has_layers:
            raise InputError(
                "No gradient passes through an ONNX file or precomputed embeddings. To see which "
                "moments count, train the default recipe on them."
            )
        self._body = pooling.body or FrozenBody(
            frozen_network(recipe.encoder), recipe.pools_statistics
        )
        self._layers = [(torch.tensor(w), torch.tensor(b)) for w, b in pooling.layers]

    def attribute(self, head: Head, answer: int, windows: Sequence[Window]) -> Attribution:
        """From a baseline of silence, whose score is the constant."""
        weights, total = torch.tensor(head.weights[answer]), sum(len(w.samples) for w in windows)

        def score(waves: torch.Tensor) -> torch.Tensor:
            return self._pooling.outputs(torch, self._body(waves), self._layers) @ weights

        ends, times, shares, curves = np.full(2, head.offsets[answer], float), [], [], []
        for window in windows:
            (wave,), share = (
                self._body.collate([levelled(window.samples)]),
                len(window.samples) / total,
            )
            batch = max(BATCH_S * RATE // wave.shape[1], 1)
            with one_at_a_time:
                found = IntegratedGradients(score).attribute(
                    wave, torch.zeros_like(wave), n_steps=self._steps, internal_batch_size=batch
                )
                with torch.no_grad():
                    ends += share * score(torch.cat([wave, 0 * wave])).numpy()
            values = share * found[0].detach().numpy()
            starts = np.arange(0, len(window.samples), STEP)
            times.append(window.times((starts + STEP / 2) / RATE))
            shares.append(np.add.reduceat(values, starts))
            curves.append(
                STEP
                * savgol_filter(np.abs(values), SMOOTHING, ORDER)[
                    np.minimum(starts + STEP // 2, len(values) - 1)
                ]
            )
        times_s, summed, curve = map(np.concatenate, (times, shares, curves))
        return Attribution(float(ends[0]), float(ends[1]), times_s, summed, curve, STEP / RATE)


def leave_out_words(
    pooling: NetworkPooling,
    head: Head,
    answer: int,
    windows: Sequence[WindowFeatures],
    embedding: Embedding,
) -> Attribution:
    """A word's share is what the score loses without it. The constant is all the rest."""
    weights, words = head.weights[answer], []
    for window in windows:
        said, whole = window.text.split(), pooling.sums([window])["outputs"]
        for at, word in enumerate(said):
            without = pooling.sums([replace(window, text=" ".join(said[:at] + said[at + 1 :]))])
            words.append((word, float((whole - without["outputs"]) @ weights / embedding.seconds)))
    score = float(embedding.vector @ weights + head.offsets[answer])
    assert pooling.body
    with one_at_a_time:
        attention = pooling.body.attention(windows[0].text)
    return Attribution(score, score - sum(s for _, s in words), words=words, attention=attention)
