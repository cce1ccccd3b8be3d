"""What is particular to the tables of Common Voice, scripted or spontaneous."""

import re
from pathlib import Path

import pandas as pd

# For each kind of release: the folder of its audio, and the columns that mark it and are no labels.
RELEASES = {"clips": {"up_votes", "down_votes"}, "audios": {"prompt_id", "votes"}}
BOOKKEEPING = ["up_votes", "down_votes", "sentence_id"]
ACCENTS = ("accent", "accents", "variant")


def adapted(table: pd.DataFrame, folder: Path) -> tuple[pd.DataFrame, Path]:
    """The table with its accents as `dialect`, and the folder that its paths start from."""
    audio = next((name for name, marks in RELEASES.items() if marks <= set(table)), None)
    reported = [name for name in (*ACCENTS, "dialect") if name in table and table[name].any()]
    if not audio:
        return table, folder
    table = table.drop(columns=BOOKKEEPING, errors="ignore")
    table = table.assign(**{name: _in_order(table[name]) for name in reported})
    if reported and "dialect" not in table:
        table = table.rename(columns={reported[0]: "dialect"})
    inside = "path" in table and table["path"].str.contains(rf"{audio}|^/").any()
    return table, folder if inside else folder / audio


def _in_order(cells: pd.Series) -> pd.Series:
    """Several accents in one cell are one label, whatever their order."""
    # An accent's own name may hold commas, each before a space.
    labels = {cell: ",".join(_parts(cell, r"\||,(?! )")) for cell in cells.unique()}
    first = {tuple(_parts(label, ",")): label for label in sorted(labels.values(), reverse=True)}
    return cells.map({cell: first[tuple(_parts(label, ","))] for cell, label in labels.items()})


def _parts(cell: str, between: str) -> list[str]:
    parts = re.split(rf"(?:{between})(?![^()]*\))", cell)
    return sorted({part.strip() for part in parts} - {""}, key=lambda part: (part.casefold(), part))
