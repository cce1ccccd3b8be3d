"""Checks that a corpus's labels can be learned and scored."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.sphere import paired_km, to_vectors
from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import COORDINATES, FEWEST_PLACES, ORIGIN, POSITION, Corpus, is_known

FEW_SPEAKERS = 5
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


def label_findings(
    table: pd.DataFrame, targets: Sequence[str], *, held_out: bool = True
) -> list[Finding]:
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
        if target == COORDINATES:
            findings += _swapped(known.drop_duplicates("site"))
        else:
            speakers = known.groupby(target)["speaker"].nunique()
            findings += _scarce(target, speakers if held_out else speakers.clip(lower=2))
        findings += _similar(column, known[column].unique())
    return findings


def _similar(column: str, names: Sequence[str]) -> list[Finding]:
    """Accents and hyphens can be meant, so such names are not merged."""
    bare: dict[str, list[str]] = {}
    for name in names:
        letters = re.sub(
            r"[\u0300-\u036f\s_/-]", "", unicodedata.normalize("NFKD", name).casefold()
        )
        bare.setdefault(letters, []).append(name)
    if alike := [" and ".join(map(repr, group)) for group in bare.values() if len(group) > 1]:
        message = (
            f"In `{column}`, {listing(alike)} are kept apart. If they are one, spell them alike."
        )
        return [Finding("similar-labels", message)]
    return []


def _swapped(sites: pd.DataFrame) -> list[Finding]:
    """Sites far from all others, which would lie among them with their coordinates swapped."""
    if len(sites) < FEWEST_PLACES:
        return []
    positions = sites[POSITION].to_numpy()
    middle = to_vectors(np.median(positions, axis=0))
    given, swapped = (paired_km(to_vectors(p), middle) for p in (positions, positions[:, ::-1]))
    usual = 3 * np.median(given)
    return [
        Finding(
            "swapped-coordinates",
            f"{origin}: site '{site}' lies far from the others. Check whether its latitude and "
            "longitude are swapped.",
        )
        for site, origin in sites[["site", ORIGIN]][
            (given > 3 * usual) & (swapped < usual)
        ].to_numpy()
    ]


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
