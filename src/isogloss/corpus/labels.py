"""Checks that a corpus's labels can be learned and scored."""

from collections.abc import Sequence

import pandas as pd

from isogloss.base.errors import Finding, InputError, counted, listing
from isogloss.corpus.corpus import COORDINATES, POSITION, Corpus, is_known

FEW_SPEAKERS = 5
FEWEST_PLACES = 3
MOST_CLASSES = 2000
# Results use these names beside the targets'.
RESERVED = {
    "fold",
    "group",
    "known",
    "level",
    "message",
    "row",
    "run",
    "seconds",
    "speech_s",
    "status",
    "voices",
}


def require_learnable(corpus: Corpus, targets: Sequence[str], which: str = "") -> None:
    rows = f"{corpus.name}'s rows {which}".strip()
    for target in targets:
        if target in RESERVED:
            raise InputError(
                f"A target cannot be called `{target}`. Add `--column label={target}`."
            )
        table = corpus.table[is_known(corpus.table, target)]
        if target == COORDINATES:
            if (places := len(table[POSITION].drop_duplicates())) < FEWEST_PLACES:
                raise InputError(
                    f"{rows} come from {counted(places, 'place')}, and a map needs "
                    f"{FEWEST_PLACES}. Add sites, or choose another target."
                )
        elif not 2 <= (classes := table[target].nunique()) <= MOST_CLASSES:
            raise InputError(
                f"{rows} have {counted(classes, 'value')} of `{target}`. "
                f"Choose a target that has from 2 to {MOST_CLASSES:,}."
            )
        if table["speaker"].nunique() < 2:
            raise InputError(f"{rows} have only one speaker with `{target}`. Add more speakers.")


def label_findings(table: pd.DataFrame, targets: Sequence[str]) -> list[Finding]:
    findings = []
    for target in targets:
        known, column = table[is_known(table, target)], "site" if target == COORDINATES else target
        if unlabelled := len(table) - len(known):
            message = (
                f"`{target}` is missing for {counted(unlabelled, 'clip')}, which that target "
                "leaves out."
            )
            findings.append(Finding("unlabelled", message))
        values = known.groupby("speaker")[column].nunique()
        if len(torn := values.index[values > 1]):
            message = (
                f"These speakers have more than one `{column}`: {listing(torn)}. Correct the "
                "table, unless they really do; each is then scored once for each value."
            )
            findings.append(Finding("speaker-with-two-labels", message))
        if target != COORDINATES:
            findings += _scarce(target, known.groupby(target)["speaker"].nunique())
    return findings


def _scarce(target: str, speakers: pd.Series) -> list[Finding]:
    lone, few = speakers.index[speakers == 1], speakers.index[speakers.between(2, FEW_SPEAKERS - 1)]
    findings = []
    if len(lone):
        message = (
            f"These values of `{target}` have one speaker: {listing(lone, 30)}. With that speaker "
            "held out the model cannot know the value, so those clips count as errors. "
            "Add speakers, or merge the value with another."
        )
        findings.append(Finding("one-speaker-label", message))
    if len(few):
        message = (
            f"These values of `{target}` have under {FEW_SPEAKERS} speakers: {listing(few, 30)}. "
            "Their scores are very uncertain. Add speakers, or merge values."
        )
        findings.append(Finding("few-speakers", message))
    return findings
