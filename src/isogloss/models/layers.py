"""Chooses an encoder's layers on held-out training speakers."""

from collections.abc import Sequence

import numpy as np

from isogloss.base.arrays import Array, spread_over
from isogloss.base.sphere import to_vectors
from isogloss.corpus.corpus import POSITION
from isogloss.models.lessons import Lesson
from isogloss.models.material import Material
from isogloss.models.ridge import Ridge
from isogloss.models.targets import Classes

SAMPLE = 2000  # windows
RUN = 3  # neighbouring candidates give the statistics together
PENALTY = 0.3


class LayerSurvey:
    """Judges by the statistics alone, which need no inventory of sounds for each candidate."""

    def __init__(self, material: Material, rows: Array) -> None:
        own = np.flatnonzero(rows)
        windows = [(row, at) for row in own for at in range(material.entries[row].windows)]
        windows = [windows[at] for at in spread_over(len(windows), SAMPLE)]
        self._rows = np.array([row for row, _ in windows])
        self._table, statistics = material.table.iloc[self._rows], []
        for row, at in windows:
            frames = next(material.windows(material.entries[row], at)).frames
            statistics.append(np.hstack([frames.means, np.sqrt(frames.variances)]))
        by_layer = np.stack(statistics, axis=1)
        by_layer -= by_layer.mean(axis=1, keepdims=True)
        by_layer /= by_layer.std(axis=1, keepdims=True) + np.float32(1e-4)
        grams, layers = by_layer @ by_layer.mT / by_layer.shape[2], frames.layers
        ends = range(min(2, len(layers)), len(layers) + 1)
        runs = (slice(max(end - RUN, 0), end) for end in ends)
        self._ridges = {layers[run]: Ridge(grams[run].mean(axis=0), PENALTY) for run in runs}

    def best(self, lesson: Lesson, targets: Sequence[str]) -> tuple[int, ...]:
        errors = np.zeros(len(self._ridges))
        for target in targets:
            everyone = np.ones(len(self._rows), bool)
            classes = Classes.of(self._table, target, lesson.rows[self._rows], everyone)
            truth = np.eye(len(classes.names))[classes.numbers[classes.numbers >= 0]]
            places = [[getattr(site, axis) for axis in POSITION] for site in classes.sites]
            measure = to_vectors(places) if places else np.eye(len(classes.names))
            own = []
            for ridge in self._ridges.values():
                solution = ridge.solve(classes.numbers, lesson.groups[target][self._rows])
                misses = solution.held_out + solution.held_out_shares - truth
                own.append(np.square(misses @ measure).sum())
            errors += np.array(own) / max(min(own), 1e-12)
        return list(self._ridges)[errors.argmin()]
