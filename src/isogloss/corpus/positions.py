"""Finds a table's `latitude` and `longitude`, where they share a cell or stand for no place."""

import re
from contextlib import suppress

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, DOUBT, ORIGIN, POSITION
from isogloss.corpus.numbers import NO_NUMBER, parse_degrees
from isogloss.corpus.options import FAULT, ReadOptions

HEADING = re.compile(
    r".*(coord|koord|gps|lat.*l[on]|l[on].*lat).*|position|location|geo(metry|location)?|wkt|point"
)
LONGITUDE_FIRST = re.compile(r"(lon|lng).*lat|x\W?y")
POINT = re.compile(r"point\s*z?\s*\(\s*(\S+)\s+([^\s)]+).*", re.IGNORECASE)
# What may part the two, the plainest first. A comma may also be a decimal mark.
BETWEEN = [r"[;/|\t]", r",\s", r"(?<=[NSEWnsew])[\s,]*", r"\s(?=[NSEWnsew])", r"\s", ","]
UNIT = r"[_ ]*[(\[]?°?(?:(?P<side>[{}])|deg|degrees|dd|decimal|wgs84|°)[)\]]?"
AXES = [
    ("latitude", re.compile("lat(?:itude)?" + UNIT.format("ns")), "NS"),
    ("longitude", re.compile("lon(?:g|gitude)?" + UNIT.format("ew")), "EW"),
]
HEMISPHERE = re.compile(r"n\W?s|e\W?w|.*(hem|dir|ref).*")
ZERO = r"[-+]?0+([.,]0*)?°?( [NSEW])?"


def with_positions(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    table = _with_hemispheres(table)
    if not set(POSITION) & set(table):
        table = _split(table, options)
    if set(POSITION) <= set(table):
        zero = table["latitude"].str.fullmatch(ZERO) & table["longitude"].str.fullmatch(ZERO)
        if zero.any():
            names = (
                table["site"].where(table["site"] != "", table[ORIGIN])
                if "site" in table
                else table[ORIGIN]
            )
            options.note(
                "no-position",
                f"0, 0 is a placeholder and no place, so these have no position: "
                f"{listing(names[zero].unique())}. Give their coordinates, or run `isogloss "
                "locate`.",
            )
            table.loc[zero, POSITION] = ""
        if DOUBT in table and (unchecked := (table[DOUBT] != "") & (table["latitude"] != "")).any():
            options.note(
                "unchecked-places",
                f"These places are guesses that nobody has checked: "
                f"{listing(table.get('site', table[ORIGIN])[unchecked].unique())}. Correct each, "
                f"and empty its `{DOUBT}`.",
            )
    return table


def _with_hemispheres(table: pd.DataFrame) -> pd.DataFrame:
    """They may stand in the headings, or in columns of their own."""
    for axis, heading, sides in AXES:
        for match in filter(None, map(heading.fullmatch, list(table))):
            if axis not in table:
                table = table.rename(columns={match[0]: axis})
                table[axis] = _on_side(table[axis], (match["side"] or "").upper())
        beside = table.columns[table.columns.get_loc(axis) + 1 :][:1] if axis in table else ()
        for column in filter(HEMISPHERE.fullmatch, beside):
            if table[column].any() and table[column].str.upper().isin(["", *sides]).all():
                table[axis] = _on_side(table[axis], table[column].str.upper())
                table = table.drop(columns=column)
    return table


def _on_side(degrees: pd.Series, side: pd.Series | str) -> pd.Series:
    return degrees.mask(
        degrees.str.fullmatch(r"\d[\d.,°′″'\" ]*"), (degrees + " " + side).str.strip()
    )


def _split(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    for column in sorted(filter(HEADING.fullmatch, table), key=lambda name: name != COORDINATES):
        cells, swapped = table[column], bool(LONGITUDE_FIRST.search(column))
        pairs = {
            text: _pair(text, swapped) for text in cells.unique() if text.lower() not in NO_NUMBER
        }
        if column != COORDINATES and 2 * sum(map(bool, pairs.values())) <= len(pairs):
            continue
        if column in ("position", "location", "point") and not cells.str.contains(r"\.|°").any():
            continue  # `1/2` may be a word's place
        unread = cells.isin([text for text, pair in pairs.items() if not pair])
        for origin, text in zip(table[ORIGIN][unread], cells[unread], strict=True):
            options.note(
                FAULT,
                f"{origin}: '{text}' is no position. Give latitude and longitude, as in "
                "`53.1, 6.2`.",
            )
        both = [pairs.get(text) or ("", "") for text in cells]
        return table.drop(columns=column).join(pd.DataFrame(both, table.index, POSITION, dtype=str))
    return table


def _pair(text: str, swapped: bool) -> tuple[str, str] | None:
    """Latitude and longitude, if there is just one way to read them."""
    if point := POINT.fullmatch(text):
        text, swapped = f"{point[1]};{point[2]}", True
    text = text.strip("()[] ")
    if fix := re.fullmatch(r"(-?\d+\.\d+) (-?\d+\.\d+) \S+ [\d.]+", text):
        text = f"{fix[1]};{fix[2]}"  # ODK adds the altitude and the accuracy
    if len(text) > 100 or (re.fullmatch(r"-?\d+,\d+", text) and text != "0,0"):
        return None
    for between in BETWEEN:
        ways = set()
        for gap in re.finditer(between, text):
            halves = [text[: gap.start()].strip(" ,"), text[gap.end() :].strip(" ,")]
            named = [bool(re.search("[NSns]", half)) for half in halves]
            latitude, longitude = halves[::-1] if named[1] or (swapped and not named[0]) else halves
            with suppress(InputError):
                parse_degrees(latitude, "latitude"), parse_degrees(longitude, "longitude")
                ways.add((latitude, longitude))
        if ways:
            return ways.pop() if len(ways) == 1 else None
    return None
