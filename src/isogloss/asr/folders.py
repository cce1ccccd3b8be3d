"""Recognisers in the form that runs: CTranslate2 for Whisper, and ONNX for the others."""

import shutil
from functools import partial
from pathlib import Path

from isogloss.asr.ctc import GRAPH, Ctc, convert_ctc
from isogloss.asr.words import Recogniser
from isogloss.base import hub
from isogloss.base.cache import cache_key, cached_folder
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.devices import whisper_device
from isogloss.base.errors import InputError
from isogloss.encoders.wav2vec import Wav2VecFamily
from isogloss.recipe.settings import Recognition

VERSION = 3  # raise it when a change to the code changes the words, to retire cached ones
READY_MADE = ("model.bin", "config.json", "tokenizer.json", "vocabulary.json vocabulary.txt")


def converted(name: str, int8: bool) -> Path:
    """It is made once, and kept in the cache."""
    facts = VERSION, name, hub.version(name), int8
    return cached_folder("recognisers", cache_key(facts)[:32], partial(convert, name, int8))


def convert(name: str, int8: bool, folder: Path) -> None:
    checkpoint = Checkpoint(name)
    if "model_type" not in checkpoint.config:  # CTranslate2's config.json has none
        for path in (hub.fetch(name, *choices.split()) for choices in READY_MADE):
            shutil.copyfile(path, folder / path.name)
        return
    require_recogniser(checkpoint)
    with checkpoint.reading():
        if checkpoint.model_type == "whisper":
            from isogloss.asr.conversion import convert_whisper

            convert_whisper(checkpoint, folder, int8)
        else:
            convert_ctc(checkpoint, folder, int8)


def require_recogniser(checkpoint: Checkpoint) -> None:
    remedy = "Name a Whisper, wav2vec 2.0, HuBERT or WavLM model of transformers."
    checkpoint.require_type("whisper", *Wav2VecFamily.model_types, remedy=remedy)


def open_recogniser(folder: Path, settings: Recognition, device: str) -> Recogniser:
    if (folder / GRAPH).is_file():
        return Ctc(folder)
    from isogloss.asr.whisper import Whisper

    try:
        return Whisper(
            folder, settings.language, settings.beams, settings.int8, whisper_device(device)
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"CTranslate2 cannot run the Whisper in {folder} ({error}). Delete that folder, "
            "check the model that it came from, or use --device cpu."
        ) from error
