"""Trains and tests on a corpus's audio as each manipulation leaves it, on the same runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.praat import praat
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import TOGETHER
from isogloss.corpus.splits import Split
from isogloss.evaluation.engine import Engine
from isogloss.features.feature_set import FeatureSet
from isogloss.probing.features import Range, opening
from isogloss.probing.manipulations import Manipulation
from isogloss.recipe.settings import Recipe


@dataclass(frozen=True, eq=False)
class Condition:
    features: FeatureSet  # its table's `source` is each clip's row in the corpus
    answers: pd.DataFrame  # for each clip of each run: row, source, group, run, truth and guess


class Study:
    def __init__(
        self,
        sources: FeatureSet,
        ranges: Sequence[Range],
        splits: Sequence[Split],
        target: str,
        recipe: Recipe,
        device: str,
    ) -> None:
        self._sources, self._ranges, self._splits = sources, ranges, splits
        self._target, self._recipe, self._groups = target, recipe, sources.groups("speaker")
        self._device = device
        self.seconds = {"encoding": 0.0, "runs": 0.0}

    def run(self, length_s: float, manipulation: Manipulation | None = None) -> Condition:
        start = time.perf_counter()
        rows = np.flatnonzero(self._sources.usable).tolist()
        cut = parallel(lambda row: self._clips(row, length_s, manipulation), rows)
        pieces = list(track(cut, "Cutting", len(rows)))
        source = np.repeat(rows, [len(clips) for clips in pieces])
        table = self._sources.table.iloc[source].assign(source=source)
        table[TOGETHER] = self._groups[source].astype(str)
        features = self._sources.of_other_clips(table, [clip for own in pieces for clip in own])
        features = features.with_copies(np.ones(len(table), bool), self._recipe)
        encoded = time.perf_counter()

        splits = [replace(t, train=t.train[source], test=t.test[source]) for t in self._splits]
        engine = Engine(features, [self._target], self._recipe, self._device)
        answers = engine.run_sharing_units(splits)
        answers = answers[answers["level"] == "clip"]
        row = answers["row"].to_numpy()
        columns = {
            "row": row,
            "source": source[row],
            "group": self._groups[source[row]],
            "run": answers["run"].to_numpy(),
            "truth": table[self._target].to_numpy()[row],
            "guess": answers[f"{self._target}_predicted"].to_numpy(),
        }
        self.seconds["encoding"] += encoded - start
        self.seconds["runs"] += time.perf_counter() - encoded
        return Condition(features, pd.DataFrame(columns))

    def _clips(self, row: int, length_s: float, manipulation: Manipulation | None) -> list[Clip]:
        """A change of rate comes before the cutting: faster speech fills a clip with more words."""
        entry, range_hz = self._sources.entries[row], self._ranges[row]
        clip, duration_s = entry.clip, entry.inspection.conditions.duration_s
        if manipulation is None:
            return cut_evenly(clip, duration_s, length_s)
        rng = np.random.default_rng([self._recipe.seed, int(entry.key[:15], 16)])
        if manipulation.feature == "articulation_rate":
            try:
                tempo = praat(
                    "tempo_for", opening(clip), range_hz, rng.uniform(*manipulation.values)
                )
            except AudioError:  # resynthesis will fail on it too, and name it
                tempo = 1.0
            clips = cut_evenly(clip, duration_s, length_s * tempo)
            values = [tempo] * len(clips)
        else:
            clips = cut_evenly(clip, duration_s, length_s)
            values = rng.uniform(*manipulation.values, len(clips)).round(4).tolist()
        return [
            replace(part, transforms=(*part.transforms, manipulation.make(value, range_hz)))
            for part, value in zip(clips, values, strict=True)
        ]


def cut_evenly(clip: Clip, duration_s: float, length_s: float) -> list[Clip]:
    """Clips of this length. A rest under half as long is dropped, unless it is all there is."""
    if duration_s <= length_s:
        return [clip]
    starts = (np.arange(round(duration_s / length_s)) * length_s).tolist()
    return [
        replace(
            clip,
            start_s=round(clip.start_s + at, 3),
            end_s=round(clip.start_s + min(at + length_s, duration_s), 3),
        )
        for at in starts
    ]
