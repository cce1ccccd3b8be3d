"""Finds the speech in a clip and cuts it into windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import read_blocks
from isogloss.base.arrays import Array
from isogloss.base.runtime import open_session

TICK = 512  # the detector's step: 32 ms
TICK_S = TICK / RATE
CONTEXT = 64
SURE, LIKELY = 0.5, 0.35
MARGIN = 5  # ticks kept on each side of speech
AUDIBLE = 1e-4  # a peak under -80 dB is left as quiet as it is


@dataclass(frozen=True)
class Window:
    """Up to a few seconds of speech, with the longer pauses taken out."""

    samples: Array
    ticks: Array  # which of the clip's ticks they are

    def times(self, offsets_s: Array) -> Array:
        """Where these moments of the window lie in its clip."""
        ticks = np.minimum(offsets_s // TICK_S, len(self.ticks) - 1).astype(int)
        return np.asarray((self.ticks[ticks] - ticks) * TICK_S + offsets_s)


class SpeechDetector:
    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._session = open_session(graph)

    def scan(self, clip: Clip, meter: Meter) -> Iterator[tuple[Array, Array]]:
        """Each block as (ticks, `TICK`) samples, with every tick's probability of speech."""
        h = c = np.zeros((1, 1, 128), np.float32)
        for wave in read_blocks(clip):
            padded = np.pad(wave, (CONTEXT, -len(wave) % TICK))
            ticks = padded[CONTEXT:].reshape(-1, TICK)
            meter.add(ticks, len(wave))
            # The detector misses quiet speech, so it hears every block at full level.
            peak = np.abs(wave).max()
            heard = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + TICK)[::TICK]
            heard = heard * np.float32(0.5 / peak if peak > AUDIBLE else 1)
            speech, h, c = self._session.run(None, {"ticks": heard, "h": h, "c": c})
            yield ticks, speech[:, 0]

    def windows(
        self, clip: Clip, longest_s: float, meter: Meter, *, whole_words: bool = False
    ) -> Iterator[Window]:
        size = int(min(longest_s, clip.window_s) / TICK_S)
        wanted = round(clip.most_speech_s / TICK_S) if clip.most_speech_s else 2**62
        samples, ticks, at = np.zeros((0, TICK), np.float32), np.zeros(0, int), 0
        by_pauses = False  # a model of single words must hear a word list one word at a time
        for block, probabilities in self.scan(clip, meter):
            kept = np.flatnonzero(is_speech(probabilities))[:wanted]
            samples, ticks = np.concatenate([samples, block[kept]]), np.append(ticks, at + kept)
            at, wanted = at + len(block), wanted - len(kept)
            meter.speech_ticks += len(kept)
            by_pauses |= clip.window_s < longest_s and len(ticks) > size
            while count := (
                _up_to_a_lull(samples, size)
                if whole_words
                else _next_window(ticks, size, by_pauses)
            ):
                yield Window(samples[:count].ravel(), ticks[:count])
                samples, ticks = samples[count:], ticks[count:]
            if not wanted:
                break
        if len(ticks):  # the rest is shared evenly, so that no window is a stub
            for part in np.array_split(np.arange(len(ticks)), -(-len(ticks) // size)):
                yield Window(samples[part].ravel(), ticks[part])


def quietest_moment(wave: Array, first: int, last: int) -> int:
    """The sample between these at the middle of the quietest fifth of a second."""
    energy, reach = np.square(wave, dtype=float).cumsum(), RATE // 10
    at = np.arange(first, last, TICK)
    around = energy.take(at + reach, mode="clip") - energy.take(at - reach, mode="clip")
    return int(at[around.argmin()])


def _up_to_a_lull(samples: Array, size: int) -> int:
    """How many of the waiting ticks make a window that ends between words."""
    if len(samples) <= size:
        return 0
    last = min(size, len(samples) - size // 8)  # the rest must be no stub
    return quietest_moment(samples[: size + MARGIN].ravel(), size // 2 * TICK, last * TICK) // TICK


def _next_window(ticks: Array, size: int, by_pauses: bool) -> int:
    """How many of the waiting ticks make a window already, whatever follows them."""
    pauses = np.flatnonzero(np.diff(ticks[: 2 * size + 1]) > 1) + 1
    if by_pauses and len(pauses):
        return int(pauses[0] if pauses[0] <= size else pauses[0] // 2)
    return size if len(ticks) > 2 * size else 0


def is_speech(probabilities: Array, margin: int = MARGIN) -> Array:
    """Runs of likely speech in which the detector was sure at least once, with a margin."""
    likely = probabilities > LIKELY
    runs = np.cumsum(~likely)
    speech = likely & np.isin(runs, runs[probabilities > SURE])
    return np.convolve(speech, np.ones(2 * margin + 1))[margin : margin + len(speech)] > 0
