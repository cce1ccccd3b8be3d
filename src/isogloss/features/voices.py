"""Renders speech in other people's voices, so that a model cannot lean on the voice."""

import threading
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.audio.clip import RATE, AudioError, Clip, Transform, fingerprint
from isogloss.audio.decode import read_blocks
from isogloss.audio.praat import praat, require_praat
from isogloss.audio.transforms import ShiftedVoice
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, needs_extra
from isogloss.corpus.layouts import audio_files

# A low and a high man's voice, and a low and a high woman's.
USUAL_VOICES = (
    ShiftedVoice(100, 2450),
    ShiftedVoice(135, 2600),
    ShiftedVoice(185, 2800),
    ShiftedVoice(230, 2950),
)
KNNVC = "voice_conversion_models/multilingual/multi-dataset/knnvc"
MOST_BLOCKS = 10  # of a reference: five minutes

_lock = threading.Lock()  # PyTorch already uses every core


def reference_voices(folder: str | None, conversion: str) -> list[Transform]:
    if conversion == "shift":
        require_praat("Shifting voices")
    if folder is None:
        if conversion == "shift":
            return list(USUAL_VOICES)
        raise InputError(
            "kNN-VC needs reference voices. Name their folder as `augment.references`."
        )
    voices: list[Transform] = []
    for path in audio_files(Path(folder)):
        try:
            wave = next(read_blocks(Clip(path)), np.zeros(1, np.float32))
            if conversion == "shift":
                voices.append(ShiftedVoice(*map(round, praat("voice_of", wave))))
            else:
                voices.append(ConvertedVoice(fingerprint(Clip(path)), path))
        except AudioError as error:
            raise InputError(f"{path}: {error}") from error
    return voices


@dataclass(frozen=True)
class ConvertedVoice:
    """kNN-VC (Baas, van Niekerk and Kamper, 2023), through Coqui TTS."""

    fingerprint: str
    reference: Path = field(repr=False)

    def __call__(self, wave: Array) -> Array:
        with _lock:
            converter = _converter()
            import torch

            with torch.inference_mode():
                model, frames = converter.vc_model, _reference_frames(self)
                source = model.get_features(torch.from_numpy(wave)[None], vad_trigger_level=0)
                converted = converter.vocoder_model.inference(model.match(source, frames))
        return np.asarray(converted.squeeze().cpu().numpy(), np.float32)


@cache
def _reference_frames(voice: ConvertedVoice) -> Any:
    import torch

    blocks = islice(read_blocks(Clip(voice.reference)), MOST_BLOCKS)
    features = _converter().vc_model.get_features
    return torch.cat(
        [
            features(torch.from_numpy(b)[None], vad_trigger_level=0)
            for b in blocks
            if len(b) > RATE // 10
        ]
    )


@cache
def _converter() -> Any:
    with needs_extra("Neural voice conversion", "voices"):
        from TTS.api import TTS
    try:
        return TTS(KNNVC, progress_bar=False).voice_converter
    except Exception as error:  # its downloader, its HTTP library and PyTorch share no base class
        raise InputError(
            f"Cannot get kNN-VC's weights ({type(error).__name__}). Check the network, or set "
            '`augment.conversion = "shift"`.'
        ) from error
