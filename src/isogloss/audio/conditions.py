"""What a clip's recording is like, whatever is said in it."""

import numpy as np
from msgspec import Struct

from isogloss.audio.clip import RATE
from isogloss.base.arrays import Array

OUTLINE = 32


class Conditions(Struct, frozen=True):
    duration_s: float
    loudness_db: float
    noise_floor_db: float
    bandwidth_hz: float
    outline_db: tuple[float, ...]  # loudness over time; the same in every copy of a recording


class Meter:
    """Measures the conditions as the audio goes by."""

    def __init__(self) -> None:
        self.samples = self.speech_ticks = 0
        self._powers: list[Array] = []
        self._spectrum: Array | float = 0.0

    def add(self, ticks: Array, samples: int) -> None:
        self.samples += samples
        self._powers.append(np.einsum("ij,ij->i", ticks, ticks) / ticks.shape[1])
        spectra = np.fft.rfft(ticks[::4] * np.hanning(ticks.shape[1]).astype(np.float32))
        self._spectrum = self._spectrum + np.square(np.abs(spectra)).sum(axis=0)

    def conditions(self) -> Conditions:
        if not self.samples:
            return Conditions(0.0, 0.0, 0.0, 0.0, ())
        powers = np.concatenate(self._powers).astype(float)
        spectrum = _decibels(np.asarray(self._spectrum))
        # The band ends where the spectrum falls 40 dB under its level from 0.25 to 2 kHz.
        level = np.median(spectrum[len(spectrum) // 32 : len(spectrum) // 4])
        band = np.flatnonzero(spectrum >= level - 40)[-1] / (len(spectrum) - 1)
        energy = np.append(0, powers.cumsum())
        edges = np.interp(np.linspace(0, len(powers), OUTLINE + 1), range(len(energy)), energy)
        shares = np.diff(edges) / max(energy[-1], 1e-12)
        return Conditions(
            duration_s=self.samples / RATE,
            loudness_db=float(_decibels(powers.mean())),
            noise_floor_db=float(_decibels(np.sort(powers)[len(powers) // 20])),
            bandwidth_hz=float(band * RATE / 2),
            outline_db=tuple(_decibels(shares + 1e-4).round(2).tolist()),
        )


def _decibels(power: Array) -> Array:
    return np.asarray(10 * np.log10(power + 1e-12))
