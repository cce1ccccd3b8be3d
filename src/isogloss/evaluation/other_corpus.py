"""Joins a training corpus and a test corpus into one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import counted, listing
from isogloss.corpus.cells import stacked
from isogloss.corpus.corpus import COORDINATES, Corpus
from isogloss.evaluation.splits import refuse_shared_speakers


def join_corpora(train: Corpus, test: Corpus, targets: Sequence[str]) -> tuple[Corpus, Array]:
    """The joint corpus, labelled with the labels that both have, and its test rows."""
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
        findings += _keep_shared_labels(table, target, is_test)
    return replace(train, table=table, findings=tuple(findings)), is_test


def _keep_shared_labels(table: pd.DataFrame, target: str, is_test: Array) -> list[Finding]:
    trained, tested = (set(table[target][side]) - {""} for side in (~is_test, is_test))
    if not trained & tested:
        raise InputError(
            f"The two corpora share no `{target}`: one has {listing(sorted(trained))}, the other "
            f"{listing(sorted(tested))}. Give the same labels the same names."
        )
    unshared = {"test": tested - trained}
    if len(trained & tested) > 1:  # with a single label left, every answer would be right
        unshared["training"] = trained - tested
    findings = []
    for side, names in unshared.items():
        if names:
            rows = table[target].isin(names)
            table.loc[rows, target] = ""
            message = (
                f"These values of `{target}` are only in the {side} corpus: "
                f"{listing(sorted(names), 30)}. Their {counted(rows.sum(), 'clip')} are left out, "
                "so the score is for the labels that both have."
            )
            findings.append(Finding(f"{side}-only-label", message))
    return findings
