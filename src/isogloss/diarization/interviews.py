"""Listens to one recording for `prepare`."""

from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE, SHORTEST_S, VAD_FRAME_S, Clip
from isogloss.audio.inspection import Meter
from isogloss.audio.vad import Vad, is_speech
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.diarization.diarizer import diarize
from isogloss.diarization.pyannote import diarize_with
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embedding
from isogloss.diarization.voices import alone

SMOOTHING = 5  # frames: a pause, not the closure of a stop


@dataclass(frozen=True)
class Interview:
    duration_s: float
    loudness: Array  # one value a VAD frame, to find pauses by
    turns: list[Array]  # of each voice, the most talkative first
    embeddings: Array


def listen(clip: Clip, vad: Vad, diarizer: str | None, voices: int | None) -> Interview:
    """With `voices=1`, all speech is one person's and nothing is diarized."""
    meter, speech = Meter(), [np.zeros(0, bool)]
    loudness: list[Array] = [np.zeros(0, np.float32)]
    for frames, probabilities in vad.scan(clip, meter):
        loudness.append(frames.std(axis=1))
        speech.append(is_speech(probabilities, margin=2))
    duration_s = meter.samples / RATE
    if voices == 1 or duration_s < SHORTEST_S:
        turns = [spans.runs(np.concatenate(speech), VAD_FRAME_S)]
    else:
        turns = diarize_with(diarizer, clip, voices) if diarizer else diarize(clip, voices)
    turns = [own.clip(0, duration_s) for own in turns if len(own)]
    embeddings = [
        speaker_embedding(clip, alone(turns, voice)) if voices != 1 else np.zeros(WIDTH)
        for voice in range(len(turns))
    ]
    smooth = np.convolve(
        np.pad(np.concatenate(loudness), SMOOTHING // 2 + 1), np.ones(SMOOTHING, np.float32), "same"
    )
    return Interview(
        duration_s, smooth[SMOOTHING // 2 + 1 :], turns, np.reshape(embeddings, (-1, WIDTH))
    )
