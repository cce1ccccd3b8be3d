"""Finds each speaker's own microphone: a channel, or one of the files that ELAN links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.audio.clip import VAD_FRAME, AudioError, Clip
from isogloss.audio.containers import channel_count
from isogloss.audio.decode import read_channels
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.names import folded
from isogloss.corpus.annotations import Tier
from isogloss.corpus.roles import is_layer

SAMPLES, SAMPLE_S = 4, 4.0  # of each speaker
NEARER_DB = 3.0
ALIKE = 0.7  # two microphones whose loudness correlates beyond this hear the same
DEAD_DB = 25.0  # under the loudest


class Microphone(NamedTuple):
    path: str
    channel: int | None = None

    def __str__(self) -> str:
        return Path(self.path).name if self.channel is None else f"channel {self.channel}"


def speaker_of(tier: Tier) -> str:
    """Aligners call a speaker's tiers `NAME - words` and `NAME - phones`."""
    return tier.speaker or tier.name.rpartition("@")[2].partition(" - ")[0]


def own_microphones(
    files: Sequence[str], tiers: Sequence[Tier]
) -> tuple[dict[str, Microphone], str]:
    """By speaker, for those who have one; and how that is known."""
    people: dict[str, Tier] = {}
    for tier in tiers:
        if tier.main and not is_layer(tier):
            people.setdefault(speaker_of(tier), tier)
    if len(files) > 1:
        microphones = [Microphone(file) for file in files]
        named = {name: [m for m in microphones if _names(m.path, name)] for name in people}
        if named and all(len(found) == 1 for found in named.values()):
            return {name: found[0] for name, found in named.items()}, "the files' names"
    elif len(people) > 1:
        microphones = [Microphone(files[0], n) for n in range(channel_count(Path(files[0])))]
    if len(people) < 2 or len(microphones) < 2:
        return {}, ""
    try:
        return _by_ear(people, microphones)
    except AudioError:  # whoever reads the clips reports it
        return {}, ""


def _names(path: str, name: str) -> bool:
    return bool(
        re.search(rf"(?<![^\W_]){re.escape(folded(name))}(?![^\W_])", folded(Path(path).stem))
    )


def _by_ear(
    people: Mapping[str, Tier], microphones: list[Microphone]
) -> tuple[dict[str, Microphone], str]:
    first = next(iter(people.values()))
    turns = {
        name: spans.union([np.array([t[:2] for t in tier.turns])]) for name, tier in people.items()
    }
    alone = {
        name: spans.without(own, spans.union(t for other, t in turns.items() if other != name))
        for name, own in turns.items()
    }
    heard = {
        name: _powers(own, first, microphones)
        for name, own in alone.items()
        if spans.seconds(own) > 0.3
    }
    if len(heard) > 1:
        levels = np.array([_decibels(powers.mean(axis=0)) for powers in heard.values()])
        nearest = dict(_nearest(levels))
        return {
            name: microphones[nearest[at]] for at, name in enumerate(heard) if at in nearest
        }, "their loudness"
    # Where all speak throughout, only custom can tell: the first tier is the first channel.
    if len(people) == len(microphones) and _differ(
        _powers(spans.union(turns.values()), first, microphones)
    ):
        return dict(zip(people, microphones, strict=True)), "the tiers' order"
    return {}, ""


def _nearest(levels: Array) -> Iterator[tuple[int, int]]:
    """Of (speakers, microphones). It allows for loud voices, and for each microphone's gain."""
    relative = levels - levels.mean(axis=0)
    for speaker, own in enumerate(relative):
        second, best = np.argsort(own)[-2:]
        loudest = levels[speaker].argmax() == best
        stands_out = levels[speaker, best] > np.delete(levels[:, best], speaker).max() + NEARER_DB
        if own[best] - own[second] > NEARER_DB and (loudest or stands_out):
            yield speaker, int(best)


def _differ(powers: Array) -> bool:
    levels, amplitudes = _decibels(powers.mean(axis=0)), np.sqrt(powers.T)
    if np.ptp(levels) > DEAD_DB or not amplitudes.std(axis=1).all():
        return False
    return all(np.corrcoef(one, other)[0, 1] < ALIKE for one, other in combinations(amplitudes, 2))


def _powers(stretches: Array, tier: Tier, microphones: list[Microphone]) -> Array:
    """(VAD frames, microphones), of a few of these stretches. Early ones are quick to seek."""
    lengths = np.diff(stretches)[:, 0].clip(max=SAMPLE_S)
    rows = []
    for at in np.argsort(-lengths.clip(max=SAMPLE_S / 2), kind="stable")[:SAMPLES].tolist():
        columns = []
        for path in dict.fromkeys(microphone.path for microphone in microphones):
            start = max(float(stretches[at, 0]) + tier.offset_in(path), 0)
            if not (blocks := list(read_channels(Clip(Path(path), start, start + lengths[at])))):
                raise AudioError("it is empty.")
            squares = np.square(np.concatenate(blocks))
            squares = (
                squares
                if microphones[0].channel is not None
                else squares.mean(axis=1, keepdims=True)
            )
            columns.append(np.add.reduceat(squares, range(0, len(squares), VAD_FRAME)) / VAD_FRAME)
        rows.append(np.hstack([column[: min(map(len, columns))] for column in columns]))
    return np.concatenate(rows)


def _decibels(power: Array) -> Array:
    return np.asarray(10 * np.log10(power + 1e-10))
