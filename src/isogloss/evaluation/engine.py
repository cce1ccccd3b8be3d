"""Runs trials. Every protocol and every curve goes through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES
from isogloss.evaluation.answers import Readers, answer, derive_labels
from isogloss.evaluation.curves import Curves
from isogloss.evaluation.splits import Trial, independent_unit
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe
from isogloss.models.trainer import Fit, Trainer

MOST_OUTPUTS = 2000  # the weights of this many classes or sites are held at once


@dataclass(frozen=True, eq=False)
class Engine:
    material: Material
    targets: Sequence[str]
    recipe: Recipe

    def run(
        self, trials: Sequence[Trial], curves: Curves | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Fit everything afresh for each trial. Gives the answers, and those for the curves."""
        answers, points = [], []
        for trial in track(trials, "Evaluating", len(trials), "fold"):
            recipe = replace(self.recipe, seed=self.recipe.seed + trial.run)
            trainer = Trainer(self.material, trial.train, self.targets, recipe)
            smaller = curves.smaller_trials(trial) if curves and trial.run == 0 else {}
            (model, whole), *rest = self._test(trainer, [trial, *smaller.values()])
            answers.append(whole)
            points += [
                part.assign(curve="speakers", x=x)
                for x, (_, part) in zip(smaller, rest, strict=True)
            ]
            if curves and trial.run == 0:
                points += curves.altered_answers(trainer.pooling, model, trial)
            del trainer  # before the next one is built
        return pd.concat(answers, ignore_index=True), pd.concat(
            points or [pd.DataFrame()], ignore_index=True
        )

    def run_sharing_units(self, trials: Sequence[Trial]) -> pd.DataFrame:
        """Do the label-free work once, on all clips. Each trial still sees only its own labels."""
        trainer = Trainer(
            self.material, np.ones(len(self.material.table), bool), self.targets, self.recipe
        )
        return pd.concat([part for _, part in self._test(trainer, trials)], ignore_index=True)

    def _test(
        self, trainer: Trainer, trials: Sequence[Trial]
    ) -> Iterator[tuple[Readers, pd.DataFrame]]:
        table, targets = self.material.table, self.targets
        groups = {
            name: self.material.groups(independent_unit(table, trials[0], [name]))
            for name in targets
        }

        def fit(trial: Trial) -> list[Fit]:
            return [trainer.fit(name, trial.train, groups[name]) for name in targets]

        outputs = sum(table["site" if name == COORDINATES else name].nunique() for name in targets)
        size = max(MOST_OUTPUTS // outputs, 1)
        for batch in (trials[start : start + size] for start in range(0, len(trials), size)):
            fits = [
                f
                for found in track(parallel(fit, batch), "Fitting", len(batch), "run")
                for f in found
            ]
            readers = iter(trainer.readers(fits))
            models = [{name: next(readers) for name in targets} for _ in batch]
            parts = answer(self.material, trainer.pooling, models, [trial.test for trial in batch])
            for trial, model, part in zip(batch, models, parts, strict=True):
                derive_labels(part, table[trial.train & trainer.rows], targets)
                yield model, part.assign(run=trial.run, fold=trial.fold)
