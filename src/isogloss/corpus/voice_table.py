"""Reads `recordings.csv`, in which `prepare` lists each voice and the user corrects it."""

from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.formats import delimited
from isogloss.corpus.options import FAULT, ReadOptions
from isogloss.corpus.roles import INFORMANT, INTERVIEWER, OTHER

SHEET = "sheet.csv"  # beside it: the informants whom no voice was given yet
ROLES = (INFORMANT, INTERVIEWER, OTHER)
SIZES = ["minutes", "minutes_kept"]


def is_voice_table(table: pd.DataFrame) -> bool:
    return {"recording", "annotation", "tier", "role", "rule"} <= set(table)


def informants_of(table: pd.DataFrame, folder: Path, options: ReadOptions) -> pd.DataFrame:
    """The informants' rows, each with what the sheet says of the speaker that it names."""
    roles, table = table["role"].map(folded), table.drop(columns=["role", *SIZES], errors="ignore")
    for origin in table[ORIGIN][~roles.isin(ROLES)]:
        options.note(FAULT, f"{origin}: its `role` is unknown. Use one of: {listing(ROLES)}.")
    if not (kept := roles == INFORMANT).any():
        raise InputError(f"{table[ORIGIN].iat[0]}: no voice has the `role` {INFORMANT}. Give one.")
    if "speaker" in table:
        # Where the roles were swapped, the recording's one name goes with the role.
        names = table["speaker"].where(table["speaker"] != "").groupby(table["recording"])
        is_lone = (kept.groupby(table["recording"]).transform("sum") == 1) & (
            names.transform("count") == 1
        )
        spare = names.transform("first").where(is_lone, table["recording"] + "/" + table["tier"])
        table["speaker"] = table["speaker"].mask(table["speaker"] == "", spare)
    for name in table["recording"][~kept.groupby(table["recording"]).transform("any")].unique():
        options.note("no-turns", f"{name} has no informant, and is left out.")
    table = table[kept].reset_index(drop=True)
    for origin in table[ORIGIN][table.duplicated(["annotation", "tier"])]:
        options.note(FAULT, f"{origin}: another informant has this `tier`. Give each their own.")
    if "speaker" in table and (folder / SHEET).is_file():
        table = _with_labels(table, delimited.read(folder / SHEET, options)[0], options)
    return table


def _with_labels(table: pd.DataFrame, sheet: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    ours, theirs = (
        pd.MultiIndex.from_frame(rows[["recording", "speaker"]].map(folded))
        for rows in (table, sheet)
    )
    sheet = sheet.drop(columns=["recording", "speaker", ORIGIN]).set_axis(theirs)
    labels = sheet[~theirs.duplicated()].reindex(ours).set_axis(table.index).fillna("")
    varies = (sheet.groupby(level=0).nunique() > 1).reindex(
        ours.get_level_values(0), fill_value=False
    )
    varies = varies.set_axis(table.index)
    for column, cells in labels.items():  # the row may still have the labels of an earlier id
        own = table.get(column, cells)
        table[column] = own.mask((own == "") | (varies[column] & ours.isin(theirs)), cells)
    is_unknown = ours.isin(theirs.get_level_values(0), level=0) & ~ours.isin(theirs)
    is_typed = ~table["speaker"].str.contains("/", regex=False)
    if (is_open := is_unknown & (varies.any(axis=1) | is_typed)).any():
        voices = listing((table["speaker"] + " in " + table["recording"])[is_open])
        options.note(
            "which-voice",
            f"These speakers are not among their recordings' informants, and get none of their own "
            f"labels from the sheet: {voices}. Give each an id that {SHEET} has for it.",
        )
    return table
