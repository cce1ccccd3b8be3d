"""Forecasts a run's time, memory, disk and download, from a trial on this machine."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection, Meter
from isogloss.audio.silero import silero_vad
from isogloss.base import hub
from isogloss.base.arrays import Array, spread_over
from isogloss.base.checkpoint import WEIGHTS
from isogloss.base.graph import Graph
from isogloss.base.runtime import open_session
from isogloss.base.threads import CORES, parallel
from isogloss.encoders.building import encoder_size
from isogloss.encoders.encoder import FRAME_S
from isogloss.features.augmentation import copy_shares
from isogloss.features.cache import HEADER_BYTES, packed
from isogloss.features.extractor import FeatureExtractor
from isogloss.recipe.settings import Recipe

TRIAL_CLIPS, TRIAL_S = 200, 120  # at most, with so much speech in all
FOLDS = 10
DISK_BLOCK = 4096
WINDOW_OPERATIONS = 1e8  # pooling a window takes as long as so many in one large product
TRIAL_SHARE = 0.05  # of the speech, so that a small corpus has a short trial
PROGRAM_GB, RECOGNISER_BYTES = 0.4, 3e8
EFFICIENCY = 0.7  # of an encoder, against one large product in int8
SMALL_PRODUCTS = 3  # and its products run this much slower


class Forecast(Struct, frozen=True):
    """From an empty cache, on the CPU. A network says how long it needs when it starts."""

    listening_s: float
    train_s: float | None
    evaluate_s: float | None  # in ten folds
    cache_gb: float
    memory_gb: float | None  # at its peak
    download_gb: float  # of the models that are not here yet


def forecast(
    clips: Sequence[Clip], inspections: Sequence[Inspection], speakers: int, recipe: Recipe
) -> Forecast | None:
    speech_s = np.array([inspection.speech_s for inspection in inspections])
    if not len(spoken := np.flatnonzero(speech_s)):
        return None
    # Nothing large is fetched for a forecast. An encoder that is not here is judged by its size.
    frozen = [one for one in recipe.encoders if recipe.has_frozen_encoder and one.has_layers]
    sizes = [encoder_size(one) for one in frozen]
    is_here = not any(hub.download_bytes(one.name, *WEIGHTS) for one in frozen)
    extractor = (
        FeatureExtractor.build(recipe)
        if is_here
        else FeatureExtractor(silero_vad(), recipe.encoder.window_s)
    )
    took_s, size = _trial(extractor, [clips[row] for row in spoken.tolist()], speech_s[spoken])
    if not is_here:
        took_s += sum(one.operations for one in sizes) / _int8_rate() / EFFICIENCY
        size += (
            sum(one.layers if recipe.stacks else 1 for one in sizes)
            * max(one.width for one in sizes)
            / FRAME_S
        )
    windows = int(np.ceil(speech_s / extractor.window_s).sum())
    copies = sum(copy_shares(recipe.augment, windows).values()) + recipe.augment.voices
    heard_s, files = speech_s.sum() * (1 + copies), len(spoken) + copies * windows
    listening_s, download = (
        float(took_s * heard_s),
        sum(hub.download_bytes(n, *WEIGHTS) for n in set(recipe.models)),
    )
    cache_gb = float(size * heard_s + files * (HEADER_BYTES + DISK_BLOCK / 2)) / 1e9
    if recipe.network:
        return Forecast(listening_s, None, None, cache_gb, None, download / 1e9)
    examples = min(round(windows * (1 + copies)) + speakers, recipe.most_examples)
    parts = sum(one.layers for one in sizes) if recipe.stacks and sizes else 1
    fit_s = parts * _fitting_s(recipe, round(windows * (1 + copies)), float(speech_s.sum()))
    # An encoder is held as a graph and as a session. Each regression has an inverse.
    squares = 3 + (parts if recipe.stacks else len(recipe.ridge))
    held = 3 * sum(one.bytes for one in sizes) + examples * (
        parts * recipe.units * recipe.components + 4 * squares * examples
    )
    memory_gb = PROGRAM_GB + (held + RECOGNISER_BYTES * len(recipe.recognition.recognisers)) / 1e9
    return Forecast(
        listening_s,
        listening_s + fit_s,
        listening_s + FOLDS * fit_s,
        cache_gb,
        memory_gb,
        download / 1e9,
    )


def _trial(
    extractor: FeatureExtractor, clips: Sequence[Clip], speech_s: Array
) -> tuple[float, float]:
    """The seconds and the bytes that a second of speech takes."""
    longest_s = 2 * extractor.window_s
    wanted_s = min(TRIAL_S, TRIAL_SHARE * speech_s.sum()) / (1 + 5 * bool(extractor.transcriber))
    count = int(np.clip(wanted_s / min(float(speech_s.mean()), longest_s), CORES, TRIAL_CLIPS))
    trial = [replace(clips[at], most_speech_s=longest_s) for at in spread_over(len(clips), count)]

    def extract(clip: Clip) -> tuple[float, int]:
        windows = [features for _, features in extractor.extract(clip, Meter())]
        return sum(one.seconds for one in windows), sum(len(packed(one)) for one in windows)

    extract(replace(trial[0], most_speech_s=1))  # the first call also sets things up
    started = time.perf_counter()
    heard_s, size = np.sum(list(parallel(extract, trial)), axis=0) + 1e-3
    return float((time.perf_counter() - started) / heard_s), float(size / heard_s)


def _int8_rate() -> float:
    """Operations a second, on all cores."""
    graph, square = Graph(), np.ones((1024, 1024), np.float32)
    product = graph.linear("x", square, square[0], int8=True)
    session, count = open_session(graph.serialise(["x"], [product])), 10 * CORES
    started = time.perf_counter()
    list(parallel(lambda _: session.run(None, {"x": square})[0][0, 0], range(count)))
    return count * 2 * len(square) ** 3 / (time.perf_counter() - started)


def _fitting_s(recipe: Recipe, windows: int, speech_s: float) -> float:
    """Its operations, at the rate of one large product."""
    square = np.ones((800, 800), np.float32)
    started = time.perf_counter()
    square @ square.copy()
    rate = 2 * len(square) ** 3 / (time.perf_counter() - started)
    examples, features = min(windows, recipe.most_examples), recipe.units * recipe.components
    pooling = speech_s / FRAME_S * 2 * recipe.components * (512 + 2 * recipe.units)
    solving = examples**2 * features + 2 * (1 if recipe.stacks else len(recipe.ridge)) * examples**3
    return float(SMALL_PRODUCTS * pooling + WINDOW_OPERATIONS * windows + solving) / rate + 1
