"""Changes to a waveform. Each is a frozen value, so its result can be cached."""

import zlib
from dataclasses import astuple, dataclass

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.audio.decode import resample
from isogloss.audio.praat import praat
from isogloss.base.arrays import Array


def generator(wave: Array, seed: int) -> np.random.Generator:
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
        noise = generator(wave, self.seed).standard_normal(len(wave), np.float32)
        return np.asarray(wave + level * noise, np.float32)


@dataclass(frozen=True)
class Telephone:
    """G.711: the band from 300 to 3,400 Hz, at 8 kHz, in 8 bits of mu-law."""

    def __call__(self, wave: Array) -> Array:
        from scipy.signal import butter, sosfilt

        band = sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), wave)
        narrow, peak = resample(band, RATE, RATE // 2), 2 * np.abs(band).max() + 1e-9
        steps = np.round(127 * np.log1p(255 * np.abs(narrow) / peak) / np.log(256))
        heard = np.sign(narrow) * peak * np.expm1(steps / 127 * np.log(256)) / 255
        return resample(heard, RATE // 2, RATE, len(wave))


@dataclass(frozen=True)
class Speed:
    """Played faster, so that the pitch rises too."""

    factor: float

    def __call__(self, wave: Array) -> Array:
        return resample(wave, round(RATE * self.factor), RATE)


@dataclass(frozen=True)
class Masks:
    """SpecAugment, made on the waveform so that it serves any encoder.

    It silences two bands of up to 15% of the mel scale, and up to 0.2 s in every two seconds.
    """

    seed: int = 0

    def __call__(self, wave: Array) -> Array:
        rng, spectrum = generator(wave, self.seed), np.fft.rfft(wave)
        mels = np.log1p(np.fft.rfftfreq(len(wave), 1 / RATE) / 700) / np.log1p(RATE / 2 / 700)
        for centre, width in rng.uniform((0, 0), (1, 0.15), (2, 2)):
            spectrum[np.abs(mels - centre) < width / 2] = 0
        masked = np.fft.irfft(spectrum, len(wave)).astype(np.float32)
        for start in rng.integers(len(wave), size=-(-len(wave) // (2 * RATE))):
            masked[start : start + rng.integers(RATE // 5)] = 0
        return masked


@dataclass(frozen=True)
class Gain:
    factor: float

    def __call__(self, wave: Array) -> Array:
        return wave * np.float32(self.factor)


@dataclass(frozen=True)
class Level:
    """Brings the root mean square, or the peak, to this many decibels of full scale."""

    db: float
    peak: bool = False

    def __call__(self, wave: Array) -> Array:
        level = np.abs(wave).max() if self.peak else np.sqrt(np.mean(np.square(wave)))
        return wave * np.float32(10 ** (self.db / 20) / max(level, 1e-9))


@dataclass(frozen=True)
class Offset:
    """Sets the mean of the samples."""

    mean: float

    def __call__(self, wave: Array) -> Array:
        return np.asarray(wave - wave.mean() + self.mean, np.float32)


@dataclass(frozen=True)
class Resynthesis:
    """Praat's overlap-add. With the defaults it changes nothing but adds its artefacts."""

    range_hz: tuple[float, float]
    tempo: float = 1.0
    mean_hz: float | None = None
    spread: float = 1.0  # scales the pitch about its mean
    spread_hz: float | None = None  # or sets its standard deviation

    def __call__(self, wave: Array) -> Array:
        return np.asarray(praat("resynthesise", wave, *astuple(self)))


@dataclass(frozen=True)
class SubtractedNoise:
    def __call__(self, wave: Array) -> Array:
        return np.asarray(praat("subtract_noise", wave))


@dataclass(frozen=True)
class GatedNoise:
    """noisereduce's gating for noise that changes."""

    def __call__(self, wave: Array) -> Array:
        from noisereduce import reduce_noise

        with np.errstate(invalid="ignore", divide="ignore"):  # it divides by digital silence
            return np.asarray(np.nan_to_num(reduce_noise(wave, RATE, padding=2048)), np.float32)


@dataclass(frozen=True)
class ShiftedVoice:
    """Moves the median pitch and the formants to those of another voice."""

    pitch_hz: float
    formant_hz: float  # the third

    def __call__(self, wave: Array) -> Array:
        return np.asarray(praat("shift_voice", wave, self.pitch_hz, self.formant_hz))
