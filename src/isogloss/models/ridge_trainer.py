"""Fits targets on a corpus's examples, by ridge regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES
from isogloss.models.blocks import Block, Rounded, Sparse, centred_gram
from isogloss.models.calibration import HeldOut
from isogloss.models.card import TargetFit
from isogloss.models.examples import fitting_rows, pool_examples
from isogloss.models.inventory import fit_pooling
from isogloss.models.lessons import Learned, Lesson
from isogloss.models.material import Material
from isogloss.models.reader import Head, Reader
from isogloss.models.recipe import Recipe, RidgeSetting
from isogloss.models.ridge import INTERCEPT, Ridge
from isogloss.models.sparse_ridge import SparseRidge
from isogloss.models.targets import Calibration, Classes

MOST_OUTPUTS = 2000  # the weights of this many classes or sites are held at once
MOST_SENTENCES = 200_000
SENTENCE_WORK = 1e6  # seconds of text times classes, up to which each sentence is an example
TEXT_EXAMPLES = 0.4  # of `most_examples`: pooled text gains nothing from more


@dataclass(frozen=True)
class Fit:
    head: Head
    dual: Array
    setting: RidgeSetting
    held_out: dict[str, float]


class RidgeTrainer:
    """Does the work that needs no labels once, so that fits on any of its rows are cheap."""

    def __init__(
        self, material: Material, rows: Array, targets: Sequence[str], recipe: Recipe
    ) -> None:
        table, self._targets, self._recipe = material.table, targets, recipe
        columns = ("site" if name == COORDINATES else name for name in targets)
        self._outputs = sum(table[column][rows].nunique() for column in columns)
        most = self._most_examples(material, rows)
        self._rows = rows = fitting_rows(table, rows, targets, most_speakers(most))
        self._pooling = fit_pooling(material, rows, recipe)
        layout: dict[str, tuple[type[Block], int]] = {
            name: (Sparse if name == "text" else Rounded, width)
            for name, width in self._pooling.widths.items()
        }
        self._examples = pool_examples(material, rows, targets, self._pooling, most, layout)
        self._table = table.iloc[self._examples.rows]
        self._sizes = {"text": 1.0}
        self._ridges = self._candidates()

    def _candidates(self) -> Mapping[RidgeSetting, Ridge | SparseRidge]:
        examples, settings = self._examples, self._recipe.ridge
        if len(examples.rows) > self._recipe.most_examples:
            # Single sentences need the strongest penalty, and each other would take as long.
            setting = max(settings, key=lambda setting: setting.penalty)
            return {setting: SparseRidge(examples.matrix, setting.penalty)}
        grams = {name: centred_gram(block) for name, block in examples.blocks.items()}
        self._sizes = {name: float(gram.diagonal().mean()) for name, gram in grams.items()}
        distinct = {(s.penalty, *self._blend(s).values()): s for s in reversed(settings)}
        return {
            setting: Ridge(_weighted_sum(grams, self._blend(setting)), setting.penalty)
            for setting in reversed(distinct.values())
        }

    def _blend(self, setting: RidgeSetting) -> dict[str, float]:
        """The weight of each block."""
        text = {"audio": 0, "text": 1, "both": setting.text}[self._recipe.hears]
        statistics = setting.statistics * (1 - text)
        shares = {"statistics": statistics, "units": 1 - text - statistics, "text": text}
        return {name: shares[name] / max(size, 1e-9) for name, size in self._sizes.items()}

    def _most_examples(self, material: Material, rows: Array) -> int:
        """Text alone is sparse, so that many more examples fit, at a cost for each class."""
        most = self._recipe.most_examples
        if self._recipe.hears != "text":
            return most
        seconds = sum(material.entries[row].inspection.speech_s for row in np.flatnonzero(rows))
        most = int(TEXT_EXAMPLES * most)
        crowded = material.table["speaker"][rows].nunique() > most_speakers(most)
        return MOST_SENTENCES if crowded or seconds * self._outputs < SENTENCE_WORK else most

    def learn(self, lessons: Sequence[Lesson]) -> Iterator[list[Learned]]:
        size = max(MOST_OUTPUTS // self._outputs, 1)
        for batch in (lessons[start : start + size] for start in range(0, len(lessons), size)):
            fitted = parallel(lambda one: [self._fit(name, one) for name in self._targets], batch)
            fits = list(track(fitted, "Fitting", len(batch), "run"))
            readers = iter(self._readers([fit for own in fits for fit in own]))
            yield [
                Learned(
                    lesson,
                    self._recipe,
                    self._rows & lesson.rows,
                    self._pooling,
                    {name: next(readers) for name in self._targets},
                    {
                        name: TargetFit(fit.held_out, fit.setting)
                        for name, fit in zip(self._targets, own, strict=True)
                    },
                    self._examples.familiarity,
                )
                for lesson, own in zip(batch, fits, strict=True)
            ]

    def _fit(self, target: str, lesson: Lesson) -> Fit:
        """Learn from its rows alone. Holding out each of their groups chooses the setting."""
        examples = self._examples
        classes = Classes.of(self._table, target, lesson.rows[examples.rows], examples.whole)
        used, groups = classes.numbers >= 0, lesson.groups[target][examples.rows]
        facts = [fact[used] for fact in (classes.numbers, groups, examples.seconds, examples.whole)]
        shares = np.bincount(classes.numbers[used]) / used.sum()

        def calibrate(setting: RidgeSetting) -> tuple[Calibration, Array, RidgeSetting]:
            solution = self._ridges[setting].solve(classes.numbers, groups)
            held_out = HeldOut(solution.held_out, solution.held_out_shares, *facts)
            return classes.calibrate(held_out, shares, self._recipe.places), solution.dual, setting

        calibration, dual, setting = min(
            parallel(calibrate, self._ridges), key=lambda tried: tried[0].loss
        )
        head, scaling, score = calibration.finish()
        return Fit(head, dual @ scaling.astype(np.float32), setting, score)

    def _readers(self, fits: Sequence[Fit]) -> list[Reader]:
        """Turn fits into weights on the centred features, in one pass over the examples."""
        duals = np.concatenate([fit.dual for fit in fits], axis=1).T
        even = np.full(duals.shape[1], 1 / duals.shape[1], np.float32)
        weightings = np.vstack([duals - duals.mean(axis=1, keepdims=True), even])
        sizes, parts = [fit.dual.shape[1] for fit in fits], []
        for name, block in self._examples.blocks.items():
            parts.append(block.sums(weightings))
            blends = [self._blend(fit.setting)[name] for fit in fits]
            parts[-1][:-1] *= np.repeat(blends, sizes)[:, None]
        weights, (mean,) = np.split(np.ascontiguousarray(np.hstack(parts)), [-1])
        offsets = INTERCEPT * duals.sum(axis=1) - weights @ mean
        own = (np.split(array, np.cumsum(sizes)[:-1]) for array in (weights, offsets))
        return [Reader(fit.head, *arrays) for fit, *arrays in zip(fits, *own, strict=True)]


def _weighted_sum(grams: dict[str, Array], weights: dict[str, float]) -> Array:
    """Row by row, since a temporary of this size would raise the peak memory."""
    total = np.zeros_like(next(iter(grams.values())))
    for name, gram in grams.items():
        for row, part in zip(total, gram, strict=True):
            row += weights[name] * part
    return total


def most_speakers(most_examples: int) -> int:
    return most_examples - most_examples // 4  # the rest is kept for copies


def sampling_findings(table: pd.DataFrame, recipe: Recipe) -> list[Finding]:
    most = most_speakers(MOST_SENTENCES if recipe.hears == "text" else recipe.most_examples)
    if recipe.network or table["speaker"].nunique() <= most:
        return []
    message = f"A model learns from {most:,} of the speakers, spread evenly over the labels."
    if recipe.hears != "text":
        message += " To use more, raise `most_examples` in the recipe."
    return [Finding("sampled-speakers", message)]
