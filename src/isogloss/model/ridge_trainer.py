"""Fits targets on a corpus's examples, by ridge regression."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from itertools import batched, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES
from isogloss.corpus.splits import Split
from isogloss.embedding.embedder import Block, Embedder
from isogloss.embedding.sounds import SoundPooling
from isogloss.encoders.encoder import PER_ENCODER
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.calibration import HeldOut
from isogloss.heads.classes import Calibration, Classes
from isogloss.heads.head import Head
from isogloss.heads.matrices import centred_gram
from isogloss.heads.ridge import INTERCEPT, Ridge, Solution, SparseRidge
from isogloss.model.card import TargetCard
from isogloss.model.examples import ORIGINALS, fitting_rows, pool_examples
from isogloss.model.fit_result import FitResult
from isogloss.recipe.settings import Recipe, RidgeSetting

MOST_OUTPUTS = 2000  # the weights of this many classes or sites are held at once
MOST_SENTENCES = 200_000
SENTENCE_WORK = 1e6  # seconds of text times classes, up to which each sentence is an example
TEXT_EXAMPLES = 0.4  # of `most_examples`: pooled text gains nothing from more
COPY_WEIGHT = 0.25  # at full weight, the chance of which windows get copies moves the model


class Regression(NamedTuple):
    blend: dict[Block, float]  # the weights of the blocks that it sees
    ridge: Ridge | SparseRidge


class RidgeTrainer:
    """Does the work that needs no labels once, so that fits on any of its rows are cheap."""

    def __init__(
        self, features: FeatureSet, rows: Array, units: Mapping[str, str], recipe: Recipe
    ) -> None:
        """`units` has what each target holds out."""
        table, targets, self._units, self._recipe = features.table, list(units), units, recipe
        columns = ("site" if name == COORDINATES else name for name in targets)
        self._outputs = sum(table[column][rows].nunique() for column in columns)
        most = self._most_examples(features, rows)
        self._rows = rows = fitting_rows(table, rows, targets, most_speakers(most))
        self._embedder = Embedder.fit(features, rows, recipe)
        self._examples = pool_examples(features, rows, targets, self._embedder, most)
        self._groups = {t: features.groups(unit)[self._examples.rows] for t, unit in units.items()}
        self._table = table.iloc[self._examples.rows]
        self._candidates = self._regressions()

    def _regressions(self) -> dict[RidgeSetting, list[Regression]]:
        """For each setting one regression, or in a stack one for each layer."""
        examples, settings, recipe = self._examples, self._recipe.ridge, self._recipe
        if len(examples.rows) > recipe.most_examples:
            # Single sentences need the strongest penalty, and each other would take as long.
            setting = max(settings, key=lambda setting: setting.penalty)
            sparse = SparseRidge(examples.matrix, setting.penalty)
            return {setting: [Regression(dict.fromkeys(examples.blocks, 1.0), sparse)]}
        parts = [list(examples.blocks)]
        if recipe.stacks:  # each setting would take as much memory again
            parts = [list(own) for _, own in groupby(examples.blocks, lambda b: b.pooling)]
            settings = settings[:1]
        distinct = {(s.penalty, *self._shares(s).values()): s for s in reversed(settings)}
        regressions: dict[RidgeSetting, list[Regression]] = {
            s: [] for s in reversed(distinct.values())
        }
        penalties = np.where(np.isin(examples.kinds, ORIGINALS), 1, 1 / COPY_WEIGHT)
        for blocks in parts:
            grams = {block: centred_gram(examples.blocks[block]) for block in blocks}
            sizes = {block: max(float(g.diagonal().mean()), 1e-9) for block, g in grams.items()}
            for setting, own in regressions.items():
                blend = {b: self._shares(setting)[b.kind] / size for b, size in sizes.items()}
                ridge = Ridge(_weighted_sum(grams, blend), setting.penalty * penalties)
                own.append(Regression(blend, ridge))
        return regressions

    def _shares(self, setting: RidgeSetting) -> dict[str, float]:
        """Of each kind of block."""
        text = {"audio": 0, "text": 1, "both": setting.text}[self._recipe.hears]
        statistics = setting.statistics * (1 - text)
        return {"statistics": statistics, "units": 1 - text - statistics, "text": text}

    def _most_examples(self, features: FeatureSet, rows: Array) -> int:
        """Text alone is sparse, so that many more examples fit, at a cost for each class."""
        most = self._recipe.most_examples
        if self._recipe.hears != "text":
            return most
        seconds = sum(features.entries[row].inspection.speech_s for row in np.flatnonzero(rows))
        most = int(TEXT_EXAMPLES * most)
        crowded = features.table["speaker"][rows].nunique() > most_speakers(most)
        return MOST_SENTENCES if crowded or seconds * self._outputs < SENTENCE_WORK else most

    def fit(self, splits: Sequence[Split]) -> Iterator[list[FitResult]]:
        for batch in batched(splits, max(MOST_OUTPUTS // self._outputs, 1), strict=False):
            fitted = parallel(lambda one: {t: self._fit(t, one) for t in self._units}, batch)
            fits = list(track(fitted, "Fitting", len(batch), "run"))
            heads = iter(self._primal([pair for own in fits for pair in own.values()]))
            yield [
                FitResult(
                    split,
                    self._recipe,
                    self._rows & split.train,
                    self._embedder,
                    {target: next(heads) for target in own},
                    {target: card for target, (_, card) in own.items()},
                    self._examples.familiarity,
                    Counter(self._examples.kinds[split.train[self._examples.rows]]),
                )
                for split, own in zip(batch, fits, strict=True)
            ]

    def _fit(self, target: str, split: Split) -> tuple[Head, TargetCard]:
        """A head whose weights are on the examples. Holding out each group chooses the setting."""
        examples = self._examples
        classes = Classes.of(self._table, target, split.train[examples.rows], examples.whole)
        used, groups = classes.numbers >= 0, self._groups[target]
        facts = [fact[used] for fact in (classes.numbers, groups, examples.seconds, examples.whole)]
        shares = np.bincount(classes.numbers[used]) / used.sum()

        def calibrate(setting: RidgeSetting) -> tuple[Calibration, Array, Array, RidgeSetting]:
            solutions = [r.ridge.solve(classes.numbers, groups) for r in self._candidates[setting]]
            weights = _stacking(classes, solutions)
            scores = np.tensordot(weights, [one.held_out for one in solutions], 1)
            held_out = HeldOut(scores, solutions[0].held_out_shares, *facts)
            duals = weights[:, None, None] * np.array([one.dual for one in solutions])
            return classes.calibrate(held_out, shares, self._recipe.places), duals, weights, setting

        calibration, duals, weights, setting = min(
            parallel(calibrate, self._candidates), key=lambda tried: tried[0].loss
        )
        head, scaling, score = calibration.finish()
        layers = dict(
            zip(self._layer_names(), weights.astype(float).round(3).tolist(), strict=False)
        )
        card = TargetCard(held_out=score, ridge=setting, layers=layers, split=self._units[target])
        return replace(head, weights=duals @ scaling.astype(np.float32)), card

    def _layer_names(self) -> Iterator[str]:
        for pooling in self._embedder.poolings:
            if self._recipe.stacks and isinstance(pooling, SoundPooling):
                at, layer = divmod(int(pooling.layers[0]), PER_ENCODER)
                yield f"{Path(self._recipe.encoders[at].name).name} {layer}"

    def _primal(self, fits: Sequence[tuple[Head, TargetCard]]) -> list[Head]:
        """Put the heads' weights on the centred embedding, in one pass over the examples."""
        heads = [head for head, _ in fits]
        chosen = [self._candidates[card.ridge] for _, card in fits if card.ridge]
        duals = np.concatenate([head.weights for head in heads], axis=2).mT
        even = np.full(duals.shape[2], 1 / duals.shape[2], np.float32)
        sizes, parts = [len(head.names) for head in heads], []
        for at, dual in enumerate(duals):
            weightings = np.vstack([dual - dual.mean(axis=1, keepdims=True), even])
            for block in chosen[0][at].blend:
                parts.append(self._examples.blocks[block].sums(weightings))
                parts[-1][:-1] *= np.repeat([c[at].blend[block] for c in chosen], sizes)[:, None]
        weights, (mean,) = np.split(np.ascontiguousarray(np.hstack(parts)), [-1])
        offsets = INTERCEPT * duals.sum(axis=(0, 2)) - weights @ mean
        own = (np.split(array, np.cumsum(sizes)[:-1]) for array in (weights, offsets))
        return [replace(h, weights=w, offsets=o) for h, w, o in zip(heads, *own, strict=True)]


def _stacking(classes: Classes, solutions: Sequence[Solution]) -> Array:
    """The weights, none negative, under which the held-out scores have the least squared error."""
    weights = np.zeros(len(solutions))
    if len(solutions) > 1:
        said, wanted = zip(*map(classes.compared, solutions), strict=True)
        weights = nnls(np.transpose(said), wanted[0])[0]
    return np.asarray((weights + 1e-9) / (weights + 1e-9).sum(), np.float32)


def _weighted_sum(grams: dict[Block, Array], weights: dict[Block, float]) -> Array:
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
