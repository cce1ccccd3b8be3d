"""Makes a table of text with our column names, whatever the format, and writes one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, ORIGIN, column_name
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import MOST_ROWS, too_many_rows

HEADER_WITHIN = 50
# What other tools call our columns, in order of preference.
SYNONYMS = {
    "path": (
        "file_name",
        "filename",
        "file_path",
        "filepath",
        "file",
        "audio",
        "wav",
        "audio_filepath",
        "audio_file",
        "audio_path",
    ),
    "speaker": ("speaker_id", "client_id", "informant", "participant"),
    "text": ("sentence", "transcript", "transcription"),
    "start": ("start_time", "start_s", "begin"),
    "end": ("end_time", "end_s", "stop"),
    "channel": ("channel_selector",),
    "annotation": ("rttm_filepath",),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
}
OURS = {*SYNONYMS, "dialect", "site", "recording", "item", COORDINATES}
# The apostrophe that `write_csv` puts before text that a spreadsheet would run.
FORMULA = r"(?=[=+\-@\t\r])"

type Row = tuple[int, list[str]]


def as_text(cell: str) -> str:
    """So that a spreadsheet does not run it."""
    return re.sub(rf"^{FORMULA}", "'", cell)


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",", missing: str = "") -> None:
    """Write a table whose text stays text in a spreadsheet."""
    safe = table.replace(rf"^{FORMULA}", "'", regex=True)
    safe.columns = pd.Index([as_text(str(name)) for name in table.columns])
    safe.to_csv(path, sep=separator, index=False, float_format="%.10g", na_rep=missing)


def known_headings(columns: Mapping[str, str]) -> set[str]:
    synonyms = (name for names in SYNONYMS.values() for name in names)
    return {*OURS, *synonyms, *map(column_name, columns.values())}


def header_score(cells: list[str], known: set[str]) -> tuple[int, int]:
    """The header is the row with most of our names, and then with most cells."""
    names = {column_name(cell) for cell in cells} - {""}
    return len(names & known), len(names)


def to_frame(rows: Iterator[Row], source: str, options: ReadOptions) -> pd.DataFrame:
    """Make a table of numbered rows, the first of which is the header."""
    headings = next(rows, (0, []))[1]
    header = [column_name(cell) for cell in headings]
    while header and not header[-1]:
        header.pop()
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{source} has two columns called {listing(repeated)}. Rename one.")
    records, width = [], len(header)
    for number, cells in rows:
        cells = [cell.strip() for cell in cells]
        if any(cells[width:]):
            raise InputError(
                f"{source}, row {number}: it has more cells than the header's {width}. Name every "
                "column, and put quotes around a cell that holds the separator."
            )
        cells = cells[:width] + [""] * (width - len(cells))
        is_header = (
            cells and column_name(cells[0]) == header[0] and list(map(column_name, cells)) == header
        )
        if any(cells) and not is_header:
            records.append([*cells, origin := f"{source}, row {number}"])
            if options.as_given is not None:
                options.as_given[origin] = dict(zip(headings, cells, strict=False))
        if len(records) > MOST_ROWS:
            raise too_many_rows(source)
    if not records:
        raise InputError(f"{source} has no rows. It needs a header, and then one row a clip.")
    table = pd.DataFrame(records, columns=[*header, ORIGIN], dtype=str)
    return rename(table.drop(columns="", errors="ignore"), options.columns)


def from_records(records: Iterable[Mapping[str, Any]], options: ReadOptions) -> pd.DataFrame:
    """A table of rows that name their own cells, `ORIGIN` among them."""
    return rename(pd.DataFrame(list(records), dtype=str).fillna(""), options.columns)


def plain_cells(item: Mapping[str, Any]) -> dict[str, str]:
    """Its words and numbers, as text. Nested values are no labels."""
    return {
        column_name(k): str(v).strip() for k, v in item.items() if isinstance(v, str | int | float)
    }


def rename(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Give the columns our names: first as the user says, then by their synonyms."""
    named = {column_name(theirs): column_name(ours) for ours, theirs in columns.items()}
    named = {theirs: ours for theirs, ours in named.items() if theirs in table}
    displaced = [ours for ours in named.values() if ours in table and ours not in named]
    table = table.drop(columns=displaced).rename(columns=named)
    table.attrs["named"] = set(named.values())  # so that a name which no table has is noticed
    for ours, synonyms in SYNONYMS.items():
        theirs = next((name for name in synonyms if name in table), None)
        if theirs and ours not in table:
            table = table.rename(columns={theirs: ours})
    return table
