"""Each use of Praat, wrapped once with named units. Call them through `praat.praat`."""

import warnings
from typing import Any

import numpy as np
from parselmouth import PraatError as PraatError
from parselmouth import PraatWarning, Sound
from parselmouth.praat import call, run

from isogloss.audio.clip import RATE
from isogloss.base.arrays import Array

type Range = tuple[float, float]
ANY_VOICE_HZ = (60.0, 600.0)
STEP_S = 0.01
SILENCE_DB, DIP_DB, PAUSE_S = 25, 2, 0.3  # De Jong and Wempe's settings

warnings.simplefilter("ignore", PraatWarning)


def _sound(wave: Array) -> Any:
    run("random_initializeWithSeedUnsafelyButPredictably (1)")  # resynthesis draws random numbers
    return Sound(wave.astype(float), RATE)


def _wave(sound: Any) -> Array:
    return np.asarray(sound.values[0], np.float32)


def pitches(wave: Array, range_hz: Range = ANY_VOICE_HZ) -> Array:
    """Of the voiced frames, in hertz."""
    track = _sound(wave).to_pitch(STEP_S, *range_hz).selected_array["frequency"]
    if not track.any():
        raise PraatError("it has no voiced frames")
    return np.asarray(track[track > 0])


def own_range(found_hz: Array) -> Range:
    """De Looze and Hirst's range, from the quartiles of a first pass."""
    low, high = np.quantile(found_hz, [0.25, 0.75])
    return round(0.75 * low), round(1.5 * high)


def harmonicity_db(wave: Array) -> float:
    return float(call(_sound(wave).to_harmonicity_cc(), "Get mean", 0, 0))


def articulation_rate(wave: Array) -> float:
    """Voiced peaks of intensity a second of phonation (De Jong and Wempe, 2009)."""
    from scipy.signal import find_peaks  # which takes a second to load

    sound = _sound(wave / max(np.abs(wave).max(), 1e-9))
    intensity, pitch = sound.to_intensity(50, STEP_S), sound.to_pitch(2 * STEP_S, *ANY_VOICE_HZ)
    level = intensity.values[0]
    floor = np.quantile(level, 0.99) - SILENCE_DB
    peaks = find_peaks(np.pad(level, 1), height=floor, prominence=DIP_DB)[0] - 1
    syllables = sum(np.isfinite(pitch.get_value_at_time(at)) for at in intensity.xs()[peaks])
    if not syllables:
        raise PraatError("it has no voiced frames")
    gaps = np.diff(np.flatnonzero(level >= floor)) * STEP_S
    return float(syllables / max(gaps[gaps < PAUSE_S].sum(), 0.1))


def resynthesise(
    wave: Array,
    range_hz: Range,
    tempo: float,
    mean_hz: float | None,
    spread: float,
    spread_hz: float | None,
) -> Array:
    """Overlap-add. `spread` scales the pitch about its mean; `spread_hz` sets its deviation."""
    sound, found = _sound(wave), pitches(wave, range_hz)
    manipulation = call(sound, "To Manipulation", STEP_S, *range_hz)
    mean = found.mean()
    gain = (
        spread * (mean_hz or mean) / mean if spread_hz is None else spread_hz / max(found.std(), 1)
    )
    tier = call(manipulation, "Extract pitch tier")
    call(tier, "Formula", f"max(51, {mean_hz or mean} + {gain} * (self - {mean}))")
    call([tier, manipulation], "Replace pitch tier")
    durations = call("Create DurationTier", "tempo", 0, sound.duration)
    call(durations, "Add point", 0, 1 / tempo)
    call([durations, manipulation], "Replace duration tier")
    return _wave(call(manipulation, "Get resynthesis (overlap-add)"))


def tempo_for(wave: Array, range_hz: Range, rate: float) -> float:
    """The tempo that gives this articulation rate. Syllables merge, so it is found by trial."""
    tempo, tried = rate / articulation_rate(wave), []
    for _ in range(6):
        tempo = float(np.clip(tempo, 0.34, 3))
        ratio = rate / articulation_rate(resynthesise(wave, range_hz, tempo, None, 1, None))
        tried.append((abs(ratio - 1), tempo))
        if abs(ratio - 1) < 0.04:
            break
        tempo *= ratio**1.3  # the count follows the tempo only in part
    return round(min(tried)[1], 3)


def subtract_noise(wave: Array) -> Array:
    """Boll's spectral subtraction. Praat finds the stretch of noise itself."""
    band_hz, smoothing_hz, window_s, reduction_db = (80, RATE / 2), 40, 0.025, -20
    return _wave(
        call(
            _sound(wave),
            "Reduce noise",
            0,
            0,
            window_s,
            *band_hz,
            smoothing_hz,
            reduction_db,
            "spectral-subtraction",
        )
    )


def voice_of(wave: Array) -> tuple[float, float]:
    """The median pitch and third formant in hertz. The formant tells the vocal tract's length."""
    sound, median = _sound(wave), float(np.median(pitches(wave)))
    formants = sound.to_formant_burg(2 * STEP_S, 5, 5000 if median < 160 else 5500)
    return median, float(call(formants, "Get quantile", 3, 0, 0, "hertz", 0.5))


def phonetics(waves: list[Array], where: float) -> list[tuple[float, ...]]:
    """Of each word: its pitch, the change in semitones from its first to its last voiced third,
    and the first two formants at the loud, voiced moment nearest to this share of its length.
    """
    found = []
    for sound in (_sound(wave) for wave in waves if len(wave) > RATE // 10):
        track = sound.to_pitch(STEP_S, *ANY_VOICE_HZ)
        hertz = track.selected_array["frequency"]
        if len(times := track.xs()[hertz > 0]) < 3:
            continue
        first, middle, last = map(np.median, np.array_split(hertz[hertz > 0], 3))
        levels = np.array([sound.get_rms(at - STEP_S, at + STEP_S) for at in times])
        vowels = times[levels >= levels.max() / 3]
        at_s = vowels[np.abs(vowels - where * sound.duration).argmin()]
        part = sound.extract_part(at_s - 0.04, at_s + 0.04, preserve_times=True)
        formants = part.to_formant_burg(STEP_S, 5, 5000 if middle < 160 else 5500)
        at_place = (formants.get_value_at_time(number, at_s) for number in (1, 2))
        found.append((middle, 12 * np.log2(last / first), *at_place))
    return found


def shift_voice(wave: Array, pitch_hz: float, formant_hz: float) -> Array:
    ratio, same_range, same_duration = np.clip(formant_hz / voice_of(wave)[1], 0.8, 1.25), 1, 1
    range_hz = own_range(pitches(wave))
    return _wave(
        call(
            _sound(wave),
            "Change gender",
            *range_hz,
            float(ratio),
            pitch_hz,
            same_range,
            same_duration,
        )
    )
