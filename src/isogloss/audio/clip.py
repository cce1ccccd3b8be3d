"""A piece of a recording."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError

RATE = 16_000
SHORTEST_S = 0.25  # less than this holds no word
LONGEST_HOURS = 24
SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}


class Transform(Protocol):
    """Changes a block of audio. Its `repr` must name it fully, since that keys the cache."""

    def __call__(self, wave: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Samples:
    """Audio in memory, as float32 of shape (time, channels)."""

    values: Array
    rate: int

    @classmethod
    def of(cls, samples: ArrayLike, rate: int | None) -> Samples:
        """Take floats or PCM integers, with the channels on either axis."""
        values = np.asarray(samples)
        if values.ndim not in (1, 2) or values.dtype.kind not in "fiu":
            raise InputError(
                "Give one file, or samples of shape (time,) or (time, channels). For several "
                "files use `predict_files`, and for a corpus `predict_speakers`."
            )
        if rate is None or not 1_000 <= rate <= 768_000:
            raise InputError("Samples need their rate in hertz, such as rate=16000.")
        if values.dtype.kind != "f":
            full_scale = 2.0 ** (8 * values.dtype.itemsize - 1)
            values = values / full_scale - (values.dtype.kind == "u")
        if values.ndim == 1 or not values.size:
            values = values.reshape(-1, 1)
        elif values.shape[0] < values.shape[1]:
            values = values.T
        return cls(np.ascontiguousarray(values, np.float32), int(rate))

    def __str__(self) -> str:
        return "samples"


@dataclass(frozen=True)
class Clip:
    audio: Path | Samples
    start_s: float = 0.0
    end_s: float | None = None
    channel: int | None = None  # None mixes them all
    transforms: tuple[Transform, ...] = ()
    most_speech_s: float | None = None  # stop listening after this much speech
    window_s: float = math.inf  # cut it into windows of at most this, whatever the encoder allows
    muted: tuple[tuple[float, float], ...] = ()  # stretches of the recording, in seconds


def parse_channel(name: str | int | None) -> int | None:
    if name is None:
        return None
    word = str(name).strip().lower().removesuffix(".0")
    if word.isdecimal():
        return int(word)
    if word not in SIDES:
        raise InputError(f"'{name}' is no channel. Use left, right, or a number counted from 0.")
    return SIDES[word]
