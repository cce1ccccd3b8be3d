"""Each time that a speaker said an item, as frames that are ready for warping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read
from isogloss.base.arrays import Array, spread_over, unit_length
from isogloss.base.progress import track
from isogloss.corpus.items import WORD_S
from isogloss.encoders.encoder import FRAME_S
from isogloss.features.feature_set import FeatureSet

COMPONENTS = 128
SILENCE_DB = 25  # under a word's peak
SAMPLE_SPEAKERS, SAMPLE_FRAMES = 60, 10_000


@dataclass(frozen=True, eq=False)
class Token:
    clip: Clip  # without the silence around it
    frames: Array
    wave: Array | None  # of a word

    @property
    def duration_s(self) -> float:
        return len(self.frames) * FRAME_S


def tokens_of(features: FeatureSet, said: pd.DataFrame) -> list[Token]:
    """`said` has each token's `speaker`, its `row` of the features, and maybe `start` and `end`."""
    speakers = list(said.groupby("speaker").indices.values())

    def centred(own: Array) -> list[Token]:
        """A speaker's mean frame holds much of the voice and the microphone."""
        tokens = [
            t for _, rows in said.iloc[own].groupby("row", sort=False) for t in _cut(features, rows)
        ]
        mean = np.vstack([token.frames for token in tokens]).mean(axis=0)
        return [replace(token, frames=token.frames - mean) for token in tokens]

    chosen = spread_over(len(speakers), SAMPLE_SPEAKERS).tolist()
    done = dict(zip(chosen, features.map(centred, (speakers[at] for at in chosen)), strict=True))
    sample = np.vstack([token.frames for own in done.values() for token in own])
    whitening = _whitening(sample[spread_over(len(sample), SAMPLE_FRAMES)])

    def projected(at: int) -> list[Token]:
        own = done.pop(at, None) or centred(speakers[at])
        return [replace(token, frames=unit_length(token.frames @ whitening)) for token in own]

    found = track(
        features.map(projected, range(len(speakers))), "Listening", len(speakers), "speaker"
    )
    rows = said["row"].to_numpy()
    places = np.concatenate(
        [own[np.argsort(pd.factorize(rows[own])[0], kind="stable")] for own in speakers]
    )
    tokens = [token for own in found for token in own]
    return [tokens[at] for at in np.argsort(places)]


def _cut(features: FeatureSet, rows: pd.DataFrame) -> Sequence[Token]:
    """The tokens of one clip."""
    entry = features.entries[rows["row"].iat[0]]
    windows, clip = [window.frames for window in features.windows(entry)], entry.clip
    frames = np.vstack(
        [
            np.hstack([w.deviations(at) + w.means[at] for at in range(-len(w.steps), 0)])
            for w in windows
        ]
    )
    times_s = clip.start_s + np.concatenate([window.times_s for window in windows]).astype(float)
    whole = clip.start_s, clip.start_s + entry.inspection.conditions.duration_s
    spans = rows[["start", "end"]].to_numpy() if "start" in rows else [whole]
    wave, tokens = read(clip) if len(spans) > 1 or entry.inspection.speech_s <= WORD_S else None, []
    for start_s, end_s in spans:
        kept = np.flatnonzero((start_s - FRAME_S / 2 <= times_s) & (times_s <= end_s))
        kept, own = kept if len(kept) else np.abs(times_s - start_s).argmin(keepdims=True), None
        if wave is not None:
            kept = _without_silence(kept, wave, times_s[kept] - clip.start_s)
            start_s, end_s = np.clip(times_s[kept[[0, -1]]] + np.array([-2, 2]) * FRAME_S, *whole)
            own = wave[
                round((start_s - clip.start_s) * RATE) : round((end_s - clip.start_s) * RATE)
            ]
        span = replace(clip, start_s=float(start_s), end_s=float(end_s))
        tokens.append(Token(span, frames[kept], None if own is None else own.astype(np.float16)))
    return tokens


def _without_silence(frames: Array, wave: Array, times_s: Array) -> Array:
    energy = np.append(0, np.square(wave, dtype=float).cumsum())
    edges = ((times_s[:, None] + np.array([-0.5, 0.5]) * FRAME_S) * RATE).astype(int)
    power = np.diff(energy[edges.clip(0, len(wave))]).ravel()
    first, last = np.flatnonzero(power >= power.max() / 10 ** (SILENCE_DB / 10))[[0, -1]]
    return frames[first : last + 1]


def _whitening(sample: Array) -> Array:
    spread = sample.std(axis=0) + np.float32(1e-4)
    _, sizes, axes = randomized_svd(
        sample / spread, min(COMPONENTS, len(sample) // 4 + 1), n_iter=2, random_state=0
    )
    return np.asarray(axes.T / (sizes + 1e-6) / spread[:, None], np.float32)
