"""Whisper's whole encoder in ONNX, which spends little on the silence that pads a window.

Whisper loses its way in any length but 30 s. But the padding's frames are much alike, so one can
stand for several, if attention counts it as many times.
"""

from pathlib import Path

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.runtime import open_session
from isogloss.encoders.whisper import WhisperGraph

ENCODER = "encoder.onnx"
HEARD_S, FRAMES = 30, 1500
# All of the padding's first and last frames are kept, and between them one in `STRIDE`.
FIRST, LAST, STRIDE = 75, 5, 7
NARROWEST = 512  # Whisper-tiny leans on single frames of its padding, and would write worse


def write_encoder(checkpoint: Checkpoint, folder: Path) -> None:
    whisper = WhisperGraph(checkpoint, HEARD_S, int8=True)
    graph, whisper.scales_rows = whisper.graph, True
    value = graph("Gather", whisper.front(), "kept", axis=1)
    for index in range(checkpoint.config["encoder_layers"]):
        value = whisper.layer(value, index, thin=False, bias="bias")
    graph("Identity", whisper.norm(value, "encoder.layer_norm"), outputs=["states"])
    inputs = {"input": "f4", "kept": "i8", "bias": "f4"}
    (folder / ENCODER).write_bytes(graph.serialise(inputs, ["states"]))


class PaddedEncoder:
    def __init__(self, folder: Path) -> None:
        self._session = open_session((folder / ENCODER).read_bytes())

    def __call__(self, mel: Array, spoken: int) -> Array:
        """The states of all frames, of which the first `spoken` hold speech."""
        tail = FRAMES - LAST
        whole = min(spoken + FIRST, tail)
        edges = np.r_[:whole, whole:tail:STRIDE, tail : FRAMES + 1]
        kept, counts = (edges[:-1] + edges[1:]) // 2, np.diff(edges)
        bias = np.tile(np.log(counts, dtype=np.float32), (1, 1, len(kept), 1))
        (states,) = self._session.run(None, {"input": mel[None], "kept": kept, "bias": bias})
        return np.asarray(np.repeat(states, counts, axis=1))
