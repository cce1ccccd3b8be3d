"""Fits any recipe. Training, evaluation and the probe all go through here."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.devices import choose_device
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.progress import track
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.corpus.splits import Split, calibration_units
from isogloss.embedding.embedder import Embedder, Embedding
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.head import Head
from isogloss.model.fit_result import FitResult
from isogloss.model.layers import LayerSurvey
from isogloss.model.ridge_trainer import RidgeTrainer
from isogloss.recipe.settings import Recipe

# The share of each label's guesses that a round trusts. Stepping back lets early errors go.
TRUSTED = (0.17, 0.33, 0.5, 0.67, 0.83, 1.0, 0.8, 1.0)
BATCH = 64


def require_fittable(recipe: Recipe, targets: Sequence[str]) -> None:
    """Find what is missing now, and not after hours of encoding."""
    if recipe.adapt and (len(targets) > 1 or COORDINATES in targets):
        raise InputError("Adapting guesses one label. Name it, as in `--target dialect`.")
    if recipe.network:
        with needs_extra("Training a network", "neural"):
            from isogloss.model.network_trainer import require_body
        require_body(recipe)


def for_device(recipe: Recipe, device: str) -> Recipe:
    """A GPU encodes in floats, so a model that it trains must predict from floats too."""
    if recipe.has_frozen_encoder and choose_device(device) == "cuda":
        return recipe.with_encoders(lambda encoder: replace(encoder, int8=False))
    return recipe


def fit(
    features: FeatureSet,
    targets: Sequence[str],
    recipe: Recipe,
    splits: Sequence[Split],
    device: str = "cpu",
    repeats: int = 1,
) -> Iterator[list[FitResult]]:
    """A result for each split, in batches that share an embedder.

    What needs no labels is fitted on all the splits' training rows. `repeats` is how many such
    calls are still to come, this one included.
    """
    units = calibration_units(features.table, targets, splits[0])
    if recipe.adapt:
        return ([_fit_adapting(features, units, recipe, split, device)] for split in splits)
    return _fit(features, units, recipe, splits, device, repeats)


def _fit(
    features: FeatureSet,
    units: Mapping[str, str],
    recipe: Recipe,
    splits: Sequence[Split],
    device: str,
    repeats: int,
) -> Iterator[list[FitResult]]:
    known = np.any([is_known(features.table, name) for name in units], axis=0)
    rows = np.any([split.train for split in splits], axis=0) & features.usable & known
    if not rows.any():
        raise InputError("No labelled clip holds speech. Run `isogloss check` to see why.")
    if recipe.network:
        from isogloss.model.network_trainer import train_network

        for done, split in enumerate(splits):
            left = repeats * len(splits) - done
            yield [train_network(features, rows & split.train, units, recipe, split, device, left)]
        return
    choices = {recipe.encoder.layers: list(splits)}
    if recipe.has_sound_units and not (recipe.encoder.layers or recipe.stacks):
        survey, choices = LayerSurvey(features, rows, units), {}
        for split in splits:
            choices.setdefault(survey.best(split), []).append(split)
    for layers, own in choices.items():
        chosen = replace(recipe, encoder=replace(recipe.encoder, layers=layers))
        yield from RidgeTrainer(features, rows, units, chosen).fit(own)


def _fit_adapting(
    features: FeatureSet, units: Mapping[str, str], recipe: Recipe, split: Split, device: str
) -> FitResult:
    """Self-training: the model labels the clips that it is surest of, and learns again.

    They are the test clips, whose labels are never read, or without a test the unlabelled ones.
    """
    (target,) = units
    unlabelled = split.test if split.test.any() else ~is_known(features.table, target)
    rows = np.flatnonzero(unlabelled & features.usable)
    labels = features.table[target].where(~unlabelled, "").to_numpy(object, copy=True)
    wider = replace(split, train=split.train | unlabelled)
    rounds = len(TRUSTED) if len(rows) else 0
    for done in track(range(rounds + 1), "Adapting", rounds + 1, "round"):
        guessed = replace(features, table=features.table.assign(**{target: labels}))
        ((result,),) = _fit(guessed, units, recipe, [wider], device, rounds + 1 - done)
        if done < rounds:
            head = result.heads[target]
            scores, _ = read_rows(features, rows, result.embedder, head)
            margins = np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)
            ranks = pd.Series(margins).groupby(scores.argmax(axis=1)).rank(pct=True)
            guesses = np.array(head.names, object)[scores.argmax(axis=1)]
            labels[rows] = np.where(ranks > 1 - TRUSTED[done], guesses, "")
    return replace(result, split=split, rows=result.rows & ~unlabelled)


def read_rows(features: FeatureSet, rows: Array, embedder: Embedder, head: Head) -> Array:
    """The head's scores and probabilities for each of these clips, familiar or not."""

    def read(batch: Array) -> tuple[Array, Array]:
        return head.read([Embedding(embedder, features.windows_of([row])) for row in batch])

    batches = np.array_split(rows, -(-len(rows) // BATCH))
    return np.concatenate(list(features.map(read, batches)), axis=1)
