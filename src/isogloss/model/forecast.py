"""Forecasts a run's time and disk from a trial on a few clips, on this machine."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection, Meter
from isogloss.base.arrays import spread_over
from isogloss.base.threads import CORES, parallel
from isogloss.encoders.encoder import FRAME_S
from isogloss.features.augmentation import copy_shares
from isogloss.features.cache import HEADER_BYTES, packed
from isogloss.features.extractor import FeatureExtractor
from isogloss.recipe.settings import Recipe

TRIAL_CLIPS, TRIAL_S = 200, 120  # at most, with so much speech in all
FOLDS = 10
DISK_BLOCK = 4096
WINDOW_OPERATIONS = 1e8  # pooling a window takes as long as so many in one large product
SMALL_PRODUCTS = 3  # and its products run this much slower


class Forecast(Struct, frozen=True):
    """From an empty cache, on the CPU. A network says how long it needs when it starts."""

    listening_s: float
    train_s: float | None
    evaluate_s: float | None  # in ten folds
    cache_gb: float


def forecast(
    clips: Sequence[Clip], inspections: Sequence[Inspection], recipe: Recipe
) -> Forecast | None:
    speech_s = np.array([inspection.speech_s for inspection in inspections])
    if not len(spoken := np.flatnonzero(speech_s)):
        return None
    extractor, window_s = FeatureExtractor.build(recipe), recipe.encoder.window_s
    usual_s = min(float(speech_s[spoken].mean()), 2 * window_s)
    count = int(
        np.clip(TRIAL_S / usual_s / (1 + 5 * bool(extractor.transcriber)), CORES, TRIAL_CLIPS)
    )
    trial = [
        replace(clips[row], most_speech_s=2 * window_s)
        for row in spoken[spread_over(len(spoken), count)]
    ]

    def extract(clip: Clip) -> tuple[float, int]:
        windows = [features for _, features in extractor.extract(clip, Meter())]
        return sum(one.seconds for one in windows), sum(len(packed(one)) for one in windows)

    extract(replace(trial[0], most_speech_s=1))  # the first call also sets things up
    started = time.perf_counter()
    heard_s, size = np.sum(list(parallel(extract, trial)), axis=0)
    took_s, windows = time.perf_counter() - started, int(np.ceil(speech_s / window_s).sum())
    copies = sum(copy_shares(recipe.augment, windows).values()) + recipe.augment.voices
    scale = speech_s.sum() * (1 + copies) / max(heard_s, 1e-3)
    listening_s, files = float(took_s * scale), len(spoken) + copies * windows
    cache_gb = float(size * scale + files * (HEADER_BYTES + DISK_BLOCK / 2)) / 1e9
    if recipe.network:
        return Forecast(listening_s, None, None, cache_gb)
    fit_s = _fitting_s(recipe, round(windows * (1 + copies)), float(speech_s.sum()))
    return Forecast(listening_s, listening_s + fit_s, listening_s + FOLDS * fit_s, cache_gb)


def _fitting_s(recipe: Recipe, windows: int, speech_s: float) -> float:
    """Its operations, at the rate of one large product."""
    square = np.ones((1500, 1500), np.float32)
    started = time.perf_counter()
    square @ square.copy()
    rate = 2 * len(square) ** 3 / (time.perf_counter() - started)
    examples, features = min(windows, recipe.most_examples), recipe.units * recipe.components
    pooling = speech_s / FRAME_S * 2 * recipe.components * (512 + 2 * recipe.units)
    solving = examples**2 * features + 2 * len(recipe.ridge) * examples**3
    return float(SMALL_PRODUCTS * pooling + WINDOW_OPERATIONS * windows + solving) / rate + 1
