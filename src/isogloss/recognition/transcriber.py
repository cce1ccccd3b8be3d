"""One recogniser or several, on recordings of any length."""

import time
from collections.abc import Callable, Sequence
from copy import replace
from pathlib import Path

import numpy as np

from isogloss.audio.clip import Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import AudioError
from isogloss.audio.inspection import Inspection
from isogloss.audio.mel import levelled
from isogloss.audio.speech import SpeechDetector, Window
from isogloss.base.devices import known_device
from isogloss.base.errors import needs_extra
from isogloss.base.threads import parallel
from isogloss.recognition.ctc import LONGEST_S
from isogloss.recognition.folders import VERSION, converted, open_recogniser
from isogloss.recognition.settings import Recognition
from isogloss.recognition.transcript import CORRECTED, FUSED, Opinion, Transcript
from isogloss.recognition.voting import align, elect
from isogloss.recognition.words import Word, joined

type Correct = Callable[[Sequence[Word]], list[Word]]


class Transcriber:
    def __init__(self, settings: Recognition, folders: Sequence[Path], device: str = "cpu") -> None:
        """`folders` are as `converted` gives them."""
        self.folders, self.weights = list(folders), settings.votes
        self.identity = repr((VERSION, settings, [folder.name for folder in folders]))
        self.names = [
            f"{name} ({at})" if settings.recognisers.count(name) > 1 else name
            for at, name in enumerate(settings.recognisers, 1)
        ]
        self._recognisers = [open_recogniser(f, settings, known_device(device)) for f in folders]
        self.correct: Correct | None = None
        if settings.correct:
            with needs_extra("Correction", "neural"):
                from isogloss.recognition.correction import Corrector
            self.correct = Corrector(settings.correct)

    @classmethod
    def build(cls, settings: Recognition, device: str = "cpu") -> Transcriber:
        return cls(settings, [converted(n, settings.int8) for n in settings.recognisers], device)

    def text(self, window: Window) -> str:
        return joined(list(self._opinions(window).values())[-1].words)

    def transcribe(self, clip: Clip, detector: SpeechDetector) -> Transcript:
        """Only speech is heard, so silence gives no text."""
        meter = Meter()
        windows = detector.windows(clip, LONGEST_S, meter, whole_words=True)
        try:
            parts = list(parallel(lambda window: self._opinions(window, clip.start_s), windows))
        except AudioError as error:
            return Transcript(clip, Inspection.failed(error))
        transcript = Transcript(clip, Inspection.of(meter))
        opinions = {
            name: Opinion(
                [word for part in parts for word in part[name].words],
                sum(part[name].took_s for part in parts),
            )
            for name in (parts[0] if transcript.status == "ok" else ())
        }
        return replace(transcript, opinions=opinions)

    def _opinions(self, window: Window, start_s: float = 0.0) -> dict[str, Opinion]:
        wave, opinions, first = levelled(window.samples), {}, time.perf_counter()
        for name, recogniser in zip(self.names, self._recognisers, strict=True):
            started = time.perf_counter()
            words = placed(recogniser.words(wave), window, start_s)
            opinions[name] = Opinion(words, time.perf_counter() - started)
        if len(opinions) > 1:
            words = elect(align([opinion.words for opinion in opinions.values()]), self.weights)
            opinions[FUSED] = Opinion(words, time.perf_counter() - first)
        if self.correct:
            opinions[CORRECTED] = Opinion(self.correct(words), time.perf_counter() - first)
        return opinions


def placed(words: Sequence[Word], window: Window, start_s: float = 0.0) -> list[Word]:
    """From their times in a window, whose pauses were taken out, to those in the recording."""
    spans = np.reshape([(w.start_s, max(w.end_s - 1e-3, w.start_s)) for w in words], (-1, 2))
    times = (start_s + window.times(spans)).round(2).tolist()
    return [
        replace(word, start_s=start, end_s=end, confidence=round(word.confidence, 4))
        for word, (start, end) in zip(words, times, strict=True)
    ]
