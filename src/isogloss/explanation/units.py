"""How each sound unit is said, speaker by speaker and site by site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base.arrays import Array
from isogloss.base.permutation import passing
from isogloss.base.sphere import to_vectors
from isogloss.corpus.annotations import Turn
from isogloss.corpus.corpus import POSITION
from isogloss.embedding.sounds import OFFSET_PRIOR
from isogloss.explanation.attribution import UnitUse
from isogloss.explanation.phones import unit_name
from isogloss.explanation.words import Said, said_at

MOST_UNITS, MOST_DIALECTS, EXAMPLES = 12, 8, 4
PRIOR_FRAMES = 20  # of no share, so that a rare unit cannot seem telling by luck
TYPICAL = 0.5
FEWEST_FRAMES, FEWEST_SITES = 1.0, 4


class Home(NamedTuple):
    speaker: str
    dialect: str
    site: str
    latitude: float
    longitude: float
    group: int  # of those who are not independent


class Example(NamedTuple):
    speaker: str
    clip: Clip
    time_s: float  # in the recording
    said: Said | None


@dataclass(frozen=True, eq=False)
class TellingUnit:
    name: str
    marks: str  # a dialect; empty for a place
    examples: dict[str, list[Example]]  # by dialect
    sites: (
        pd.DataFrame | None
    )  # latitude, longitude, frames and leaning, which is 0 on the isogloss


@dataclass(eq=False)
class _Voice:
    frames: Array
    leanings: Array
    typicality: Array
    examples: dict[int, Example]  # of the units that it has a typical one of


class UnitTally:
    def __init__(self, classes: Sequence[str]) -> None:
        """`classes` name the directions of the leanings. A map has one, without a name."""
        self._classes = list(classes)
        self._voices: dict[Home, _Voice] = {}
        self._shares: dict[str, Array] = {}  # (2, units): shares and frames

    def add(
        self, home: Home, marks: str | None, clip: Clip, use: UnitUse, words: Sequence[Turn]
    ) -> None:
        """`marks` is the class for which the shares count, if they do."""
        if marks is not None:
            self._shares[marks] = self._shares.get(marks, 0) + np.stack([use.shares, use.frames])
        nothing = 0 * use.frames, 0 * use.leanings, 0 * use.typicality
        voice = self._voices.setdefault(home, _Voice(*nothing, {}))
        voice.frames, voice.leanings = voice.frames + use.frames, voice.leanings + use.leanings
        for unit in np.flatnonzero(use.typicality > TYPICAL).tolist():
            said = said_at(words, time_s := clip.start_s + float(use.best_s[unit]))
            typicality = use.typicality[unit] + bool(said)  # one whose word is known comes first
            if typicality > voice.typicality[unit]:
                voice.typicality[unit] = typicality
                voice.examples[unit] = Example(home.speaker, clip, time_s, said)

    def telling_units(self) -> Iterator[TellingUnit]:
        """Each class's strongest in turn, by their share of the score, of those that pass."""
        passed = self._passing() if self._shares else {}
        ranked = {
            m: [unit for unit in np.argsort(-s / (frames + PRIOR_FRAMES)) if passed[m][unit]]
            for m, (s, frames) in sorted(self._shares.items())
        }
        turns = [
            (m, int(units[at]))
            for at in range(MOST_UNITS)
            for m, units in ranked.items()
            if at < len(units)
        ]
        firsts = {unit: marks for marks, unit in reversed(turns)}  # a unit is shown once
        for marks, unit in [pair for pair in turns if firsts[pair[1]] == pair[0]][:MOST_UNITS]:
            direction = self._classes.index(marks) if marks else 0
            yield TellingUnit(
                unit_name(unit),
                marks,
                self._examples(unit, marks),
                self._sites(unit, direction, marks),
            )

    def _passing(self) -> dict[str, Array]:
        """By class, the units whose leaning follows it. On a map, it may follow any bearing."""
        homes = pd.DataFrame(list(self._voices))
        if self._classes:
            traits = pd.DataFrame({name: homes["dialect"] == name for name in self._classes})
            known = (homes["dialect"] != "").to_numpy()
        else:
            vectors = to_vectors(homes[POSITION].to_numpy(float))
            traits, known = pd.DataFrame(np.hstack([vectors, -vectors])), ~np.isnan(vectors[:, 0])
        voices, groups = list(self._voices.values()), homes["group"][known]
        leanings = np.array([v.leanings / (v.frames[:, None] + OFFSET_PRIOR) for v in voices])
        shape = leanings.shape[1], traits.shape[1]
        passed = np.zeros(shape, bool)
        if known.any():
            values = np.broadcast_to(leanings, (len(voices), *shape)).reshape(len(voices), -1)
            ours, theirs = (t[known].groupby(groups).mean() for t in (pd.DataFrame(values), traits))
            passed = passing(
                ours.to_numpy(), theirs.to_numpy(float), np.tile(range(shape[1]), shape[0])
            ).reshape(shape)
        return dict(zip(self._classes, passed.T, strict=False)) or {"": passed.any(axis=1)}

    def _examples(self, unit: int, marks: str) -> dict[str, list[Example]]:
        """The most typical of the unit, and not the most telling, so that the ear can judge."""
        examples: dict[str, list[Example]] = {}
        for home, voice in sorted(self._voices.items(), key=lambda pair: -pair[1].typicality[unit]):
            if (
                unit in voice.examples
                and len(own := examples.setdefault(home.dialect, [])) < EXAMPLES
            ):
                own.append(voice.examples[unit])
        kept = sorted(examples, key=lambda name: (name != marks, -len(examples[name]), name))
        return {name: examples[name] for name in kept[:MOST_DIALECTS]}

    def _sites(self, unit: int, direction: int, marks: str) -> pd.DataFrame | None:
        table = pd.DataFrame(list(self._voices)).assign(
            frames=[voice.frames[unit] for voice in self._voices.values()],
            leaning=[voice.leanings[unit, direction] for voice in self._voices.values()],
        )
        table = table.dropna(subset="latitude")
        sites = table.groupby(POSITION, as_index=False).agg(
            {"site": "first", "frames": "sum", "leaning": "sum"}
        )
        if len(sites := sites[sites["frames"] >= FEWEST_FRAMES]) < FEWEST_SITES:
            return None
        # The line runs midway between how this dialect says it, and how the others do.
        sides = table.groupby(table["dialect"] == marks if marks else table["frames"] >= 0)[
            ["frames", "leaning"]
        ].sum()
        middle = (sides["leaning"] / sides["frames"].clip(1e-9)).mean()
        return sites.assign(leaning=sites["leaning"] / sites["frames"] - middle)
