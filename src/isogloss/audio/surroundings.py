"""Simulated rooms and crowds. Each draws its own from the audio, so no two copies share one."""

from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.audio.transforms import generator
from isogloss.base.arrays import Array

OCTAVES_HZ = 62.5 * 2.0 ** np.arange(8)
TALKERS = 6


@dataclass(frozen=True)
class Room:
    """From a padded bedroom to a hall, with the microphone near or far."""

    def __call__(self, wave: Array) -> Array:
        return _in_a_room(wave, generator(wave, 0))


@dataclass(frozen=True)
class Crowd:
    """Babble, `snr_db` under the audio. It is made of the audio itself, backwards and at other
    speeds, so that no other speaker's voice crosses a split.
    """

    snr_db: float

    def __call__(self, wave: Array) -> Array:
        rng, at = generator(wave, 0), np.arange(len(wave))
        places = rng.uniform(0, len(wave), (TALKERS, 1)) - rng.uniform(0.7, 1.4, (TALKERS, 1)) * at
        babble = _in_a_room(np.interp(places % len(wave), at, wave).sum(axis=0), rng)
        return np.asarray(wave + _as_loud(babble, wave) * 10 ** (-self.snr_db / 20), np.float32)


def _in_a_room(wave: Array, rng: np.random.Generator) -> Array:
    from scipy.signal import fftconvolve

    return _as_loud(fftconvolve(wave, _impulse_response(rng))[: len(wave)], wave)


def _impulse_response(rng: np.random.Generator) -> Array:
    """Reflections that grow denser and die away, sooner in the treble, in a colour of their own."""
    decay_s = np.exp(rng.uniform(np.log(0.2), np.log(1.4)))  # by 60 dB
    times_s = np.arange(int(decay_s * RATE)) / RATE
    density = np.clip((times_s / rng.uniform(0.01, 0.06)) ** 2, 0.01, 1)
    echoes = rng.standard_normal(len(times_s)) * (rng.random(len(times_s)) < density) / density**0.5
    octave = np.interp(np.fft.rfftfreq(len(times_s), 1 / RATE), OCTAVES_HZ, range(8))
    bands = np.maximum(1 - np.abs(octave - np.arange(8)[:, None]), 0)
    decays_s = decay_s * np.exp(rng.normal(np.linspace(0, -rng.uniform(0, 0.8), 8), 0.15))
    parts = np.fft.irfft(np.fft.rfft(echoes) * bands, len(times_s))
    response = (parts * 1000 ** (-times_s / decays_s[:, None])).sum(axis=0)
    response[0] += np.linalg.norm(response) * 10 ** (rng.uniform(-15, 5) / 20)  # the direct sound
    colour_db = rng.normal(0, 4, 8) + np.linspace(0, rng.uniform(-15, 6), 8)
    spectrum = np.fft.rfft(np.pad(response, (64, 0))[: len(times_s)])
    return np.fft.irfft(spectrum * 10 ** (colour_db @ bands / 20), len(times_s))


def _as_loud(wave: Array, other: Array) -> Array:
    return np.asarray(wave * np.linalg.norm(other) / max(np.linalg.norm(wave), 1e-9), np.float32)
