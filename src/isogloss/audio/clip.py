"""A piece of a recording."""

import hashlib
import math
import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError

RATE = 16_000
VAD_FRAME = 512  # samples in a step of the speech detector: 32 ms
VAD_FRAME_S = VAD_FRAME / RATE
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
        try:
            values = np.asarray(samples)
        except ValueError:  # its parts differ in shape
            values = np.asarray(None)
        if values.ndim not in (1, 2) or values.dtype.kind not in "fiu":
            raise InputError(
                "Give a file, its bytes, samples of shape (time,) or (time, channels), a Hugging "
                "Face row, or a list of those. Give a rate as `rate=`, or in a row with `array` "
                "and `sampling_rate`. For a corpus, use `predict_speakers`."
            )
        if rate is None or not 1_000 <= rate <= 768_000:
            raise InputError("Samples need their rate in hertz, such as rate=16000.")
        if values.dtype.kind != "f":
            # A list of 16-bit samples becomes an array of 64 bits.
            is_narrow = values.dtype.kind == "i" and np.abs(values).max(initial=0) <= 2**15
            full_scale = 2.0 ** (8 * min(values.dtype.itemsize, 2 if is_narrow else 8) - 1)
            values = values / full_scale - (values.dtype.kind == "u")
        if values.ndim == 1 or not values.size:
            values = values.reshape(-1, 1)
        elif values.shape[0] < values.shape[1]:
            values = values.T
        return cls(np.ascontiguousarray(values, np.float32), int(rate))

    def __str__(self) -> str:
        return "samples"


@dataclass(frozen=True, eq=False)
class FileContent:
    """An audio file in memory."""

    content: bytes = field(repr=False)
    name: str | None = None

    def __str__(self) -> str:
        return self.name or "bytes"


@dataclass(frozen=True)
class Clip:
    audio: Path | FileContent | Samples
    start_s: float = 0.0
    end_s: float | None = None
    channel: int | None = None  # None mixes them all
    transforms: tuple[Transform, ...] = ()
    most_speech_s: float | None = None  # stop listening after this much speech
    window_s: float = math.inf  # cut it into windows of at most this, whatever the encoder allows
    muted: tuple[tuple[float, float], ...] = ()  # stretches of the recording, in seconds

    @property
    def path(self) -> str | None:
        """Its file's name, if it has one."""
        if isinstance(self.audio, Path):
            return str(self.audio)
        return self.audio.name if isinstance(self.audio, FileContent) else None


def parse_channel(name: str | int | None) -> int | None:
    word = str(name).strip().lower().removesuffix(".0")
    if name is None or word in ("mix", "average"):
        return None
    if word.isdecimal():
        return int(word)
    if word not in SIDES:
        raise InputError(
            f"'{name}' is no channel. Use left, right, mix, or a number counted from 0."
        )
    return SIDES[word]


class AudioError(InputError):
    """A recording cannot be read. The message leaves it to the caller to name the file."""


def require_readable(path: Path) -> None:
    if not os.path.isfile(path):
        raise AudioError("there is no such file. Check its name and folder.")
    if not os.access(path, os.R_OK):
        raise AudioError("you may not read it. Check its permissions.")


def fingerprint(clip: Clip) -> str:
    """The same for the same audio, wherever its file lies."""
    if isinstance(clip.audio, Samples):
        content = f"{hashlib.sha256(clip.audio.values.data).hexdigest()} {clip.audio.rate}"
    elif isinstance(clip.audio, FileContent):
        content = hashlib.sha256(clip.audio.content).hexdigest()
    else:
        require_readable(clip.audio)
        status = clip.audio.stat()
        content = _digest(clip.audio, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    part = (clip.start_s, clip.end_s, clip.channel, clip.transforms, clip.most_speech_s)
    window = "" if math.isinf(clip.window_s) else clip.window_s
    return hashlib.sha256(f"{content} {part!r}{window}{clip.muted or ''}".encode()).hexdigest()


@lru_cache(maxsize=2**16)
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
