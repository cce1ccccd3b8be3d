"""What a clip's recording is like, and whether it can be used."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from msgspec import Struct

from isogloss.audio.clip import RATE, SHORTEST_S, VAD_FRAME_S, AudioError
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding

OUTLINE = 32
type Status = Literal["ok", "no-speech", "too-short", "error"]


class Conditions(Struct, frozen=True):
    duration_s: float
    loudness_db: float
    noise_floor_db: float
    bandwidth_hz: float
    outline_db: tuple[float, ...]  # loudness over time; the same in every copy of a recording


class Meter:
    """Measures the conditions as the audio goes by."""

    def __init__(self) -> None:
        self.samples = self.speech_frames = 0
        self.notes: list[str] = []  # the decoder's
        self._powers: list[Array] = []
        self._spectrum: Array | float = 0.0

    def add(self, frames: Array, samples: int) -> None:
        self.samples += samples
        self._powers.append(np.einsum("ij,ij->i", frames, frames) / frames.shape[1])
        spectra = np.fft.rfft(frames[::4] * np.hanning(frames.shape[1]).astype(np.float32))
        self._spectrum = self._spectrum + np.square(np.abs(spectra)).sum(axis=0)

    @property
    def note(self) -> str:
        return " Also, ".join(list(dict.fromkeys(self.notes))[:3])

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


class Inspection(Struct, frozen=True):
    conditions: Conditions
    speech_s: float = 0.0
    error: str = ""
    note: str = ""  # on a flaw that did not stop the reading

    @classmethod
    def failed(cls, error: AudioError) -> Inspection:
        return cls(Meter().conditions(), error=str(error))

    @classmethod
    def of(cls, meter: Meter) -> Inspection:
        conditions = meter.conditions()
        speech_s = min(meter.speech_frames * VAD_FRAME_S, conditions.duration_s)
        return cls(conditions, speech_s, note=meter.note)

    def flaws(self, name: object) -> list[Finding]:
        return [Finding("flawed-audio", f"{name}: {self.note}")] if self.note else []

    @property
    def status(self) -> Status:
        if self.error:
            return "error"
        if self.conditions.duration_s < SHORTEST_S:
            return "too-short"
        return "ok" if self.speech_s else "no-speech"

    @property
    def cause(self) -> str:
        return {
            "ok": "",
            "error": self.error,
            "no-speech": "no speech was found in it. Check the recording and its channel.",
            "too-short": f"it lasts {self.conditions.duration_s * 1000:.0f} ms, too short for a "
            f"word. Give at least {SHORTEST_S} s.",
        }[self.status]


def inspected[Item](
    read: Callable[[Meter], Iterable[Item]], take: Callable[[Item], object]
) -> Inspection:
    """Hand on what is read from a clip, and say how that went. Unless it is ok, discard it all."""
    meter = Meter()
    try:
        for item in read(meter):
            take(item)
    except AudioError as error:
        return Inspection.failed(error)
    return Inspection.of(meter)
