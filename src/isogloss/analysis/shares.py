"""Shares a ridge model's score out exactly, holding the clip's counts and norms fixed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogloss.analysis.attribution import Attribution, UnitUse
from isogloss.base.arrays import Array
from isogloss.encoders.encoder import FRAME_S
from isogloss.encoders.heard import Frames, Heard
from isogloss.models.labels import LabelHead
from isogloss.models.linear import LinearPooling
from isogloss.models.ngrams import NgramPooling, spelled
from isogloss.models.pooling import Totals
from isogloss.models.reader import Reader
from isogloss.models.sounds import OFFSET_PRIOR, SoundPooling
from isogloss.models.speech import Speech

SMOOTHING = (0.25, 0.5, 0.25)


def share_out(
    pooling: LinearPooling,
    reader: Reader,
    answer: int,
    heard: Sequence[Heard],
    speech: Speech,
    directions: Array | None = None,
) -> Attribution:
    """`heard` holds every layer's frames. `directions` are those of `leaning_directions`."""
    weights, constant = reader.weights[answer], float(reader.offsets[answer])
    of_sounds, of_text = np.split(weights, [pooling.sounds.size if pooling.sounds else 0])
    parts: dict[str, Any] = {}
    if pooling.sounds:
        windows = [window.frames for window in heard]
        parts |= _sound_shares(pooling.sounds, of_sounds, windows, speech.totals, directions)
    if pooling.ngrams:
        parts["words"] = _word_shares(pooling.ngrams, of_text, heard, speech.totals)
    return Attribution(float(speech.vector @ weights) + constant, constant, **parts)


def leaning_directions(pooling: SoundPooling, reader: Reader) -> Array:
    """(units, directions, components): towards each class or, on a map, along the main contrast."""
    weights = reader.weights[:, pooling.split : pooling.size].reshape(-1, *pooling.centres.shape)
    by_unit = weights.transpose(1, 0, 2)
    if isinstance(reader.head, LabelHead):
        return by_unit
    return np.asarray(np.linalg.svd(by_unit, full_matrices=False)[2][:, :1])


def _sound_shares(
    pooling: SoundPooling,
    weights: Array,
    windows: Sequence[Frames],
    totals: Totals,
    directions: Array | None,
) -> dict[str, Any]:
    members, length = totals.sums["members"], np.linalg.norm(pooling.offsets(totals))
    pulls = weights[pooling.split :].reshape(pooling.centres.shape) / max(float(length), 1e-12)
    pulls /= (members + OFFSET_PRIOR)[:, None]
    usual = (pooling.expected * pulls).sum(axis=1)
    shares, nearest, by_unit = [], [], np.zeros(len(members))
    best_s, typicality = np.zeros(len(members)), np.zeros(len(members))
    for frames in windows:
        sounds = pooling.sounds(frames)
        memberships = pooling.memberships(sounds)
        statistics = _statistic_shares(pooling, weights[: pooling.split], frames, totals)
        table = memberships * (sounds @ pulls.T - usual + statistics[:, None])
        shares.append(table.sum(axis=1))
        nearest.append(memberships.argmax(axis=1).astype(np.int16))
        by_unit += table.sum(axis=0)
        # A frame is the more typical for a neighbour of its own kind.
        lasting = memberships + 0.5 * np.roll(memberships, -1, axis=0)
        better = lasting.max(axis=0) > typicality
        best_s[better] = frames.times_s[lasting.argmax(axis=0)][better]
        typicality[better] = lasting.max(axis=0)[better]
    use = None
    if directions is not None:
        offsets = totals.sums["sounds"] - members[:, None] * pooling.expected
        use = UnitUse(by_unit, members, np.matvec(directions, offsets), best_s, typicality)
    joined = np.concatenate(shares)
    return {
        "times_s": np.concatenate([frames.times_s for frames in windows]),
        "shares": joined,
        "curve": np.convolve(joined, SMOOTHING)[1:-1],
        "step_s": FRAME_S,
        "units": np.concatenate(nearest),
        "unit_use": use,
    }


def _statistic_shares(
    pooling: SoundPooling, weights: Array, frames: Frames, totals: Totals
) -> Array:
    """Each frame gets an even part, plus what it alone changes in the means and the deviations."""
    means, deviations = pooling.moments(totals)
    weights = weights / pooling.spread / np.sqrt(pooling.split)
    shares = np.full(
        len(frames.times_s), weights @ (np.append(means, deviations) - pooling.typical)
    )
    of_means, of_deviations = weights.reshape(2, *means.shape)
    of_squares = of_deviations / (2 * np.maximum(deviations, 1e-6))
    for layer, gap in enumerate(frames.means - pooling.origin - means):
        # The frames were rounded and the totals not, so a window's sum comes from its moments.
        steps = frames.deviations(layer)
        own = (
            steps @ (of_means[layer] + 2 * gap * of_squares[layer])
            + np.square(steps) @ of_squares[layer]
        )
        squares = frames.variances[layer] + np.square(gap) - np.square(deviations[layer])
        shares += own - own.mean() + gap @ of_means[layer] + squares @ of_squares[layer]
    return np.asarray(shares / totals.sums["frames"])


def _word_shares(
    pooling: NgramPooling, weights: Array, heard: Sequence[Heard], totals: Totals
) -> list[tuple[str, float]]:
    """An n-gram's share goes evenly to its letters. A space's goes to the words beside it."""
    each = np.append(weights * pooling.vector(totals) / totals.sums["ngrams"].clip(1), [0.0])
    words = []
    for text in (spelled(window.text) for window in heard):
        letters = np.zeros(len(text))
        for length, places in enumerate(pooling.places(text), pooling.lengths[0]):
            letters += np.convolve(each[places], np.full(length, 1 / length))[: len(text)]
        letters[[0, -1]] *= 2
        for word in re.finditer(r"[^ ]+", text):
            start, end = word.span()
            share = letters[start:end].sum() + (letters[start - 1] + letters[end]) / 2
            words.append((word[0], float(share)))
    return words
