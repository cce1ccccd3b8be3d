"""Checks the sides that a user asks for: a kind of split, a column, or a test corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import counted, listing
from isogloss.corpus.cells import stacked
from isogloss.corpus.corpus import COORDINATES, ORIGIN, Corpus, column_name, is_known
from isogloss.corpus.splits import held_out_unit, why_not_sites

TEST_PARTS = ("test", "eval", "dev", "valid", "validation", "val")


def choose_split(corpus: Corpus, targets: Sequence[str], split: str | None) -> str:
    """`site`, `speaker`, `random`, or a column."""
    table, obstacle = corpus.table, why_not_sites(corpus.table, targets)
    if split is None:
        return held_out_unit(table, targets)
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


def join_corpora(train: Corpus, test: Corpus, targets: Sequence[str]) -> tuple[Corpus, Array]:
    """The joint corpus, without the labels that training lacks, and its test rows."""
    if targets:
        test.choose_targets(targets)
    table = stacked([train.table, test.table])
    is_test = np.arange(len(table)) >= len(train)
    refuse_shared_speakers(
        table["speaker"], pd.Series(is_test), f"tables ({train.name} and {test.name})"
    )
    findings = list(dict.fromkeys([*train.findings, *test.findings]))
    for column in {*targets, "site"} & set(table):
        usual = {folded(name): name for name in reversed(table[column].unique())}
        table[column] = table[column].map(folded).map(usual)
    for target in (target for target in targets if target != COORDINATES):
        findings += _drop_unlearned_labels(table, target, is_test)
    return replace(train, table=table, findings=tuple(findings)), is_test


def _drop_unlearned_labels(table: pd.DataFrame, target: str, is_test: Array) -> list[Finding]:
    trained, tested = (set(table[target][side]) - {""} for side in (~is_test, is_test))
    if not trained & tested:
        raise InputError(
            f"The two corpora share no `{target}`: one has {listing(sorted(trained))}, the other "
            f"{listing(sorted(tested))}. Give the same labels the same names."
        )
    findings = []
    if names := tested - trained:
        rows = table[target].isin(names)
        table.loc[rows, target] = ""
        message = (
            f"These values of `{target}` are only in the test corpus: "
            f"{listing(sorted(names), 30)}. The score leaves out their "
            f"{counted(rows.sum(), 'clip')}."
        )
        findings.append(Finding("test-only-label", message))
    if names := trained - tested:
        message = (
            f"These values of `{target}` are only in the training corpus: "
            f"{listing(sorted(names), 30)}. The model learns them, so it may give them as answers."
        )
        findings.append(Finding("training-only-label", message))
    return findings
