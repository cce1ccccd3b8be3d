"""Audio and pictures inside a page."""

import base64
import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import av
import numpy as np

from isogloss.audio.clip import RATE, AudioError, Clip
from isogloss.audio.decode import read
from isogloss.audio.inspection import Meter
from isogloss.audio.mel import levelled
from isogloss.audio.silero import silero_vad
from isogloss.base.arrays import Array

SAMPLE_S = 8


def mp3(wave: Array, bit_rate: int = 64_000) -> str:
    """Every browser decodes it."""
    content = io.BytesIO()
    with av.open(content, "w", "mp3") as file:
        stream = file.add_stream("mp3", RATE, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(levelled(wave, 0.1).clip(-1, 1)[None], "fltp", "mono")
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return inlined(content)


def stretch(clip: Clip, start_s: float, end_s: float) -> str:
    """Of the recording, within the clip."""
    start_s, end_s = max(start_s, clip.start_s), min(end_s, clip.end_s or np.inf)
    return mp3(read(replace(clip, start_s=start_s, end_s=end_s)))


def sample_of(clips: Iterable[Clip]) -> str:
    """The first seconds of speech in these clips, or nothing if they hold none."""
    waves: list[Array] = []
    for clip in clips:
        if (lacking_s := SAMPLE_S - sum(map(len, waves)) / RATE) < 1:
            break
        with suppress(AudioError):
            windows = silero_vad().windows(
                replace(clip, most_speech_s=lacking_s), SAMPLE_S, Meter()
            )
            waves += [np.pad(window.samples, (0, RATE // 5)) for window in windows]
    return mp3(np.concatenate(waves), 32_000) if waves else ""


def inlined(content: io.BytesIO) -> str:
    return base64.b64encode(content.getvalue()).decode()
