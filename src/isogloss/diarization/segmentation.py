"""Tells voices apart within ten seconds at a time, with pyannote's segmentation model."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.hub import fetch
from isogloss.base.runtime import open_session
from isogloss.base.threads import parallel
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embeddings

MODEL = "onnx-community/pyannote-segmentation-3.0"
HOP, FIRST = 270, 360  # its frames' length, and where the first starts, in samples
FRAME_S = HOP / RATE
LENGTH, STEP = 10 * RATE, 530  # a chunk in samples; from one to the next in frames
EDGE = (LENGTH // HOP - STEP) // 2  # frames at a chunk's start that the one before decides
# Which of three voices speak, in each of the model's classes.
VOICES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool
)
LEAST_FRAMES = 12  # a voice heard for less cannot be told from a noise
CELL = 30  # frames

_session = cache(open_session)


class Cells(NamedTuple):
    """Speech in pieces of about half a second, each of one voice."""

    embeddings: Array = np.zeros((0, WIDTH), np.float16)
    voices: Array = np.zeros(0, int)  # each chunk has three of its own, which nothing yet ties
    times_s: Array = np.zeros(0)
    spans: Array = spans.NONE  # when they speak, overlaps included
    span_counts: Array = np.zeros(0, int)  # how many of those each has


@cache
def published_segmentation() -> bytes:
    return fetch(MODEL, "onnx/model.onnx").read_bytes()


def segment(blocks: Iterable[Array], graph: bytes | None = None) -> Cells:
    """A saved model brings its own copy of the graph."""
    session = _session(graph or published_segmentation())
    chunks = parallel(partial(_cells_of, session), enumerate(_chunks(blocks)))
    return _joined(chunks)


def _joined(parts: Iterable[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(Cells(), *parts, strict=True)))


def _chunks(blocks: Iterable[Array]) -> Iterator[Array]:
    """Only the last is shorter than `LENGTH`."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= LENGTH:
            yield held[:LENGTH]
            held = held[STEP * HOP :]
    yield held


def _cells_of(session: Any, chunk: tuple[int, Array]) -> Cells:
    number, wave = chunk
    padded = np.pad(wave, (0, LENGTH - len(wave)))
    (logits,) = session.run(None, {"input_values": padded[None, None]})
    active = VOICES[logits[0, : max((len(wave) - FIRST) // HOP - 1, 0)].argmax(axis=1)]
    samples = wave[FIRST:][: len(active) * HOP].reshape(-1, HOP)
    frames, start_s = np.arange(len(active)), number * STEP * FRAME_S + FIRST / RATE
    decided = (frames >= EDGE * (number > 0)) & ((frames < EDGE + STEP) | (len(wave) < LENGTH))
    found = []
    for voice, own in enumerate(active.T):
        alone = own & (active.sum(axis=1) == 1)
        heard = np.flatnonzero(alone if alone.sum() >= LEAST_FRAMES else own)
        if len(heard) >= LEAST_FRAMES:
            centres = np.array([part.mean() for part in _pieces(heard)])
            nearest = np.abs(frames[:, None] - centres).argmin(axis=1)
            parts = [
                spans.runs(own & decided & (nearest == n), FRAME_S) for n in range(len(centres))
            ]
            offsets = np.searchsorted(heard, centres) * HOP
            found.append(
                Cells(
                    speaker_embeddings(samples[heard].ravel(), offsets).astype(np.float16),
                    np.full(len(centres), 3 * number + voice),
                    start_s + centres * FRAME_S,
                    start_s + np.concatenate(parts),
                    np.array(list(map(len, parts))),
                )
            )
    return _joined(found)


def _pieces(frames: Array) -> list[Array]:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return [cell for run in runs for cell in np.array_split(run, max(round(len(run) / CELL), 1))]
