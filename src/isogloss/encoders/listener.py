"""Finds a clip's speech, and keeps of each window what a recipe needs."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.inspection import fingerprint
from isogloss.audio.mel import levelled
from isogloss.audio.speech import SpeechDetector, Window
from isogloss.base.cache import cache_key
from isogloss.base.threads import parallel
from isogloss.encoders.encoder import FRAME_S, Encoder
from isogloss.encoders.heard import Frames, Heard

VERSION = 2  # raise it when a change to the code changes what is heard, to retire cached clips


class Scribe(Protocol):
    identity: str

    def text(self, window: Window) -> str: ...


@dataclass(frozen=True, eq=False)
class Listener:
    detector: SpeechDetector
    window_s: float
    encoder: Encoder | None = None
    kept_layers: int = 1  # how many of the encoder's last layers keep every frame
    keeps_samples: bool = False
    scribe: Scribe | None = None
    segmentation: bytes | None = None  # the graph that finds voices, where interviewers are dropped

    @cached_property
    def _identity(self) -> str:
        scribe = self.scribe and self.scribe.identity
        settings = (VERSION, self.window_s, self.kept_layers, self.keeps_samples, scribe)
        return hashlib.sha256(self.detector.graph + repr(settings).encode()).hexdigest()

    def key(self, clip: Clip) -> str:
        """The same wherever the same would be heard."""
        parts = fingerprint(clip), self._identity, self.encoder and self.encoder.identity(clip)
        return cache_key(parts)

    def windows(self, clip: Clip, meter: Meter) -> Iterator[Window]:
        return self.detector.windows(clip, self.window_s, meter, whole_words=bool(self.scribe))

    def hear(self, clip: Clip, meter: Meter) -> Iterator[Heard]:
        return parallel(partial(self.hear_window, clip=clip), self.windows(clip, meter))

    def hear_window(self, window: Window, clip: Clip) -> Heard:
        seconds, frames = len(window.samples) / RATE, None
        if self.encoder:
            states = self.encoder.states(window, clip)
            times = window.times(np.arange(states.shape[1]) * FRAME_S)
            frames = Frames.of(states, self.encoder.layers, times, self.kept_layers)
            seconds = len(times) * FRAME_S
        samples = levelled(window.samples).astype(np.float16) if self.keeps_samples else None
        return Heard(seconds, frames, samples, self.scribe.text(window) if self.scribe else "")
