"""Changes to a waveform. Each is a frozen value, so its result can be cached."""

import zlib
from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.audio.decode import resample
from isogloss.base.arrays import Array


def _generator(wave: Array, seed: int) -> np.random.Generator:
    """Randomness that follows from the audio, so that no two clips share it and reruns do."""
    return np.random.default_rng([seed, zlib.crc32(np.ascontiguousarray(wave).data)])


@dataclass(frozen=True)
class Narrowband:
    """Recorded at 8 kHz."""

    def __call__(self, wave: Array) -> Array:
        return resample(resample(wave, RATE, RATE // 2), RATE // 2, RATE, len(wave))


@dataclass(frozen=True)
class Noise:
    """White noise, `snr_db` under the audio's mean power."""

    snr_db: float
    seed: int = 0

    def __call__(self, wave: Array) -> Array:
        level = np.sqrt(np.mean(np.square(wave))) * 10 ** (-self.snr_db / 20)
        noise = _generator(wave, self.seed).standard_normal(len(wave), np.float32)
        return np.asarray(wave + level * noise, np.float32)
