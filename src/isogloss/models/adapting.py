"""Self-training: the model labels the unlabelled clips that it is surest of, and learns again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.progress import track
from isogloss.corpus.corpus import COORDINATES
from isogloss.models.learning import learn
from isogloss.models.lessons import Learned, Lesson
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe
from isogloss.models.speech import Speech

# The share of each label's guesses that a round trusts. Stepping back lets early errors go.
TRUSTED = (0.17, 0.33, 0.5, 0.67, 0.83, 1.0, 0.8, 1.0)
BATCH = 64


def require_adaptable(recipe: Recipe, targets: Sequence[str]) -> None:
    if recipe.adapt and (len(targets) > 1 or COORDINATES in targets):
        raise InputError("Adapting guesses one label. Name it, as in `--target dialect`.")


def learn_adapting(
    material: Material, target: str, recipe: Recipe, lesson: Lesson, unlabelled: Array, device: str
) -> Learned:
    """Whatever labels the `unlabelled` rows have are never read."""
    rows = np.flatnonzero(unlabelled & material.usable)
    labels = material.table[target].where(~unlabelled, "").to_numpy(object, copy=True)
    wider = replace(lesson, rows=lesson.rows | unlabelled)
    rounds = len(TRUSTED) if len(rows) else 0
    for done in track(range(rounds + 1), "Adapting", rounds + 1, "round"):
        guessed = replace(material, table=material.table.assign(**{target: labels}))
        ((learned,),) = learn(guessed, [target], recipe, [wider], device, rounds + 1 - done)
        if done < rounds:
            scores = _scores(material, rows, learned, target)
            margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
            ranks = pd.Series(margins).groupby(scores.argmax(axis=1)).rank(pct=True)
            sure = ranks > 1 - TRUSTED[done]
            names = np.array(learned.readers[target].head.names, object)
            labels[rows] = np.where(sure, names[scores.argmax(axis=1)], "")
    return replace(learned, lesson=lesson, rows=learned.rows & ~unlabelled)


def _scores(material: Material, rows: Array, learned: Learned, target: str) -> Array:
    def score(batch: Array) -> Array:
        heard = [Speech(learned.pooling, material.heard([row])) for row in batch]
        return learned.readers[target].read(heard)[0]

    return np.concatenate(list(material.map(score, np.array_split(rows, -(-len(rows) // BATCH)))))
