"""Listens to one recording for `prepare`."""

from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE, SHORTEST_S, Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.speech import TICK_S, SpeechDetector, is_speech
from isogloss.base.arrays import Array
from isogloss.speech import spans
from isogloss.speech.diarization import diarize
from isogloss.speech.pyannote import diarize_with
from isogloss.speech.voiceprints import WIDTH, voiceprint
from isogloss.speech.voices import alone

SMOOTHING = 5  # ticks: a pause, not the closure of a stop


@dataclass(frozen=True)
class Interview:
    duration_s: float
    loudness: Array  # one value a tick, to find pauses by
    turns: list[Array]  # of each voice, the most talkative first
    prints: Array


def listen(
    clip: Clip, detector: SpeechDetector, diarizer: str | None, voices: int | None
) -> Interview:
    """With `voices=1`, all speech is one person's and nothing is diarized."""
    meter, speech = Meter(), [np.zeros(0, bool)]
    loudness: list[Array] = [np.zeros(0, np.float32)]
    for ticks, probabilities in detector.scan(clip, meter):
        loudness.append(ticks.std(axis=1))
        speech.append(is_speech(probabilities, margin=2))
    duration_s = meter.samples / RATE
    if voices == 1 or duration_s < SHORTEST_S:
        turns = [spans.runs(np.concatenate(speech), TICK_S)]
    else:
        turns = diarize_with(diarizer, clip, voices) if diarizer else diarize(clip, voices)
    turns = [own.clip(0, duration_s) for own in turns if len(own)]
    prints = [
        voiceprint(clip, alone(turns, voice)) if voices != 1 else np.zeros(WIDTH)
        for voice in range(len(turns))
    ]
    smooth = np.convolve(
        np.pad(np.concatenate(loudness), SMOOTHING // 2 + 1), np.ones(SMOOTHING, np.float32), "same"
    )
    return Interview(
        duration_s, smooth[SMOOTHING // 2 + 1 :], turns, np.reshape(prints, (-1, WIDTH))
    )
