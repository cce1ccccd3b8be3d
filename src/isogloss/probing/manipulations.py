"""The ways in which the probe changes the audio."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from isogloss.audio.clip import Transform
from isogloss.audio.transforms import GatedNoise, Level, Noise, Offset, Resynthesis, SubtractedNoise
from isogloss.probing.features import Range

type Action = Literal["normalise", "distort", "fix", "control"]


@dataclass(frozen=True)
class Manipulation:
    """A value is drawn from `values` for each clip, and `make` turns it into a transform.

    For the articulation rate, `make` is given the tempo that reaches the value.
    """

    name: str
    feature: str
    action: Action
    values: tuple[float, float]
    make: Callable[[float, Range], Transform]
    in_paper: bool = True  # the others run only where the paper's Figure 1 calls for them

    @property
    def resynthesises(self) -> bool:
        return isinstance(self.make(1, (75, 400)), Resynthesis)


def _rate(name: str, action: Action, low: float, high: float) -> Manipulation:
    return Manipulation(
        name, "articulation_rate", action, (low, high), lambda tempo, r: Resynthesis(r, tempo)
    )


def _mean(hz: float, range_hz: Range) -> Transform:
    return Resynthesis(range_hz, mean_hz=hz)


def _spread(hz: float, range_hz: Range) -> Transform:
    return Resynthesis(range_hz, spread_hz=hz)


def _scaled(factor: float, range_hz: Range) -> Transform:
    return Resynthesis(range_hz, spread=factor)


CONTROL = Manipulation("Resynthesis, unchanged", "", "control", (1, 1), _scaled)
MANIPULATIONS = (
    Manipulation("RMS of -14 dB", "rms", "normalise", (-14, -14), lambda db, _: Level(db)),
    Manipulation(
        "Peak of -0.2 dB", "rms", "normalise", (-0.2, -0.2), lambda db, _: Level(db, True)
    ),
    Manipulation(
        "RMS of -45 to -15 dB", "rms", "distort", (-45, -15), lambda db, _: Level(db), False
    ),
    Manipulation("Mean centring", "dc_offset", "normalise", (0, 0), lambda mean, _: Offset(mean)),
    Manipulation(
        "Offset of -0.1 to 0.1", "dc_offset", "distort", (-0.1, 0.1), lambda m, _: Offset(m)
    ),
    _rate("2.5 to 6 syllables a second", "distort", 2.5, 6),
    _rate("4.3 syllables a second", "normalise", 4.3, 4.3),
    _rate("Slow: 3 syllables a second", "fix", 3, 3),
    _rate("Fast: 6 syllables a second", "fix", 6, 6),
    Manipulation("Pitch of 90 to 160 Hz", "pitch_mean", "distort", (90, 160), _mean),
    Manipulation("Pitch of 150 Hz", "pitch_mean", "normalise", (150, 150), _mean, False),
    Manipulation("Half the spread", "pitch_spread", "normalise", (0.5, 0.5), _scaled),
    Manipulation("Monotone", "pitch_spread", "normalise", (0, 0), _scaled),
    Manipulation("Spread of 18 Hz", "pitch_spread", "normalise", (18, 18), _spread),
    Manipulation("Spread of 2 to 30 Hz", "pitch_spread", "distort", (2, 30), _spread, False),
    Manipulation(
        "Praat's spectral subtraction", "hnr", "normalise", (0, 0), lambda *_: SubtractedNoise()
    ),
    Manipulation("noisereduce", "hnr", "normalise", (0, 0), lambda *_: GatedNoise()),
    Manipulation("Noise at 5 to 25 dB", "hnr", "distort", (5, 25), lambda db, _: Noise(db), False),
)
