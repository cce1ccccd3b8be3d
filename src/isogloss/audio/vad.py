"""Finds the speech in a clip and cuts it into windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE, VAD_FRAME, VAD_FRAME_S, Clip
from isogloss.audio.decode import read_blocks
from isogloss.audio.inspection import Inspection, Meter, inspected
from isogloss.base.arrays import Array
from isogloss.base.runtime import open_session

CONTEXT = 64
SURE, LIKELY = 0.5, 0.35
MARGIN = 5  # frames kept on each side of speech
AUDIBLE = 1e-4  # a peak under -80 dB is left as quiet as it is


@dataclass(frozen=True)
class Window:
    """Up to a few seconds of speech, with the longer pauses taken out."""

    samples: Array
    frames: Array  # which of the clip's frames they are

    def times(self, offsets_s: Array) -> Array:
        """Where these moments of the window lie in its clip."""
        frames = np.minimum(offsets_s // VAD_FRAME_S, len(self.frames) - 1).astype(int)
        return np.asarray((self.frames[frames] - frames) * VAD_FRAME_S + offsets_s)


class Vad:
    """Voice activity detection, by the graph of `silero.py`."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._session = open_session(graph)
        self._input = self._session.get_inputs()[0].name  # saved models have their own graph

    def __reduce__(self) -> tuple[type[Vad], tuple[bytes]]:
        return Vad, (self.graph,)

    def inspect(self, clip: Clip) -> Inspection:
        return inspected(lambda meter: self.windows(clip, 10, meter), lambda _: None)

    def scan(self, clip: Clip, meter: Meter) -> Iterator[tuple[Array, Array]]:
        """Each block as (VAD frames, `VAD_FRAME`) samples, with their probabilities of speech."""
        h = c = np.zeros((1, 1, 128), np.float32)
        for wave in read_blocks(clip, meter.notes):
            padded = np.pad(wave, (CONTEXT, -len(wave) % VAD_FRAME))
            frames = padded[CONTEXT:].reshape(-1, VAD_FRAME)
            meter.add(frames, len(wave))
            # The detector misses quiet speech, so it hears every block at full level.
            peak = np.abs(wave).max()
            heard = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + VAD_FRAME)[
                ::VAD_FRAME
            ]
            heard = heard * np.float32(0.5 / peak if peak > AUDIBLE else 1)
            speech, h, c = self._session.run(None, {self._input: heard, "h": h, "c": c})
            yield frames, speech[:, 0]

    def windows(
        self, clip: Clip, longest_s: float, meter: Meter, *, whole_words: bool = False
    ) -> Iterator[Window]:
        # A clip of just `window_s` ends within a frame, and must stay whole as it did in training.
        size = int(min(longest_s / VAD_FRAME_S, np.ceil(clip.window_s / VAD_FRAME_S)))
        wanted = round(clip.most_speech_s / VAD_FRAME_S) if clip.most_speech_s else 2**62
        samples, frames, at = np.zeros((0, VAD_FRAME), np.float32), np.zeros(0, int), 0
        by_pauses = False  # a model of single words must hear a word list one word at a time
        for block, probabilities in self.scan(clip, meter):
            kept = np.flatnonzero(is_speech(probabilities))[:wanted]
            samples, frames = np.concatenate([samples, block[kept]]), np.append(frames, at + kept)
            at, wanted = at + len(block), wanted - len(kept)
            meter.speech_frames += len(kept)
            by_pauses |= clip.window_s < longest_s and len(frames) > size
            while count := (
                _up_to_a_lull(samples, size)
                if whole_words
                else _next_window(frames, size, by_pauses)
            ):
                yield Window(samples[:count].ravel(), frames[:count])
                samples, frames = samples[count:], frames[count:]
            if not wanted:
                break
        if len(frames):  # the rest is shared evenly, so that no window is a stub
            for part in np.array_split(np.arange(len(frames)), -(-len(frames) // size)):
                yield Window(samples[part].ravel(), frames[part])


def quietest_moment(wave: Array, first: int, last: int) -> int:
    """The sample between these at the middle of the quietest fifth of a second."""
    energy, reach = np.square(wave, dtype=float).cumsum(), RATE // 10
    at = np.arange(first, last, VAD_FRAME)
    around = energy.take(at + reach, mode="clip") - energy.take(at - reach, mode="clip")
    return int(at[around.argmin()])


def _up_to_a_lull(samples: Array, size: int) -> int:
    """How many of the waiting frames make a window that ends between words."""
    if len(samples) <= size:
        return 0
    last = min(size, len(samples) - size // 8)  # the rest must be no stub
    return (
        quietest_moment(samples[: size + MARGIN].ravel(), size // 2 * VAD_FRAME, last * VAD_FRAME)
        // VAD_FRAME
    )


def _next_window(frames: Array, size: int, by_pauses: bool) -> int:
    """How many of the waiting frames make a window already, whatever follows them."""
    pauses = np.flatnonzero(np.diff(frames[: 2 * size + 1]) > 1) + 1
    if by_pauses and len(pauses):
        return int(pauses[0] if pauses[0] <= size else pauses[0] // 2)
    return size if len(frames) > 2 * size else 0


def is_speech(probabilities: Array, margin: int = MARGIN) -> Array:
    """Runs of likely speech in which the detector was sure at least once, with a margin."""
    likely = probabilities > LIKELY
    runs = np.cumsum(~likely)
    speech = likely & np.isin(runs, runs[probabilities > SURE])
    return np.convolve(speech, np.ones(2 * margin + 1))[margin : margin + len(speech)] > 0
