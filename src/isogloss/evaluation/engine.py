"""Runs splits. Every protocol and every curve goes through here."""

from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from itertools import starmap

import pandas as pd

from isogloss.base.progress import track
from isogloss.base.threads import CORES, parallel
from isogloss.corpus.splits import Split
from isogloss.embedding.sounds import SoundPooling
from isogloss.evaluation.answers import answer, derive_labels
from isogloss.evaluation.curves import Curves
from isogloss.evaluation.results import Fitted
from isogloss.features.feature_set import FeatureSet
from isogloss.model.fit_result import FitResult
from isogloss.model.fitting import fit
from isogloss.recipe.settings import Recipe

SMALL_WINDOWS, MOST_FOLDS = 2000, 4

type Tested = tuple[Fitted, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Engine:
    features: FeatureSet
    targets: Sequence[str]
    recipe: Recipe
    device: str = "cpu"
    fitted: list[Fitted] = field(default_factory=list)  # of the full splits so far

    def run(self, splits: Sequence[Split], curves: Curves | None = None) -> pd.DataFrame:
        """Fit everything afresh for each split. The curves get the first run's models."""

        def run_fold(done: int) -> Tested:
            split = splits[done]
            recipe = replace(self.recipe, seed=self.recipe.seed + split.run)
            smaller = curves.smaller_splits(split) if curves and split.run == 0 else []
            for own, result, part in self._test([split, *smaller], recipe, len(splits) - done):
                if own is split:
                    tested = self._noted(split, result, part)
                if curves and split.run == 0:
                    curves.add(own, result, part, is_full=own is split)
                del result  # before the next is built
            return tested

        threads = 1 if curves else self._folds_at_once()
        folds = parallel(run_fold, range(len(splits)), threads=threads)
        return self._joined(track(folds, "Evaluating", len(splits), "fold"))

    def run_sharing_units(self, splits: Sequence[Split]) -> pd.DataFrame:
        """Do the label-free work once, on all clips. Each split still sees only its own labels."""
        answers = self._joined(starmap(self._noted, self._test(splits, self.recipe)))
        return answers.sort_values("run", kind="stable", ignore_index=True)

    def _folds_at_once(self) -> int:
        """A small fold takes little memory, and cannot keep several cores busy by itself."""
        is_small = sum(entry.windows for entry in self.features.entries) <= SMALL_WINDOWS
        return min(CORES, MOST_FOLDS) if is_small and not self.recipe.network else 1

    def _joined(self, tested: Iterable[Tested]) -> pd.DataFrame:
        fitted, answers = zip(*tested, strict=True)
        self.fitted.extend(fitted)
        return pd.concat(answers, ignore_index=True)

    def _test(
        self, splits: Sequence[Split], recipe: Recipe, repeats: int = 1
    ) -> Iterator[tuple[Split, FitResult, pd.DataFrame]]:
        features, table, targets = self.features, self.features.table, self.targets
        for batch in fit(features, targets, recipe, splits, self.device, repeats):
            own = [result.split for result in batch]
            models, tests = [result.heads for result in batch], [split.test for split in own]
            parts = answer(features, batch[0].embedder, models, tests)
            for split, result, part in zip(own, batch, parts, strict=True):
                derive_labels(part, table[result.rows], targets)
                yield split, result, part.assign(run=split.run, fold=split.fold)

    def _noted(self, split: Split, result: FitResult, answers: pd.DataFrame) -> Tested:
        speakers, sounds = self.features.table["speaker"], result.embedder.pooling(SoundPooling)
        fitted = Fitted(
            split.run,
            split.fold,
            result.recipe.encoder.layers,
            result.epochs,
            int(result.rows.sum()),
            speakers[result.rows].nunique(),
            dict(result.examples),
            len(sounds.centres) if sounds else 0,
            result.targets,
        )
        return fitted, answers
