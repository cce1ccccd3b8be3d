"""One recogniser or several, on recordings of any length."""

import time
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.asr.alignment import timed_like
from isogloss.asr.ctc import LONGEST_S
from isogloss.asr.folders import VERSION, converted, open_recogniser
from isogloss.asr.transcript import CORRECTED, FUSED, Hypothesis, Transcript
from isogloss.asr.voting import align, elect
from isogloss.asr.words import Word, joined
from isogloss.audio.clip import RATE, Clip
from isogloss.audio.inspection import Meter, inspected
from isogloss.audio.mel import levelled
from isogloss.audio.vad import Vad, Window
from isogloss.base.cache import cached_folder
from isogloss.base.devices import known_device
from isogloss.base.errors import needs_extra
from isogloss.base.files import read_files, write_files
from isogloss.base.progress import tell
from isogloss.base.threads import parallel
from isogloss.recipe.settings import Recognition

type Correct = Callable[[Sequence[Word]], list[Word]]


class Transcriber:
    def __init__(self, settings: Recognition, folders: Sequence[Path], device: str = "cpu") -> None:
        """`folders` are as `converted` gives them."""
        self.settings, self.folders, self.weights = settings, list(folders), settings.votes
        self.identity = repr((VERSION, settings, [folder.name for folder in folders]))
        self.names = [
            f"{name} ({at})" if settings.recognisers.count(name) > 1 else name
            for at, name in enumerate(settings.recognisers, 1)
        ]
        self._recognisers = [open_recogniser(f, settings, known_device(device)) for f in folders]
        self.correct: Correct | None = None
        if settings.correct:
            with needs_extra("Correction", "neural"):
                from isogloss.asr.correction import Corrector
            self.correct = Corrector(settings.correct)

    @classmethod
    def build(cls, settings: Recognition, device: str = "cpu") -> Transcriber:
        return cls(settings, [converted(n, settings.int8) for n in settings.recognisers], device)

    def __reduce__(self) -> tuple[Any, ...]:
        """It takes its recognisers along, since their folders may be gone or on another machine."""
        return _unpickled, (self.settings, [(f.name, read_files(f)) for f in self.folders])

    def text(self, window: Window) -> str:
        return joined(list(self._hypotheses(window).values())[-1].words)

    def transcribe(self, clip: Clip, vad: Vad) -> Transcript:
        """Only speech is heard, so silence gives no text."""
        parts: list[dict[str, Hypothesis]] = []

        def recognise(meter: Meter) -> Iterator[dict[str, Hypothesis]]:
            windows = vad.windows(clip, LONGEST_S, meter, whole_words=True)
            return parallel(lambda window: self._hypotheses(window, clip.start_s), windows)

        transcript = Transcript(clip, inspected(recognise, parts.append))
        tell(transcript.inspection.flaws(clip.audio))
        hypotheses = {
            name: Hypothesis(
                [word for part in parts for word in part[name].words],
                sum(part[name].took_s for part in parts),
            )
            for name in (parts[0] if transcript.status == "ok" else ())
        }
        return replace(transcript, hypotheses=hypotheses)

    def align(self, clip: Clip, vad: Vad, said: Sequence[str]) -> list[Word]:
        """These words, which the clip holds in this order, with their times.

        Recognised words share them out among the windows. Within each, Whisper's attention
        times them.
        """
        windows = list(vad.windows(clip, LONGEST_S, Meter(), whole_words=True))
        spans = [clip.start_s + w.times(np.array([0, len(w.samples) - 1]) / RATE) for w in windows]
        force = getattr(self._recognisers[0], "aligned", None)
        if not windows:
            return []
        heard = [] if force and len(windows) == 1 else self.transcribe(clip, vad).words
        words = timed_like(said, heard, (spans[0][0], spans[-1][1]))
        middles = [(word.start_s + word.end_s) / 2 for word in words]
        owners = np.searchsorted([start for start, _ in spans[1:]], middles, "right")
        for at, window in enumerate(windows):
            first, last = np.searchsorted(owners, [at, at + 1]).tolist()
            if force and (own := said[first:last]):
                forced = placed(
                    force(levelled(window.samples), " ".join(own)), window, clip.start_s
                )
                words[first:last] = timed_like(own, forced, (spans[at][0], spans[at][1]))
        return words

    def _hypotheses(self, window: Window, start_s: float = 0.0) -> dict[str, Hypothesis]:
        wave, hypotheses, first = levelled(window.samples), {}, time.perf_counter()
        for name, recogniser in zip(self.names, self._recognisers, strict=True):
            started = time.perf_counter()
            words = placed(recogniser.words(wave), window, start_s)
            hypotheses[name] = Hypothesis(words, time.perf_counter() - started)
        if len(hypotheses) > 1:
            words = elect(
                align([hypothesis.words for hypothesis in hypotheses.values()]), self.weights
            )
            hypotheses[FUSED] = Hypothesis(words, time.perf_counter() - first)
        if self.correct:
            hypotheses[CORRECTED] = Hypothesis(self.correct(words), time.perf_counter() - first)
        return hypotheses


def _unpickled(settings: Recognition, folders: list[tuple[str, dict[str, bytes]]]) -> Transcriber:
    kept = [cached_folder("recognisers", name, partial(write_files, own)) for name, own in folders]
    return Transcriber(settings, kept)


def placed(words: Sequence[Word], window: Window, start_s: float = 0.0) -> list[Word]:
    """From their times in a window, whose pauses were taken out, to those in the recording."""
    spans = np.reshape([(w.start_s, max(w.end_s - 1e-3, w.start_s)) for w in words], (-1, 2))
    times = (start_s + window.times(spans)).round(2).tolist()
    return [
        replace(word, start_s=start, end_s=end, confidence=round(word.confidence, 4))
        for word, (start, end) in zip(words, times, strict=True)
    ]
