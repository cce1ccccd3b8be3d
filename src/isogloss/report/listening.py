"""A clip's explanation as something to see and to hear. Reports and the local page share it."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.image import imsave

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read
from isogloss.audio.mel import levelled, log_mel
from isogloss.base.arrays import Array
from isogloss.corpus.corpus import COORDINATES
from isogloss.explanation.explainer import NAMED_PEAKS, Explained
from isogloss.explanation.words import ALIGNED, GIVEN, RECOGNISED, TIER, Said, said_at
from isogloss.heads.places import PlaceHead
from isogloss.heads.whereabouts import nearest_in_sound, whereabouts
from isogloss.report import charts, maps
from isogloss.report.drawing import svg
from isogloss.report.sound import inlined, mp3, stretch

SHOWN_S = 1200  # of a longer clip, around its highest peak
TILE_S = 30  # of the spectrogram
AROUND_S, MARGIN_S = 0.25, 0.08  # of what plays: a moment without a word, and a word
MOST_WORDS, MOST_TOKENS = 400, 40
SOURCES = {
    TIER: "The words are from the corpus's tier.",
    GIVEN: "The word is the corpus's.",
    ALIGNED: "The words are the corpus's, and a recogniser timed them.",
    RECOGNISED: "The words are a recogniser's guesses.",
}


class Mark(NamedTuple):
    rank: int
    sound: str
    said: Said | None
    time_s: float  # in the recording
    offset_s: float  # in what is shown, as are the next two
    from_s: float
    to_s: float
    left: float  # in percent
    audio: str  # of its own, if it lies outside what is shown


@dataclass(frozen=True)
class Strip:
    """A clip from left to right. Places are in percent of its box."""

    length_s: float
    is_whole: bool
    width: int  # in pixels
    audio: str
    tiles: list[tuple[str, float]]  # pictures, and their seconds
    words: list[tuple[str, float, float]]
    ticks: list[tuple[str, float]]
    curve: str
    zero: float
    marks: list[Mark]


@dataclass(frozen=True)
class View:
    title: str
    explained: Explained
    strip: Strip | None
    words: list[tuple[str, float]]  # each share from -1 to 1
    attention: Markup | None
    map: Markup | None
    whereabouts: str
    nearest: str
    source: str  # of the words that were said


def view_of(explained: Explained, places: PlaceHead | None, falls_on: Mapping[str, str]) -> View:
    prediction, clip, attribution = explained.prediction, explained.clip, explained.attribution
    names = [Path(prediction.path or "").name, prediction.speaker]
    words, attention = attribution.words[:MOST_WORDS] if attribution else [], None
    scale = max([1e-12, *(abs(share) for _, share in words)])
    if attribution and attribution.attention:
        tokens, weights = attribution.attention
        shown = tokens[:MOST_TOKENS], weights[:MOST_TOKENS, :MOST_TOKENS]
        attention = svg(charts.attention, *shown, size=charts.confusion_size(len(shown[0])))
    place = places and prediction[COORDINATES]
    return View(
        ", ".join(filter(None, names)) or "The text",
        explained,
        _strip(explained, clip, falls_on) if clip and explained.peaks else None,
        [(word, round(share / scale, 2)) for word, share in words],
        attention,
        maps.place(places, place) if places and place else None,
        whereabouts(place) if place else "",
        nearest_in_sound(place) if place else "",
        f"{SOURCES.get(explained.words_from)} The marked letters are an estimate.",
    )


def played_span(time_s: float, said: Said | None) -> tuple[float, float]:
    """The word, or else half a second around the moment."""
    if not said:
        return time_s - AROUND_S, time_s + AROUND_S
    return min(said.start_s, time_s) - MARGIN_S, max(said.end_s, time_s) + MARGIN_S


def sound_named(sound: str, falls_on: Mapping[str, str]) -> str:
    return f"{sound} (on {falls_on[sound]})" if sound in falls_on else sound


def _strip(explained: Explained, clip: Clip, falls_on: Mapping[str, str]) -> Strip:
    length_s = min(explained.duration_s, SHOWN_S)
    latest_s = clip.start_s + explained.duration_s - length_s
    start_s = min(max(explained.peaks[0].time_s - length_s / 2, clip.start_s), latest_s)
    wave = levelled(read(replace(clip, start_s=start_s, end_s=start_s + length_s)))

    def left(time_s: float) -> float:
        return round(100 * (time_s - start_s) / length_s, 4)

    marks = []
    for rank, (time_s, _, sound) in enumerate(explained.peaks[:NAMED_PEAKS], 1):
        span_s = played_span(time_s, said := said_at(explained.words, time_s))
        at_s, from_s, to_s = (round(moment - start_s, 3) for moment in (time_s, *span_s))
        audio = "" if 0 <= at_s <= length_s else stretch(clip, *span_s)
        name = sound_named(sound, falls_on)
        marks.append(Mark(rank, name, said, time_s, at_s, from_s, to_s, left(time_s), audio))
    tiles = np.array_split(wave, -(-len(wave) // (TILE_S * RATE)))
    step_s = 0.25 if length_s < 3 else 1
    return Strip(
        length_s,
        length_s == explained.duration_s,
        round(max(170 * length_s, 300)),
        mp3(wave, 64_000 if length_s < 120 else 24_000),
        [(_spectrogram(tile), len(tile) / RATE) for tile in tiles],
        [
            (word.text, left(word.start_s), round(left(word.end_s) - left(word.start_s), 4))
            for word in explained.words
            if word.end_s - start_s >= 0 and word.start_s - start_s < length_s
        ],
        [
            (f"{tick:g}", left(tick))
            for tick in np.arange(np.ceil(start_s / step_s) * step_s, start_s + length_s, step_s)
        ],
        *_curve(explained, start_s - clip.start_s, length_s),
        marks,
    )


def _spectrogram(wave: Array) -> str:
    picture, mel = io.BytesIO(), log_mel(wave, 80)
    imsave(picture, mel.T, mel.max() - 1.5, cmap="gray_r", format="jpeg", origin="lower")
    return inlined(picture)


def _curve(explained: Explained, start_s: float, length_s: float) -> tuple[str, float]:
    """A polygon's points, and the height of its zero."""
    attribution = explained.attribution
    assert attribution
    x = 100 * (attribution.times_s - start_s) / length_s
    x, values = x[(x >= 0) & (x <= 100)], attribution.curve[(x >= 0) & (x <= 100)]
    # A pause was not heard, so the curve drops to 0 there.
    gaps = np.flatnonzero(np.diff(x) > 150 * attribution.step_s / length_s) + 1
    x = np.insert(x, np.repeat(gaps, 2), np.ravel([x[gaps - 1], x[gaps]], "F"))
    values = np.pad(np.insert(values, np.repeat(gaps, 2), 0), 1)
    y = 100 * (values.max() - values) / np.ptp(values)
    points = (f"{a:.3f},{b:.0f}" for a, b in zip(np.pad(x, 1, "edge"), y, strict=True))
    return " ".join(points), float(y[0])
