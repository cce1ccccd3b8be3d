"""A vector for a voice, from Resemblyzer's speaker encoder.

Its weights are bundled in half precision, since its package needs PyTorch and a compiler.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from isogloss.audio.clip import Clip
from isogloss.audio.decode import read
from isogloss.audio.mel import HOP, levelled, mel_power
from isogloss.base.arrays import Array, unit_length
from isogloss.base.cache import cached_graph
from isogloss.base.graph import Graph, quantised
from isogloss.base.runtime import open_session

WEIGHTS = Path(__file__).with_name("resemblyzer.safetensors")
BANDS, WIDTH, LAYERS = 40, 256, 3
PIECE = 120  # frames. It was trained on 160, which blurs short turns.
VERSION = 2  # raise it when the weights or their graph change, to retire the cached one
SAMPLE_SPANS, SAMPLE_S = 8, 5.0


@cache
def _session() -> Any:
    return open_session(cached_graph((WEIGHTS.name, VERSION), _build_graph))


def _build_graph() -> bytes:
    weights = {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}
    graph, value = Graph(), "mel"
    for layer in range(LAYERS):
        # PyTorch orders the gates input, forget, cell, output; ONNX has the output second.
        w_in, w_state, b_in, b_state = (
            np.concatenate(
                [np.split(weights[f"lstm.{name}_l{layer}"], 4)[at] for at in (0, 3, 1, 2)]
            )[None]
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        outputs, biases = [f"states{layer}", f"last{layer}"], np.hstack([b_in, b_state])
        operator, arguments = "LSTM", list[Any]([w_in, w_state, biases])
        if layer:  # the spectrogram's powers would lose too much in 8 bits
            (w_in, in_scale), (w_state, scale) = (quantised(w[0].T) for w in (w_in, w_state))
            zeros = np.zeros((1, len(scale)), np.int8)
            operator, arguments = "DynamicQuantizeLSTM", [w_in[None], w_state[None], biases]
            arguments += ["", "", "", "", in_scale[None], zeros, scale[None], zeros]
        states = graph(operator, value, *arguments, outputs=outputs, hidden_size=WIDTH)
        value = graph("Squeeze", states, [1])
    graph(
        "Relu",
        graph.linear(outputs[1], weights["linear.weight"].T, weights["linear.bias"]),
        outputs=["voice"],
    )
    return graph.serialise(["mel"], ["voice"])


def speaker_embeddings(speech: Array, centres: Array) -> Array:
    """Vectors of length 1 for the 1.2 s around these samples of a wave without pauses."""
    mel = mel_power(levelled(speech), BANDS)
    mel = np.resize(mel, (max(len(mel), PIECE), BANDS))  # short speech is repeated
    starts, places = np.unique(
        np.clip(centres // HOP - PIECE // 2, 0, len(mel) - PIECE), return_inverse=True
    )
    (embeddings,) = _session().run(None, {"mel": mel[starts + np.arange(PIECE)[:, None]]})
    return unit_length(embeddings[0])[places]


def speaker_embedding(clip: Clip, spans: Array) -> Array:
    """One vector for a voice, from a sample of these spans of a clip. Zeros if there are none."""
    longest = spans[np.argsort(spans[:, 0] - spans[:, 1])[:SAMPLE_SPANS]]
    total = np.zeros(WIDTH, np.float32)
    for start, end in longest.tolist():
        part = replace(
            clip, start_s=clip.start_s + start, end_s=clip.start_s + min(end, start + SAMPLE_S)
        )
        if len(speech := read(part)) > HOP:
            total += speaker_embeddings(speech, np.arange(0, len(speech), PIECE * HOP)).mean(
                axis=0
            ) * len(speech)
    return unit_length(total)
