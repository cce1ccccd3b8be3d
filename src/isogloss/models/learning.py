"""Learns lessons by any recipe. Training, evaluation and the probe all go through here."""

from collections.abc import Iterator, Sequence
from copy import replace

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.corpus.corpus import is_known
from isogloss.models.layers import LayerSurvey
from isogloss.models.lessons import Learned, Lesson
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe
from isogloss.models.ridge_trainer import RidgeTrainer


def learn(
    material: Material,
    targets: Sequence[str],
    recipe: Recipe,
    lessons: Sequence[Lesson],
    device: str = "cpu",
    repeats: int = 1,
) -> Iterator[list[Learned]]:
    """In batches that share a pooling. What needs no labels is fitted on all the lessons' rows.

    `repeats` is how many such calls are still to come, this one included.
    """
    rows = np.any([lesson.rows for lesson in lessons], axis=0) & learnable(material, targets)
    if not rows.any():
        raise InputError("No labelled clip holds speech. Run `isogloss check` to see why.")
    if recipe.network:
        from isogloss.models.network_trainer import train_network

        for done, lesson in enumerate(lessons):
            left = repeats * len(lessons) - done
            yield [
                train_network(material, rows & lesson.rows, targets, recipe, lesson, device, left)
            ]
        return
    choices = {recipe.encoder.layers: list(lessons)}
    if recipe.has_sound_units and not recipe.encoder.layers:
        survey, choices = LayerSurvey(material, rows), {}
        for lesson in lessons:
            choices.setdefault(survey.best(lesson, targets), []).append(lesson)
    for layers, own in choices.items():
        chosen = replace(recipe, encoder=replace(recipe.encoder, layers=layers))
        yield from RidgeTrainer(material, rows, targets, chosen).learn(own)


def learnable(material: Material, targets: Sequence[str]) -> Array:
    known = np.any([is_known(material.table, name) for name in targets], axis=0)
    return np.asarray(material.usable & known)
