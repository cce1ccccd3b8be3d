"""Empties the cells in which a spreadsheet's formula failed, so that none becomes a label."""

import re

import pandas as pd

from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.options import FAULT, ReadOptions

UNCALCULATED = "#UNCALCULATED!"
# A CSV file has them in the language of the program that saved it.
ERROR = re.compile(r"#(N/?[ABDV]|Н/Д|I/T|[¡¿]?[^\W\da-z]{3,}(/0)?[!?])|(Err|Fehler):5\d\d")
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
