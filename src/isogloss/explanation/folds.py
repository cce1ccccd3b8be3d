"""Refits a model in folds, so that its training speakers are explained as if they were new."""

from copy import replace

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.corpus.corpus import Corpus, is_known, target_columns
from isogloss.corpus.labels import require_learnable
from isogloss.corpus.splits import held_out_unit, k_fold, linked, people, strata_of
from isogloss.model.fitting import fit
from isogloss.model.model import Model
from isogloss.model.training import digests_of

FOLDS = 5
MOST_HEARD = 0.1  # of the clips. Short texts recur by chance.
# What markers rest on: speakers that are new, or held out in turn; or why there are none.
NEW, REFITTED, HEARD, UNLABELLED = "new-speakers", "refitted", "heard", "unlabelled"


def independent_groups(table: pd.DataFrame, target: str) -> Array:
    """Sites where they can be held out, and else speakers. Without the target, there is one."""
    if not set(target_columns(target)) <= set(table) or not is_known(table, target).any():
        return np.zeros(len(table), int)
    return linked(people(table), table[held_out_unit(table, [target])])


def has_heard(model: Model, corpus: Corpus) -> bool:
    """A model of format 1 knows only how many speakers it had."""
    if model.digests is None:
        return bool(corpus.table["speaker"].nunique() == model.card.speakers)
    digests = digests_of(corpus, not model.reads(corpus))
    return bool(np.isin(digests, model.digests).mean() > MOST_HEARD)


def refitted(model: Model, corpus: Corpus, target: str) -> tuple[list[Model], Array] | None:
    """A model for each fold, and each row's fold. They share their sound units, as labels do not
    shape those. None where the corpus cannot train one, or that would take a network's time.
    """
    recipe, table = replace(model.card.recipe, adapt=False), corpus.table
    if (
        recipe.network
        or (table["speaker"] == "").any()
        or len(set(independent_groups(table, target))) < 2
    ):
        return None
    try:
        require_learnable(corpus, [target])
        with model.features(corpus) as features:
            features = features.with_copies(np.ones(len(table), bool), recipe)
            groups = features.groups(held_out_unit(table, [target]))
            splits = k_fold(groups, strata_of(table, [target]), FOLDS, recipe.seed)
            results = [one for batch in fit(features, [target], recipe, splits) for one in batch]
            familiarity = results[0].familiarity()
    except InputError:  # too few speakers are left in a fold
        return None
    embedder = replace(model.embedder, poolings=results[0].embedder.poolings)
    models = [Model(model.card, embedder, result.heads, familiarity) for result in results]
    return models, np.argmax([result.split.test for result in results], axis=0)
