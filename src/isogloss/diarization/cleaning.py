"""Cleaning. A corpus notes it in its `cleaning` column, and a model repeats it."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.audio.clip import RATE, AudioError, Clip, Transform
from isogloss.audio.decode import read_blocks, resample
from isogloss.audio.transforms import Gain
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.files import Paths
from isogloss.base.names import as_list
from isogloss.base.threads import parallel
from isogloss.base.wording import listing

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus

INTERVIEWER = "interviewer"
STEPS = (INTERVIEWER, "music", "noise", "loudness")  # in the order in which they run
LOUDNESS_LUFS, PEAK = -23.0, 0.98
DEMUCS = "hf://htdemucs"  # this form reads safetensors only, never a pickle
FRAME = 512

_lock = threading.Lock()  # PyTorch already uses every core


def parse_steps(names: str | Iterable[str]) -> tuple[str, ...]:
    words = {word for text in as_list(names) for word in text.lower().replace(",", " ").split()}
    if unknown := words - set(STEPS):
        raise InputError(
            f"There is no cleaning called {listing(sorted(unknown))}. Use: {listing(STEPS)}."
        )
    return tuple(step for step in STEPS if step in words)


def cleaned(clip: Clip, steps: Collection[str], segmentation: bytes | None = None) -> Clip:
    if INTERVIEWER in steps:
        from isogloss.diarization.voices import main_informants

        ((clip, _),) = main_informants([clip], (), segmentation)
    changes: dict[str, Transform] = {"music": WithoutMusic(), "noise": WithoutNoise()}
    clip = replace(
        clip, transforms=(*clip.transforms, *(c for step, c in changes.items() if step in steps))
    )
    if "loudness" in steps:
        # One gain for the whole clip, measured with the music, whose removal is too slow to repeat.
        heard = replace(clip, transforms=tuple(t for t in clip.transforms if t != WithoutMusic()))
        clip = replace(clip, transforms=(*clip.transforms, Gain(_gain(heard))))
    return clip


def cleaned_alike(
    corpus: Corpus, steps: Sequence[str], segmentation: bytes | None, interviewers: Paths = ()
) -> list[Clip]:
    """Give each clip those of the steps that its `cleaning` cell does not name."""
    clips, cells = corpus.clips(), list(corpus.table.get("cleaning", [""] * len(corpus)))
    lacking = {cell: set(steps) - set(parse_steps(cell)) for cell in set(cells)}
    if not any(lacking.values()):
        return clips
    if rows := [row for row, cell in enumerate(cells) if INTERVIEWER in lacking[cell]]:
        from isogloss.diarization.voices import main_informants

        people = [[name] for name in corpus.table["speaker"].iloc[rows]]
        found = main_informants([clips[row] for row in rows], interviewers, segmentation, people)
        for row, informant in zip(rows, found, strict=True):
            clips[row] = informant.clip
    pairs = zip(clips, cells, strict=True)
    return list(parallel(lambda pair: cleaned(pair[0], lacking[pair[1]] - {INTERVIEWER}), pairs))


def _gain(clip: Clip) -> float:
    """What brings the clip to the usual loudness (ITU-R BS.1770), or as near as its peak allows."""
    from pyloudnorm import Meter

    powers, weights, peak = [], [], 0.0
    try:
        for wave in read_blocks(clip):
            loudness = Meter(RATE).integrated_loudness(np.resize(wave, max(len(wave), RATE // 2)))
            peak = max(peak, float(np.abs(wave).max()))
            if np.isfinite(loudness):
                powers.append(10 ** (loudness / 10))
                weights.append(len(wave))
    except AudioError:  # whoever reads the clip next reports it
        return 1.0
    if not powers:
        return 1.0
    return round(
        min(
            float(np.sqrt(10 ** (LOUDNESS_LUFS / 10) / np.average(powers, weights=weights))),
            PEAK / peak,
        ),
        5,
    )


@dataclass(frozen=True)
class WithoutNoise:
    """Spectral gating, with the quietest tenth of the audio as the sample of the noise."""

    def __call__(self, wave: Array) -> Array:
        from noisereduce import reduce_noise

        frames = wave[: len(wave) // FRAME * FRAME].reshape(-1, FRAME)
        quietest = frames[np.argsort(frames.std(axis=1))[: len(frames) // 10]].ravel()
        if len(quietest) < 2 * FRAME:
            return wave
        quiet = reduce_noise(
            wave,
            RATE,
            stationary=True,
            y_noise=quietest,
            prop_decrease=0.9,
            n_fft=FRAME,
            freq_mask_smooth_hz=64,
            time_mask_smooth_ms=32,
        )
        return np.asarray(quiet, np.float32)


@dataclass(frozen=True)
class WithoutMusic:
    """The vocals, as Demucs separates them."""

    def __call__(self, wave: Array) -> Array:
        with _lock:
            model = _demucs()
            import torch
            from demucs.apply import apply_model

            mean, spread = wave.mean(), wave.std() + 1e-8
            mix = torch.from_numpy(resample((wave - mean) / spread, RATE, model.samplerate))
            with torch.no_grad():
                sources = apply_model(model, mix.expand(1, model.audio_channels, -1), shifts=0)
        vocals = sources[0, model.sources.index("vocals")].mean(dim=0).numpy()
        return resample(vocals * spread, model.samplerate, RATE, len(wave))


@cache
def _demucs() -> Any:
    with needs_extra("Removing music", "music"):
        from demucs.pretrained import get_model
    try:
        return get_model(DEMUCS)
    except Exception as error:  # the hub's client and its HTTP library share no base class
        raise InputError(
            f"Cannot get Demucs from Hugging Face ({type(error).__name__}). Check the network, "
            "or prepare the corpus without `--clean music`."
        ) from error
