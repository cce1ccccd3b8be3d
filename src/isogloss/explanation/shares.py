"""Shares a ridge model's score out exactly, holding the clip's counts and norms fixed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from isogloss.base.arrays import Array, Arrays
from isogloss.base.marks import MARK
from isogloss.embedding.embedder import Embedder, Embedding
from isogloss.embedding.ngrams import NgramPooling
from isogloss.embedding.sounds import OFFSET_PRIOR, SoundPooling
from isogloss.encoders.encoder import FRAME_S
from isogloss.explanation.attribution import Attribution, UnitUse
from isogloss.features.windows import Frames, WindowFeatures, spelled
from isogloss.heads.head import Head, LabelHead

SMOOTHING = (0.25, 0.5, 0.25)


def share_out(
    embedder: Embedder,
    head: Head,
    answer: int,
    windows: Sequence[WindowFeatures],
    embedding: Embedding,
    directions: Array | None = None,
) -> Attribution:
    """`windows` hold every layer's frames. `directions` are those of `leaning_directions`."""
    weights, constant, sums = (
        head.weights[answer],
        float(head.offsets[answer]),
        embedding.stats.sums,
    )
    parts: dict[str, Any] = {}
    if poolings := [one for one in embedder.poolings if isinstance(one, SoundPooling)]:
        blocks = np.split(weights, np.cumsum([one.size for one in poolings]))
        layers = [_Layer(one, own, sums[one]) for one, own in zip(poolings, blocks, strict=False)]
        parts |= _sound_shares(layers, [window.frames for window in windows], directions)
    if ngrams := embedder.pooling(NgramPooling):
        parts["words"] = _word_shares(ngrams, weights[-ngrams.size :], windows, sums[ngrams])
    return Attribution(float(embedding.vector @ weights) + constant, constant, **parts)


def leaning_directions(
    pooling: SoundPooling, head: Head, classes: Sequence[str], like: Array | None
) -> Array:
    """(units, directions, components): towards each class or, on a map, along the main contrast."""
    weights = head.weights[:, pooling.split : pooling.size].reshape(-1, *pooling.centres.shape)
    if isinstance(head, LabelHead):
        known = dict(zip(head.classes, weights, strict=True))
        return np.stack([known.get(name, 0 * weights[0]) for name in classes or known], axis=1)
    main = np.linalg.svd(weights.transpose(1, 0, 2), full_matrices=False)[2][:, :1]
    return np.asarray(main if like is None else main * np.sign(np.vecdot(main, like))[..., None])


class _Layer:
    """One pooling of sounds, with its weights and the clip's sums."""

    def __init__(self, pooling: SoundPooling, weights: Array, sums: Arrays) -> None:
        self.pooling, self.sums, self._statistics = pooling, sums, weights[: pooling.split]
        length = max(float(np.linalg.norm(pooling.offsets(sums))), 1e-12)
        self._pulls = weights[pooling.split :].reshape(pooling.centres.shape) / length
        self._pulls /= (sums["members"] + OFFSET_PRIOR)[:, None]

    def shares(self, frames: Frames) -> tuple[Array, Array]:
        """The memberships and the shares, both of (frames, units)."""
        pooling, frames = self.pooling, frames.only(self.pooling.layers.tolist())
        memberships = pooling.memberships(sounds := pooling.sounds(frames))
        statistics = _statistic_shares(pooling, self._statistics, frames, self.sums)
        pulled = sounds @ self._pulls.T - np.vecdot(pooling.expected, self._pulls)
        return memberships, memberships * (pulled + statistics[:, None])


def _sound_shares(
    layers: Sequence[_Layer], windows: Sequence[Frames], directions: Array | None
) -> dict[str, Any]:
    """In a stack, the first layer's units stand for all."""
    first, *others = layers
    pooling, sums, members = first.pooling, first.sums, first.sums["members"]
    shares, nearest, by_unit = [], [], np.zeros(len(members))
    best_s, typicality = np.zeros(len(members)), np.zeros(len(members))
    for frames in windows:
        memberships, table = first.shares(frames)
        for layer in others:
            table += memberships * layer.shares(frames)[1].sum(axis=1, keepdims=True)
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
        offsets = sums["sounds"] - members[:, None] * pooling.expected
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


def _statistic_shares(pooling: SoundPooling, weights: Array, frames: Frames, sums: Arrays) -> Array:
    """Each frame gets an even part, plus what it alone changes in the means and the deviations."""
    means, deviations = pooling.moments(sums)
    weights = weights / pooling.spread / np.sqrt(pooling.split)
    shares = np.full(
        len(frames.times_s), weights @ (np.append(means, deviations) - pooling.typical)
    )
    of_means, of_deviations = weights.reshape(2, *means.shape)
    of_squares = of_deviations / (2 * np.maximum(deviations, 1e-6))
    for layer, gap in enumerate(frames.means - pooling.origin - means):
        # The frames were rounded and the sums not, so a window's sum comes from its moments.
        steps = frames.deviations(layer)
        own = (
            steps @ (of_means[layer] + 2 * gap * of_squares[layer])
            + np.square(steps) @ of_squares[layer]
        )
        squares = frames.variances[layer] + np.square(gap) - np.square(deviations[layer])
        shares += own - own.mean() + gap @ of_means[layer] + squares @ of_squares[layer]
    return np.asarray(shares / sums["frames"])


def _word_shares(
    pooling: NgramPooling, weights: Array, windows: Sequence[WindowFeatures], sums: Arrays
) -> list[tuple[str, float]]:
    """An n-gram's share goes evenly to its letters. A space's goes to the words beside it."""
    each = np.append(weights * pooling.vector(sums) / sums["ngrams"].clip(1), [0.0])
    words = []
    for text in (spelled(pooling.as_learned(window.text)) for window in windows):
        letters = np.zeros(len(text))
        for length, places in enumerate(pooling.places(text), pooling.lengths[0]):
            letters += np.convolve(each[places], np.full(length, 1 / length))[: len(text)]
        letters[[0, -1]] *= 2
        for word in re.finditer(r"[^ ]+", text):
            start, end = word.span()
            share = letters[start:end].sum() + (letters[start - 1] + letters[end]) / 2
            words.append((MARK.sub("", word[0]), float(share)))
    return words
