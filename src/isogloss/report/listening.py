"""A clip's explanation as something to see and to hear. Reports and the local page share it."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.image import imsave

from isogloss.audio.clip import Clip
from isogloss.audio.decode import read
from isogloss.audio.mel import levelled, log_mel
from isogloss.corpus.corpus import COORDINATES
from isogloss.explanation.explainer import Explained
from isogloss.heads.places import PlaceHead
from isogloss.report import charts, maps
from isogloss.report.drawing import svg
from isogloss.report.sound import inlined, mp3

SHOWN_S = 12  # of a longer clip, around its highest peak
SNIPPET_S = 0.5
MAP_SIZE = (5.6, 4.3)
MOST_PEAKS, MOST_WORDS, MOST_TOKENS = 6, 400, 40


class Mark(NamedTuple):
    rank: int
    sound: str
    time_s: float  # in the recording
    offset_s: float  # in what is shown
    left: float  # in percent


@dataclass(frozen=True)
class Strip:
    """A stretch of a clip. The curve's points are in percent of its box."""

    start_s: float
    length_s: float
    audio: str
    spectrogram: str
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


def view_of(explained: Explained, places: PlaceHead | None) -> View:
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
        _strip(explained, clip) if clip and explained.peaks else None,
        [(word, round(share / scale, 2)) for word, share in words],
        attention,
        svg(maps.place, places, place, size=MAP_SIZE) if place else None,
    )


def snippet(clip: Clip, time_s: float) -> str:
    start_s = max(time_s - SNIPPET_S / 2, clip.start_s)
    return mp3(
        read(replace(clip, start_s=start_s, end_s=min(start_s + SNIPPET_S, clip.end_s or np.inf)))
    )


def _strip(explained: Explained, clip: Clip) -> Strip:
    assert explained.attribution
    length_s = min(explained.duration_s, SHOWN_S)
    latest_s = clip.start_s + explained.duration_s - length_s
    start_s = min(max(explained.peaks[0].time_s - length_s / 2, clip.start_s), latest_s)
    wave = read(replace(clip, start_s=start_s, end_s=start_s + length_s))
    picture = io.BytesIO()
    mel = log_mel(levelled(wave), 80)
    imsave(picture, mel.T, mel.max() - 1.5, cmap="gray_r", format="jpeg", origin="lower")

    attribution = explained.attribution
    x = 100 * (clip.start_s + attribution.times_s - start_s) / length_s
    x, values = x[(x >= 0) & (x <= 100)], attribution.curve[(x >= 0) & (x <= 100)]
    # A pause was not heard, so the curve drops to 0 there.
    gaps = np.flatnonzero(np.diff(x) > 150 * attribution.step_s / length_s) + 1
    x = np.insert(x, np.repeat(gaps, 2), np.ravel([x[gaps - 1], x[gaps]], "F"))
    values = np.pad(np.insert(values, np.repeat(gaps, 2), 0), 1)
    y = 100 * (values.max() - values) / np.ptp(values)
    marks = [
        Mark(rank, peak.sound, peak.time_s, offset_s, 100 * offset_s / length_s)
        for rank, peak in enumerate(explained.peaks, 1)
        if 0 <= (offset_s := round(peak.time_s - start_s, 3)) <= length_s
    ]
    points = " ".join(f"{a:.2f},{b:.1f}" for a, b in zip(np.pad(x, 1, "edge"), y, strict=True))
    return Strip(
        start_s, length_s, mp3(wave), inlined(picture), points, float(y[0]), marks[:MOST_PEAKS]
    )
