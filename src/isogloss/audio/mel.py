"""Mel spectrograms, of the speech alone and at one level."""

from functools import cache

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.base.arrays import Array

WINDOW, HOP = 400, 160
HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
LEVEL = 0.05  # root mean square; -26 dB is the usual level of speech


@cache
def mel_filters(bands: int) -> Array:
    """Slaney's filters: triangles of equal area, evenly spaced to 1 kHz and by ratio above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [np.interp(hertz, edges[at : at + 3], [0, 1, 0]) for at in range(bands)]
    return np.asarray(np.transpose(triangles) * 2 / (edges[2:] - edges[:-2]), np.float32)


def levelled(samples: Array, level: float = LEVEL) -> Array:
    """The gain is taken out, since it tells of the recorder alone."""
    return samples * np.float32(level / max(np.sqrt(np.mean(np.square(samples))), 1e-9))


def mel_power(samples: Array, bands: int) -> Array:
    """Shape (time, bands)."""
    padded = np.pad(samples, WINDOW // 2, mode="reflect")
    spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP] * HANN)
    return np.asarray(np.square(np.abs(spectra)) @ mel_filters(bands))


def log_mel(samples: Array, bands: int) -> Array:
    """As Whisper takes it."""
    mel = np.log10(np.maximum(mel_power(samples, bands), 1e-10))
    return np.asarray((np.maximum(mel, mel.max() - 8) + 4) / 4)
