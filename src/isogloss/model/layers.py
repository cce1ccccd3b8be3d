"""Chooses an encoder's layers on held-out training speakers."""

from collections.abc import Mapping

import numpy as np

from isogloss.base.arrays import Array, spread_over
from isogloss.corpus.splits import Split
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.classes import Classes
from isogloss.heads.ridge import Ridge

SAMPLE = 2000  # windows
RUN = 3  # neighbouring candidates give the statistics together
PENALTY = 0.3


class LayerSurvey:
    """Judges by the statistics alone, which need no inventory of sounds for each candidate."""

    def __init__(self, features: FeatureSet, rows: Array, units: Mapping[str, str]) -> None:
        own = np.flatnonzero(rows)
        windows = [(row, at) for row in own for at in range(features.entries[row].windows)]
        windows = [windows[at] for at in spread_over(len(windows), SAMPLE)]
        self._rows = np.array([row for row, _ in windows])
        self._groups = {name: features.groups(unit)[self._rows] for name, unit in units.items()}
        self._table, statistics = features.table.iloc[self._rows], []
        for row, at in windows:
            frames = next(features.windows(features.entries[row], at)).frames
            statistics.append(np.hstack([frames.means, np.sqrt(frames.variances)]))
        by_layer = np.stack(statistics, axis=1)
        by_layer -= by_layer.mean(axis=1, keepdims=True)
        by_layer /= by_layer.std(axis=1, keepdims=True) + np.float32(1e-4)
        grams, layers = by_layer @ by_layer.mT / by_layer.shape[2], frames.layers
        ends = range(min(2, len(layers)), len(layers) + 1)
        runs = (slice(max(end - RUN, 0), end) for end in ends)
        self._ridges = {layers[run]: Ridge(grams[run].mean(axis=0), PENALTY) for run in runs}

    def best(self, split: Split) -> tuple[int, ...]:
        errors = np.zeros(len(self._ridges))
        for target, groups in self._groups.items():
            everyone = np.ones(len(self._rows), bool)
            classes = Classes.of(self._table, target, split.train[self._rows], everyone)
            solutions = (ridge.solve(classes.numbers, groups) for ridge in self._ridges.values())
            own = [np.square(np.subtract(*classes.compared(one))).sum() for one in solutions]
            errors += np.array(own) / max(min(own), 1e-12)
        return list(self._ridges)[errors.argmin()]
