"""Finds a clip's speech, and keeps of each window what a recipe needs."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from isogloss.audio.clip import RATE, Clip, fingerprint
from isogloss.audio.inspection import Meter
from isogloss.audio.mel import levelled
from isogloss.audio.silero import silero_vad
from isogloss.audio.vad import Vad, Window
from isogloss.base.cache import cache_key
from isogloss.base.devices import choose_device
from isogloss.base.threads import parallel
from isogloss.encoders.building import build_encoder
from isogloss.encoders.encoder import FRAME_S, Encoder, joined
from isogloss.features.windows import Frames, WindowFeatures
from isogloss.recipe.settings import Recipe

if TYPE_CHECKING:
    from isogloss.asr.transcriber import Transcriber

VERSION = 4  # raise it when a change to the code changes the features, to retire cached clips

type Transcribe = Callable[[Window], str]


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    vad: Vad
    window_s: float
    encoder: Encoder | None = None
    kept_layers: int = 1  # how many of the encoder's last layers keep every frame
    keeps_samples: bool = False
    transcriber: Transcriber | None = None
    segmentation: bytes | None = None  # the graph that finds voices, where interviewers are dropped

    @classmethod
    def build(cls, recipe: Recipe, device: str = "cpu") -> FeatureExtractor:
        encoder = transcriber = None
        if recipe.has_frozen_encoder:
            encoder = joined([build_encoder(one, choose_device(device)) for one in recipe.encoders])
        if recipe.hears != "audio":
            from isogloss.asr.transcriber import Transcriber

            transcriber = Transcriber.build(recipe.recognition, device)
        return cls.of(recipe, silero_vad(), encoder, transcriber)

    @classmethod
    def of(
        cls, recipe: Recipe, vad: Vad, encoder: Encoder | None, transcriber: Transcriber | None
    ) -> FeatureExtractor:
        # While layers are still to be chosen, any of them may come to give the sound units.
        kept = (
            len(encoder.layers) if encoder and (recipe.stacks or not recipe.encoder.layers) else 1
        )
        kept, keeps_samples = kept * recipe.has_sound_units, recipe.hears == "audio" and not encoder
        return cls(vad, recipe.encoder.window_s, encoder, kept, keeps_samples, transcriber)

    @cached_property
    def _identity(self) -> str:
        transcriber = self.transcriber and self.transcriber.identity
        settings = (VERSION, self.window_s, self.kept_layers, self.keeps_samples, transcriber)
        return hashlib.sha256(self.vad.graph + repr(settings).encode()).hexdigest()

    def key(self, clip: Clip) -> str:
        """The same wherever the features would be."""
        parts = fingerprint(clip), self._identity, self.encoder and self.encoder.identity(clip)
        return cache_key(parts)

    def extract(
        self, clip: Clip, meter: Meter, transcribe: Transcribe | None = None
    ) -> Iterator[tuple[Window, WindowFeatures]]:
        """`transcribe` takes the place of the transcriber, so that a cache can keep its words."""
        windows = self.vad.windows(clip, self.window_s, meter, whole_words=bool(self.transcriber))
        return parallel(lambda one: (one, self.extract_window(one, clip, transcribe)), windows)

    def extract_window(
        self, window: Window, clip: Clip, transcribe: Transcribe | None = None
    ) -> WindowFeatures:
        seconds, frames = len(window.samples) / RATE, None
        if self.encoder:
            states = self.encoder.states(window, clip)
            times = window.times(np.arange(states.shape[1]) * FRAME_S)
            frames = Frames.of(states, self.encoder.layers, times, self.kept_layers)
            seconds = len(times) * FRAME_S
        samples = levelled(window.samples).astype(np.float16) if self.keeps_samples else None
        text = (transcribe or self.transcriber.text)(window) if self.transcriber else ""
        return WindowFeatures(seconds, frames, samples, text)
