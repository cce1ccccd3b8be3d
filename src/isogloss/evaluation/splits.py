"""Decides which clips train and which test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, ORIGIN, Corpus, column_name, is_known
from isogloss.corpus.groups import shuffled_groups, why_not_sites

TEST_PARTS = ("test", "eval", "dev", "valid", "validation", "val")
MONTE_CARLO_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """One model's rows. A run is a full round of trials, and gets a score of its own."""

    train: Array
    test: Array
    run: int = 0
    fold: int = 0


def choose_split(corpus: Corpus, targets: Sequence[str], split: str | None) -> str:
    """`site`, `speaker`, `random`, or a column."""
    table, obstacle = corpus.table, why_not_sites(corpus.table, targets)
    if split is None:
        return "speaker" if obstacle else "site"
    split = column_name(split)
    if split == "site" and obstacle in ("the corpus has no sites", "the site is a target"):
        raise InputError(f"Sites cannot be held out, since {obstacle}. Use `--split speaker`.")
    if split not in ("speaker", "random", *corpus.labels):
        choices = dict.fromkeys(["speaker", "random", *corpus.labels])
        raise InputError(f"{corpus.name} has no `{split}` to split by. Use: {listing(choices)}.")
    if split in targets:
        raise InputError(f"`{split}` is a target, so it cannot be held out. Use `--split speaker`.")
    if split not in ("site", "speaker", "random"):
        if not is_known(table, split).all():
            origin = table[ORIGIN][~is_known(table, split)].iat[0]
            raise InputError(f"{origin}: `{split}` is missing. Give every clip its side.")
        parts = fixed_parts(table, split)
        sides = table[split].where(parts[0] | parts[1]) if parts else table[split]
        refuse_shared_speakers(table["speaker"], sides, f"values of `{split}`")
    return split


def refuse_shared_speakers(speakers: pd.Series, sides: pd.Series, what: str) -> None:
    counts = sides.groupby(speakers.map(folded)).transform("nunique")
    if len(shared := speakers[counts > 1].unique()):
        raise InputError(
            f"These speakers are in several {what}: {listing(shared, 30)}. A model would know "
            "their voices. Keep each on one side, or rename those who only share an id."
        )


def fixed_parts(table: pd.DataFrame, column: str) -> tuple[Array, Array] | None:
    """The training and the test rows, if the column's values name them."""
    parts = table[column].str.lower().replace({"training": "train", "testing": "test"})
    if not (parts == "train").any():
        return None
    for name in TEST_PARTS:
        if (parts == name).any():
            return (parts == "train").to_numpy(), (parts == name).to_numpy()
    raise InputError(f"`{column}` marks rows as train, but none as test or dev. Mark some.")


def strata_of(table: pd.DataFrame, targets: Sequence[str]) -> Array:
    """The classes to keep in proportion: those of the first label, or else the sites."""
    labels = [target for target in targets if target != COORDINATES]
    return np.asarray(pd.factorize(table[labels[0] if labels else "site"], sort=True)[0])


def k_fold(groups: Array, strata: Array, folds: int, seed: int, run: int = 0) -> list[Trial]:
    """Deal whole groups to the folds like cards, one stratum after another."""
    deck = np.concatenate(shuffled_groups(groups, strata, np.random.default_rng(seed)))
    if len(deck) < 2:
        raise InputError("All clips hang together, so none can be held out. Add more speakers.")
    tests = [np.isin(groups, deck[fold::folds]) for fold in range(min(folds, len(deck)))]
    return [Trial(~test, test, run, fold) for fold, test in enumerate(tests)]


def monte_carlo(groups: Array, strata: Array, runs: int, seed: int) -> list[Trial]:
    """Each run tests a tenth of each stratum's groups, rounded up, but never its only one."""
    rng = np.random.default_rng(seed)
    members = [part for part in shuffled_groups(groups, strata, rng) if len(part) > 1]
    if not members:
        raise InputError("No label has two speakers, so none can be held out. Add more speakers.")
    trials = []
    for run in range(runs):
        drawn = [
            rng.choice(m, math.ceil(len(m) * MONTE_CARLO_SHARE - 1e-9), replace=False)
            for m in members
        ]
        test = np.isin(groups, np.concatenate(drawn))
        trials.append(Trial(~test, test, run))
    return trials


def independent_unit(table: pd.DataFrame, trial: Trial, targets: Sequence[str]) -> str:
    """Sites if the trial tests mostly new ones; else speakers. Calibration holds out the same."""
    if why_not_sites(table[trial.train], targets):
        return "speaker"
    seen = table["site"][trial.test].isin(set(table["site"][trial.train]) - {""})
    return "speaker" if seen.mean() > 0.5 else "site"
