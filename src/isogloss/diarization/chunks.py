"""Tells voices apart within ten seconds at a time, with pyannote's segmentation model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read_blocks
from isogloss.base.arrays import Array
from isogloss.base.hub import fetch
from isogloss.base.runtime import open_session
from isogloss.base.threads import parallel
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embeddings

MODEL = "onnx-community/pyannote-segmentation-3.0"
HOP, FIRST_CENTRE = 270, 495  # of its frames, in samples
FRAME_S = HOP / RATE
LENGTH, STEP = 10 * RATE, 530  # a chunk in samples; from one to the next in frames
# Which of three voices speak, in each of the model's classes.
VOICES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool
)
LEAST_FRAMES = 12  # a voice heard for less cannot be told from a noise
CELL = 30  # frames

_session = cache(open_session)


@dataclass(frozen=True)
class Chunk:
    """Its voices are its own: nothing yet ties them to those of other chunks."""

    cells: Array  # (frames, 3): which cell each voice is in, or -1. A cell is half a second.
    embeddings: Array  # (cells, width)
    voices: Array  # each cell's voice


@cache
def published_segmentation() -> bytes:
    return fetch(MODEL, "onnx/model.onnx").read_bytes()


def hear_chunks(clip: Clip, segmentation: bytes | None) -> list[Chunk]:
    """A saved model brings its own copy of the graph."""
    session = _session(segmentation or published_segmentation())
    return list(parallel(partial(_hear, session), _waves(clip)))


def _waves(clip: Clip) -> Iterator[Array]:
    held, fresh = np.zeros(0, np.float32), False
    for block in read_blocks(clip):
        held, fresh = np.concatenate([held, block]), True
        while len(held) >= LENGTH:
            yield held[:LENGTH]
            held, fresh = held[STEP * HOP :], len(held) > LENGTH
    if fresh:
        yield held


def _hear(session: Any, wave: Array) -> Chunk:
    (logits,) = session.run(
        None, {"input_values": np.pad(wave, (0, LENGTH - len(wave)))[None, None]}
    )
    frames = max((len(wave) - FIRST_CENTRE - HOP // 2) // HOP, 0)
    active = VOICES[logits[0, :frames].argmax(axis=1)]
    samples = wave[FIRST_CENTRE - HOP // 2 :][: len(active) * HOP].reshape(-1, HOP)
    cells, embeddings = np.full(active.shape, -1, np.int8), [np.zeros((0, WIDTH))]
    voices: list[int] = []
    for voice, own in enumerate(active.T):
        alone = own & (active.sum(axis=1) == 1)
        heard = np.flatnonzero(alone if alone.sum() >= LEAST_FRAMES else own)
        if len(heard) >= LEAST_FRAMES:
            centres = np.array([part.mean() for part in _cells(heard)])
            nearest = np.abs(np.flatnonzero(own)[:, None] - centres).argmin(axis=1)
            cells[own, voice] = len(voices) + nearest
            embeddings.append(
                speaker_embeddings(samples[heard].ravel(), np.searchsorted(heard, centres) * HOP)
            )
            voices += [voice] * len(centres)
    return Chunk(cells, np.concatenate(embeddings).astype(np.float16), np.array(voices, int))


def _cells(frames: Array) -> list[Array]:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return [cell for run in runs for cell in np.array_split(run, max(round(len(run) / CELL), 1))]
