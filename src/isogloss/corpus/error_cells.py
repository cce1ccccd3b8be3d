"""Empties the cells that only say that a value is missing, so that none is learned."""

import re

import pandas as pd

from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.options import FAULT, ReadOptions

UNCALCULATED = "#UNCALCULATED!"
# A CSV file has them in the language of the program that saved it.
ERROR = re.compile(r"#(N/?[ABDV]|Н/Д|I/T|[¡¿]?[^\W\da-z]{3,}(/0)?[!?])|(Err|Fehler):5\d\d")
NO_FORM = re.compile(rf"[-–—]+|\?+|NA|N/A|n/a|NaN|NULL|{ERROR.pattern}")  # "na" is a word
OF_THE_CLIP = {"start", "end", "offset", "duration", "channel"}  # empty, they mean all of it


def without_errors(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    for column in table:
        cells = table[column]
        marked = cells[cells.str.startswith(("#", "Err:", "Fehler:"))].unique()
        if len(failed := cells[cells.isin(list(filter(ERROR.fullmatch, marked)))]):
            places = [origin.rpartition(", ") for origin in table[ORIGIN][failed.index]]
            shown = listing(failed.replace(UNCALCULATED, "a formula with no stored value").unique())
            options.note(
                FAULT if column in OF_THE_CLIP else "error-cells",
                f"{places[0][0]}, {listing(row for _, _, row in places)}: `{column}` holds "
                f"{shown}, and is read as empty. Mend the formula, and save the file from a "
                "spreadsheet program.",
            )
            table.loc[failed.index, column] = ""
    return table


def without_gap_marks(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Else the speakers who lack an item would seem to say it alike."""
    if not {"item", "text"} <= set(table):
        return table
    if marks := list(filter(NO_FORM.fullmatch, table["text"].unique())):
        is_gap = table["text"].isin(marks)
        options.note(
            "gap-marks",
            f"{listing(marks)} stood for {counted(int(is_gap.sum()), 'form')}, first in "
            f"{table[ORIGIN][is_gap].iat[0]}. They are read as missing.",
        )
        table = table.assign(text=table["text"].mask(is_gap, ""))
    return table
