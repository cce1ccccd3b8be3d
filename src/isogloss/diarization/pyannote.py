"""Diarization by a pipeline of pyannote.audio, as in the papers."""

import os
import threading
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read
from isogloss.base import spans
from isogloss.base.errors import InputError, needs_extra
from isogloss.diarization.diarizer import SILENCE, Diarization
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embedding

USUAL = "pyannote/speaker-diarization-community-1"

_lock = threading.Lock()  # PyTorch already uses every core


@cache
def _pipeline(name: str) -> Any:
    os.environ["PYANNOTE_METRICS_ENABLED"] = "false"  # or it reports each recording's length
    with needs_extra("Diarization with pyannote", "pyannote"):
        from pyannote.audio import Pipeline
    remedy = "Accept its terms on Hugging Face and run `hf auth login`, or name its folder."
    try:
        pipeline = Pipeline.from_pretrained(name)
    except Exception as error:  # its own errors, the hub's and PyTorch's
        raise InputError(
            f"Cannot load the pipeline '{name}' ({type(error).__name__}). {remedy}"
        ) from error
    if pipeline is None:
        raise InputError(f"Cannot load the pipeline '{name}'. {remedy}")
    if type(pipeline).__name__ != "SpeakerDiarization":  # pyannote's cloud pipelines upload audio
        raise InputError(f"'{name}' does not diarize on this machine. Use {USUAL}.")
    return pipeline


def diarize_with(name: str, clip: Clip, voices: int | None = None) -> Diarization:
    """It holds the whole recording in memory."""
    with _lock:
        pipeline = _pipeline(USUAL if name == "pyannote" else name)
        import torch

        audio = {"waveform": torch.from_numpy(wave := read(clip))[None], "sample_rate": RATE}
        result = pipeline(audio, num_speakers=voices)
    found = getattr(result, "speaker_diarization", result)
    turns = [
        np.array([tuple(turn) for turn in found.label_timeline(label)]) for label in found.labels()
    ]
    turns = sorted((spans.union([own]) for own in turns), key=spans.seconds, reverse=True)
    turns = [own.clip(0, len(wave) / RATE) for own in turns]
    apart = map(replace(SILENCE, turns=turns).alone, range(len(turns)))
    embeddings = [speaker_embedding(clip, own) for own in apart]
    return Diarization(turns, np.reshape(embeddings, (-1, WIDTH)))
