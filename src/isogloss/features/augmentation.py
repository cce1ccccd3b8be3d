"""Plans the changed copies and short excerpts that training hears beside the clips."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from isogloss.audio.clip import Clip, Transform, fingerprint
from isogloss.audio.surroundings import Crowd, Room
from isogloss.audio.transforms import Masks, Narrowband, Noise, Speed, Telephone
from isogloss.features.cache import Entry
from isogloss.features.voices import reference_voices
from isogloss.recipe.settings import Augment, Recipe

# Each makes a transform from a throw of the dice, between 0 and 1.
KINDS: dict[str, Callable[[float], Transform]] = {
    "narrowband": lambda _: Narrowband(),
    "telephone": lambda _: Telephone(),
    "noise": lambda throw: Noise(round(20 * throw)),
    "speed": lambda throw: Speed(0.95 if throw < 0.5 else 1.05),
    "masks": lambda throw: Masks(int(1000 * throw)),
    "rooms": lambda _: Room(),
    "crowds": lambda throw: Crowd(3 + round(15 * throw)),
}
# Short excerpts teach the model, and its calibration, what little speech is worth.
EXCERPTS_S = (0.5, 0.5, 1.0, 1.0, 2.0, 4.0)
EXCERPT_SHARE, FEWEST_EXCERPTS = 0.08, 100


@dataclass(frozen=True)
class Stretch:
    """About one window of a clip."""

    row: int
    clip: Clip
    start_s: float
    length_s: float
    dice: list[float]  # from the audio's content, so that all runs and recipes hear the same copies

    def copy(self, speech_s: float, *transforms: Transform) -> tuple[int, Clip]:
        return self.row, replace(
            self.clip,
            start_s=round(self.start_s, 3),
            end_s=round(self.start_s + self.length_s, 3),
            transforms=self.clip.transforms + transforms,
            most_speech_s=speech_s,
        )


def plan_copies(
    entries: Mapping[int, Entry], speakers: Sequence[str], recipe: Recipe
) -> Iterator[tuple[int, Clip]]:
    """Each copy with its row, whose speaker and side of a split it shares."""
    augment, window_s = recipe.augment, recipe.encoder.window_s
    count = max(sum(entry.windows for entry in entries.values()), 1)
    *shares, excerpts = copy_shares(augment, count).values()
    by_speaker: dict[str, list[Stretch]] = {}
    for stretch in _stretches(entries, recipe.seed):
        chosen, length, place, setting = stretch.dice[1:5]
        draws = [stretch.dice[0], *stretch.dice[5:]]
        for make, share, draw in zip(KINDS.values(), shares, draws, strict=False):
            if draw < share:
                yield stretch.copy(window_s, make(setting))
        length_s = EXCERPTS_S[int(length * len(EXCERPTS_S))]
        if chosen < excerpts and length_s < 0.7 * stretch.length_s:
            start_s = stretch.start_s + place * (stretch.length_s - length_s)
            yield replace(stretch, start_s=start_s, length_s=length_s).copy(length_s)
        if augment.voices:
            by_speaker.setdefault(speakers[stretch.row], []).append(stretch)

    voices = reference_voices(augment.references, augment.conversion) if augment.voices else []
    for own in by_speaker.values():  # every speaker gets every voice equally often
        own.sort(key=lambda stretch: stretch.dice[-1])
        for turn in range(math.ceil(augment.voices * len(own) / len(voices)) * len(voices)):
            yield own[turn % len(own)].copy(window_s, voices[turn % len(voices)])


def kind_of(copy: Clip, original: Clip) -> str:
    """Its key in a recipe's `augment`, or `excerpts`."""
    if copy.transforms == original.transforms:
        return "excerpts"
    made = type(copy.transforms[-1])
    return next((kind for kind, make in KINDS.items() if type(make(0)) is made), "voices")


def copy_shares(augment: Augment, windows: int) -> dict[str, float]:
    """Of the windows, for each of `KINDS` and then for the excerpts."""
    shares = {kind: getattr(augment, kind) for kind in KINDS}
    shares["excerpts"] = min(max(EXCERPT_SHARE, FEWEST_EXCERPTS / windows), 1)
    return {kind: min(share, augment.most_copies / windows) for kind, share in shares.items()}


def _stretches(entries: Mapping[int, Entry], seed: int) -> Iterator[Stretch]:
    for row, entry in entries.items():
        length_s = entry.inspection.conditions.duration_s / entry.windows
        audio = fingerprint(entry.clip)
        for window in range(entry.windows):
            digest = hashlib.sha256(f"{audio} {window} {seed}".encode()).digest()
            dice = (np.frombuffer(digest + hashlib.sha256(digest).digest(), "<u4") / 2**32).tolist()
            yield Stretch(row, entry.clip, entry.clip.start_s + window * length_s, length_s, dice)
