"""What listening to a clip showed, and whether it can be used."""

import hashlib
import math
from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from isogloss.audio.clip import SHORTEST_S, Clip, Samples
from isogloss.audio.conditions import Conditions, Meter
from isogloss.audio.decode import AudioError, require_readable
from isogloss.audio.speech import TICK_S, SpeechDetector

type Status = Literal["ok", "no-speech", "too-short", "error"]


class Inspection(Struct, frozen=True):
    conditions: Conditions
    speech_s: float = 0.0
    error: str = ""

    @classmethod
    def failed(cls, error: AudioError) -> Inspection:
        return cls(Meter().conditions(), error=str(error))

    @classmethod
    def of(cls, meter: Meter) -> Inspection:
        conditions = meter.conditions()
        return cls(conditions, min(meter.speech_ticks * TICK_S, conditions.duration_s))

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


def inspect(clip: Clip, detector: SpeechDetector) -> Inspection:
    """Listen without encoding."""
    meter = Meter()
    try:
        for _ in detector.windows(clip, 10, meter):
            pass
    except AudioError as error:
        return Inspection.failed(error)
    return Inspection.of(meter)


def fingerprint(clip: Clip) -> str:
    """The same for the same audio, wherever its file lies."""
    if isinstance(clip.audio, Samples):
        content = f"{hashlib.sha256(clip.audio.values.data).hexdigest()} {clip.audio.rate}"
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
