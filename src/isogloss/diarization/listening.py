"""Listens to a recording once, and keeps what it heard for a second run."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from isogloss.audio.clip import RATE, VAD_FRAME, VAD_FRAME_S, Clip, fingerprint
from isogloss.audio.decode import read_blocks
from isogloss.audio.inspection import Meter
from isogloss.audio.silero import silero_vad
from isogloss.audio.vad import is_speech
from isogloss.base import spans
from isogloss.base.arrays import Array, Arrays
from isogloss.base.cache import cache_folder, cache_key, recalled, remember
from isogloss.diarization.segmentation import Cells, segment

CACHE = "interviews"
VERSION = 2  # raise it when a change to the code changes the cells, to retire cached ones
SMOOTHING = 5  # frames: a pause, not the closure of a stop


class Scan(NamedTuple):
    duration_s: float
    loudness: Array  # one value a VAD frame, to find pauses by
    note: str  # on a flaw that did not stop the reading


def listen(clip: Clip, segments: bool) -> tuple[Scan, Cells]:
    """The cells are empty, unless it `segments` or did so before."""
    path = cache_folder(CACHE) / cache_key((VERSION, fingerprint(clip)))
    found = load(content) if (content := recalled(path)) else {}
    if not found or (segments and "voices" not in found):
        remember(path, save(found := _listen(clip, segments)))
    samples, loudness, note = (found.pop(name) for name in ("samples", "loudness", "note"))
    return Scan(int(samples[0]) / RATE, loudness, bytes(note).decode()), Cells(**found)


def _listen(clip: Clip, segments: bool) -> Arrays:
    meter, levels = Meter(), list[Array]([np.zeros(SMOOTHING // 2, np.float32)])

    def blocks() -> Iterator[Array]:
        for wave in read_blocks(clip, meter.notes):
            meter.samples += len(wave)
            levels.append(np.pad(wave, (0, -len(wave) % VAD_FRAME)).reshape(-1, VAD_FRAME).std(1))
            yield wave

    waves = blocks()
    cells = segment(waves)._asdict() if segments else {}
    for _ in waves:
        pass
    padded = np.pad(np.concatenate(levels), (0, SMOOTHING))
    return cells | {
        "samples": np.array([meter.samples]),
        "loudness": np.convolve(padded, np.ones(SMOOTHING, np.float32), "valid"),
        "note": np.frombuffer(meter.note.encode(), np.uint8),
    }


def speech_in(clip: Clip) -> Array:
    """Its spans, whoever speaks."""
    meter = Meter()
    found = [is_speech(chances, margin=2) for _, chances in silero_vad().scan(clip, meter)]
    speech = spans.runs(np.concatenate([np.zeros(0, bool), *found]), VAD_FRAME_S)
    return speech.clip(0, meter.samples / RATE)
