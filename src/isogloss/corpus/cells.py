"""Turns a table of text into a corpus table, and lists all that is wrong with it."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from isogloss.audio.clip import parse_channel
from isogloss.base.errors import Finding, InputError
from isogloss.base.names import composed, folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import NOT_LABELS, ORIGIN, POSITION
from isogloss.corpus.numbers import NO_NUMBER, parse_degrees, parse_seconds
from isogloss.corpus.options import FAULT

SAME_PLACE_DEGREES = 0.01
PARSERS: dict[str, Callable[[str], float | None]] = {
    "start": parse_seconds,
    "end": parse_seconds,
    "channel": parse_channel,
    "latitude": partial(parse_degrees, axis="latitude"),
    "longitude": partial(parse_degrees, axis="longitude"),
}


def clean(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """The rows that are in order, and the findings. Those of kind `FAULT` name the other rows."""
    table = table.copy()
    faults: list[tuple[int, str]] = []
    findings = []
    for column in table:
        if column in PARSERS:
            faults += _parse(table, column)
        elif column == "speaker" or column not in NOT_LABELS:
            findings += _unify_spellings(table, column)
    faults += [
        (row, "the speaker is missing. Give every clip its speaker's id.")
        for row in table.index[table["speaker"] == ""]
    ]
    if "path" in table:
        faults += [
            (row, "the path is missing. Name the audio file.")
            for row in table.index[table["path"] == ""]
        ]
    if "end" in table:
        empty = table["end"] < table.get("start", 0)
        faults += [
            (row, "the clip ends before it starts. Check both times.") for row in table.index[empty]
        ]
    if "latitude" in table:
        faults += _settle_positions(table, {row for row, _ in faults})
    findings += [Finding(FAULT, f"{table.at[row, ORIGIN]}: {why}") for row, why in sorted(faults)]
    return table.drop(index=list({row for row, _ in faults})).reset_index(drop=True), findings


def parsed_positions(sheet: pd.DataFrame, findings: list[Finding]) -> pd.DataFrame:
    """With numbers for coordinates. Faulty ones are named, and become NaN."""
    parsed = sheet.copy()
    faults = [fault for column in POSITION for fault in _parse(parsed, column)]
    faults += _halves(parsed, {row for row, _ in faults})
    findings += [Finding(FAULT, f"{sheet.at[row, ORIGIN]}: {why}") for row, why in sorted(faults)]
    parsed.loc[[row for row, _ in faults], POSITION] = math.nan
    return parsed


def without_bad_positions(sheet: pd.DataFrame, findings: list[Finding]) -> pd.DataFrame:
    """Names a sheet's faulty coordinates by its own rows, before they spread to every clip."""
    if set(POSITION) <= set(sheet):
        sheet.loc[parsed_positions(sheet, findings)["latitude"].isna(), POSITION] = ""
    return sheet


def _halves(table: pd.DataFrame, faulty: set[int]) -> list[tuple[int, str]]:
    rows = table.index[table[POSITION].notna().sum(axis=1) == 1].difference(list(faulty))
    return [
        (row, "it has only one of latitude and longitude. Give both or neither.") for row in rows
    ]


def _parse(table: pd.DataFrame, column: str) -> list[tuple[int, str]]:
    values, causes = {}, {}
    for text in table[column].unique():
        try:
            values[text] = math.nan if text.lower() in NO_NUMBER else PARSERS[column](text)
        except InputError as error:
            causes[text] = str(error)
    cells = table[column]
    if column in ("start", "end") and cells.str.contains(".", regex=False).any():
        for text in cells[cells.str.fullmatch(r"[1-9]\d{0,2},\d{3}")].unique():
            causes[text] = f"'{text}' may hold a decimal comma or thousands. Use one decimal mark."
    table[column] = cells.map(values).astype(float)
    return [(row, causes[cells[row]]) for row in table.index[cells.isin(causes)]]


def _unify_spellings(table: pd.DataFrame, column: str) -> list[Finding]:
    """Give names that differ only in case, spacing or a final stop their commonest spelling."""
    table[column] = table[column].map({name: composed(name) for name in table[column].unique()})
    spellings: dict[str, list[str]] = {}
    for name in table[column].value_counts().index:
        spellings.setdefault(folded(name), []).append(name)
    varied = [names for names in spellings.values() if len(names) > 1]
    if not varied:
        return []
    usual = {name: names[0] for names in spellings.values() for name in names}
    table[column] = table[column].map(usual)
    merged = listing(" = ".join(map(repr, names)) for names in varied)
    return [Finding("spellings", f"In `{column}`, {merged}. Rename those that are not the same.")]


def _settle_positions(table: pd.DataFrame, faulty: set[int]) -> list[tuple[int, str]]:
    """Give each site one position, and each position a site."""
    placed = table[POSITION].notna().all(axis=1)
    faults = _halves(table, faulty)
    if "site" not in table:
        table["site"] = ""
    unnamed = table.loc[placed & (table["site"] == ""), POSITION]
    table.loc[unnamed.index, "site"] = [f"{lat:.4f} {lon:.4f}" for lat, lon in unnamed.to_numpy()]

    first = table[placed].drop_duplicates("site").set_index("site")[[*POSITION, ORIGIN]]
    home = first.reindex(table["site"]).set_axis(table.index)
    gaps = ((table[POSITION] - home[POSITION] + 180) % 360 - 180).abs().max(axis=1)
    for row in table[gaps > SAME_PLACE_DEGREES].drop_duplicates(["site", *POSITION]).index:
        here, there = (
            f"{t.at[row, 'latitude']:g}, {t.at[row, 'longitude']:g}" for t in (table, home)
        )
        faults.append(
            (
                row,
                f"site '{table.at[row, 'site']}' is at {here} here, but at {there} in "
                f"{home.at[row, ORIGIN]}. Correct one, or give the two places different names.",
            )
        )
    table[POSITION] = home[POSITION]
    return faults


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Corpus tables as one. A column that some lack is unknown there."""
    table = pd.concat(tables, ignore_index=True)
    return table.fillna({column: "" for column in table if column not in PARSERS})
