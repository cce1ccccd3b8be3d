"""Runs trials. Every protocol and every curve goes through here."""

from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from itertools import starmap

import pandas as pd

from isogloss.base.progress import track
from isogloss.base.threads import CORES, parallel
from isogloss.evaluation.answers import answer, derive_labels
from isogloss.evaluation.curves import Curves
from isogloss.evaluation.results import Fitted
from isogloss.evaluation.splits import Trial, independent_unit
from isogloss.models.adapting import learn_adapting
from isogloss.models.learning import learn
from isogloss.models.lessons import Learned, Lesson
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe

SMALL_WINDOWS, MOST_FOLDS = 2000, 4

type Tested = tuple[Fitted, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Engine:
    material: Material
    targets: Sequence[str]
    recipe: Recipe
    device: str = "cpu"
    fitted: list[Fitted] = field(default_factory=list)  # of the full trials so far

    def run(self, trials: Sequence[Trial], curves: Curves | None = None) -> pd.DataFrame:
        """Fit everything afresh for each trial. The curves get the first run's models."""

        def run_fold(done: int) -> Tested:
            trial = trials[done]
            recipe = replace(self.recipe, seed=self.recipe.seed + trial.run)
            smaller = curves.smaller_trials(trial) if curves and trial.run == 0 else []
            for own, learned, part in self._test([trial, *smaller], recipe, len(trials) - done):
                if own is trial:
                    tested = _noted(trial, learned, part)
                if curves and trial.run == 0:
                    curves.add(own, learned, part, is_full=own is trial)
                del learned  # before the next is built
            return tested

        threads = 1 if curves else self._folds_at_once()
        folds = parallel(run_fold, range(len(trials)), threads=threads)
        return self._joined(track(folds, "Evaluating", len(trials), "fold"))

    def run_sharing_units(self, trials: Sequence[Trial]) -> pd.DataFrame:
        """Do the label-free work once, on all clips. Each trial still sees only its own labels."""
        answers = self._joined(starmap(_noted, self._test(trials, self.recipe)))
        return answers.sort_values("run", kind="stable", ignore_index=True)

    def _folds_at_once(self) -> int:
        """A small fold takes little memory, and cannot keep several cores busy by itself."""
        is_small = sum(entry.windows for entry in self.material.entries) <= SMALL_WINDOWS
        return min(CORES, MOST_FOLDS) if is_small and not self.recipe.network else 1

    def _joined(self, tested: Iterable[Tested]) -> pd.DataFrame:
        fitted, answers = zip(*tested, strict=True)
        self.fitted.extend(fitted)
        return pd.concat(answers, ignore_index=True)

    def _test(
        self, trials: Sequence[Trial], recipe: Recipe, repeats: int = 1
    ) -> Iterator[tuple[Trial, Learned, pd.DataFrame]]:
        material, table, targets = self.material, self.material.table, self.targets
        groups = {
            name: material.groups(independent_unit(table, trials[0], [name])) for name in targets
        }
        lessons = {Lesson(trial.train, groups): trial for trial in trials}
        batches = learn(material, targets, recipe, list(lessons), self.device, repeats)
        if recipe.adapt:
            batches = (
                [learn_adapting(material, targets[0], recipe, lesson, trial.test, self.device)]
                for lesson, trial in lessons.items()
            )
        for batch in batches:
            own = [lessons[learned.lesson] for learned in batch]
            models, tests = [learned.readers for learned in batch], [trial.test for trial in own]
            parts = answer(material, batch[0].pooling, models, tests)
            for trial, learned, part in zip(own, batch, parts, strict=True):
                derive_labels(part, table[learned.rows], targets)
                yield trial, learned, part.assign(run=trial.run, fold=trial.fold)


def _noted(trial: Trial, learned: Learned, answers: pd.DataFrame) -> Tested:
    return Fitted(trial.run, trial.fold, learned.recipe.encoder.layers, learned.epochs), answers
