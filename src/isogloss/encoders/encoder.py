"""Turns a clip's speech into frames."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from isogloss.audio.clip import Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.speech import TICK_S, SpeechDetector, Window
from isogloss.base.arrays import Array
from isogloss.base.files import cache_folder, whole_file
from isogloss.base.runtime import open_session
from isogloss.base.threads import parallel
from isogloss.encoders import hub
from isogloss.encoders.mel import BANDS_KEY, log_mel
from isogloss.encoders.settings import EncoderSettings

FRAME_S = 0.04
VERSION = 1  # raise it when a change to the code changes the frames, to retire cached ones


class Frames(NamedTuple):
    """One window, encoded."""

    times_s: Array  # each frame's place in the clip
    means: Array  # (layers, width)
    variances: Array
    scale: Array
    steps: Array  # the last layer less its mean, as int8 multiples of `scale`

    def deviations(self) -> Array:
        return np.asarray(self.steps * self.scale)


class Encoder:
    def __init__(self, graph: bytes, detector: SpeechDetector, window_s: float) -> None:
        self.graph, self.detector, self.window_s = graph, detector, window_s
        self._session = open_session(graph)
        self._bands = int(self._session.get_modelmeta().custom_metadata_map[BANDS_KEY])

    @classmethod
    def build(cls, settings: EncoderSettings) -> "Encoder":
        """Fetch and convert the model once; after that the cache has it."""
        from isogloss.audio import silero
        from isogloss.encoders import whisper

        key = hashlib.sha256(repr((VERSION, settings, hub.version(settings.name))).encode())
        path = cache_folder("encoders") / f"{key.hexdigest()[:32]}.onnx"
        if not path.exists():
            graph = whisper.build_graph(settings)
            with whole_file(path, durable=True) as file:
                file.write(graph)
        return cls(path.read_bytes(), SpeechDetector(silero.build_graph()), settings.window_s)

    @cached_property
    def identity(self) -> str:
        settings = repr((VERSION, self.window_s)).encode()
        return hashlib.sha256(self.graph + self.detector.graph + settings).hexdigest()

    def encode(self, clip: Clip, meter: Meter) -> Iterator[Frames]:
        return parallel(self.encode_window, self.detector.windows(clip, self.window_s, meter))

    def encode_window(self, window: Window) -> Frames:
        """Windows are never batched: int8 scales would let one change another's frames."""
        (states,) = self._session.run(None, {"mel": log_mel(window.samples, self._bands)[None]})
        means = states.mean(axis=1)
        states -= means[:, None]
        variances = np.einsum("ltw,ltw->lw", states, states) / states.shape[1]
        scale = np.maximum(np.abs(states[-1]).max(axis=0), 1e-6) / 127
        tick, within = np.divmod(np.arange(states.shape[1]) * FRAME_S / TICK_S, 1)
        times = (window.ticks[tick.astype(int)] + within) * TICK_S
        steps = np.rint(states[-1] / scale).astype(np.int8)
        return Frames(times.astype(np.float32), means, variances, scale, steps)
