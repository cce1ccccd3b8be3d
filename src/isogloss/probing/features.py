"""Measures the acoustic features of Fischbach's study."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.decode import read_blocks
from isogloss.audio.praat import praat
from isogloss.base.arrays import Array, spread_over
from isogloss.base.progress import track
from isogloss.base.threads import parallel

type Range = tuple[float, float]
FEATURES = {
    "rms": "RMS amplitude",
    "dc_offset": "DC offset",
    "articulation_rate": "Articulation rate (syllables a second)",
    "pitch_mean": "Pitch mean (Hz)",
    "pitch_spread": "Pitch spread (Hz)",
    "hnr": "Harmonics-to-noise ratio (dB)",
}
USUAL_RANGE_HZ = (75.0, 400.0)  # for a speaker in whom no pitch is found
RANGE_CLIPS = 6


def opening(clip: Clip) -> Array:
    """The clip's first half minute, which is all of any clip that the probe cuts."""
    for wave in read_blocks(clip):
        return wave
    raise AudioError("it is empty. Remove it.")


def speakers_range(clips: Sequence[Clip]) -> Range:
    """One speaker's own range."""
    found = [np.zeros(0)]
    for at in spread_over(len(clips), RANGE_CLIPS):
        with suppress(AudioError):  # measuring the clip will name it
            found.append(praat("pitches", opening(clips[at])))
    return praat("own_range", np.concatenate(found)) if len(found) > 1 else USUAL_RANGE_HZ


def measure(wave: Array, feature: str, range_hz: Range | None) -> float:
    """Without a range, the wave's own is found."""
    if feature == "rms":
        return float(np.sqrt(np.mean(np.square(wave))))
    if feature == "dc_offset":
        return float(wave.mean())
    if feature == "articulation_rate":
        return float(praat("articulation_rate", wave))
    if feature == "hnr":
        return float(praat("harmonicity_db", wave))
    pitches = praat("pitches", wave, range_hz or praat("own_range", praat("pitches", wave)))
    return float(pitches.mean() if feature == "pitch_mean" else pitches.std())


def measure_all(
    clips: Sequence[Clip], ranges: Sequence[Range | None], features: Sequence[str]
) -> pd.DataFrame:
    """A row a clip. Where a feature cannot be measured it is NaN, and `error` says why."""

    def row(at: int) -> dict[str, float | str]:
        values: dict[str, float | str] = {"error": ""}
        try:
            wave = opening(clips[at])
            for feature in features:
                values[feature] = measure(wave, feature, ranges[at])
        except AudioError as error:
            values["error"] = str(error)
        return values

    rows = track(parallel(row, range(len(clips))), "Measuring", len(clips))
    return pd.DataFrame(rows, columns=[*features, "error"])
