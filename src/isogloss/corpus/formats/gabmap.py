"""Reads Gabmap's tables, which have a row for each site and a column for each word or site."""

import csv
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.corpus.corpus import DIFFERENCES, ORIGIN, column_name
from isogloss.corpus.formats.registry import TABLES
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import FORMULA, known_headings
from isogloss.corpus.text import MOST_ROWS, read_text, too_many_rows

CELLS = "_cells"  # a site's, by item
SEPARATORS = "\t;,"
CORNERS = ("", "site", "place", "location")  # what may stand above the sites' names
FEWEST_COLUMNS, TITLE_LINES = 3, 5
VARIANTS = re.compile(r"\s+/\s+")
NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?|NA|")

type Line = tuple[int, list[str]]


def read(path: Path, options: ReadOptions) -> pd.DataFrame | None:
    """A row for each site, or None for another kind of table."""
    if TABLES.get(path.suffix.lower(), "delimited") != "delimited" or options.columns:
        return None
    with path.open("rb") as file:
        start = (
            file.read(2**16).replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xff\xfe")
        )
    if not _header(_lines(start)):
        return None
    lines = _lines(read_text(path, options, MOST_ROWS))
    if not (found := _header(lines)):
        return None
    at, mark, headings = found
    rows = [(n, _cells(line, mark)) for n, line in lines[at + 1 :]]
    rows = [_checked(n, cells, len(headings), path) for n, cells in rows if any(cells)]
    sites = Counter(cells[0] for _, cells in rows)
    if repeated := [site for site, count in sites.items() if count > 1]:
        raise InputError(f"{path} has two rows for '{repeated[0]}'. Join them, or rename one.")
    if all(NUMBER.fullmatch(cell) for _, cells in rows for cell in cells[1:]):
        return _differences(rows, headings, path)
    return _forms(rows, headings, path)


def kml_beside(path: Path) -> Path | None:
    stem = folded(path.name.partition(".")[0])
    near = (p for p in sorted(path.parent.iterdir()) if p.suffix.lower() in (".kml", ".kmz"))
    return next((p for p in near if folded(p.name.partition(".")[0]) == stem), None)


def _lines(text: str) -> list[tuple[int, str]]:
    numbered = enumerate(re.split(r"\r\n|[\r\n]", text), 1)
    return [
        (n, line) for n, line in numbered if line.strip(" \t;,") and line.lstrip('"')[:1] != "#"
    ]


def _cells(line: str, mark: str) -> list[str]:
    """Among tabs, a quote may be a phonetic sign."""
    cells = line.split(mark) if mark == "\t" else next(csv.reader([line], delimiter=mark))
    cells = [cell.strip() for cell in cells]
    if '"' in line and mark == "\t":
        return [
            c[1:-1].replace('""', '"') if len(c) > 1 and c[0] == c[-1] == '"' else c for c in cells
        ]
    return cells


def _header(lines: list[tuple[int, str]]) -> tuple[int, str, list[str]] | None:
    """Its place, its separator, and its headings but for the corner."""
    for at, (_, line) in enumerate(lines[: min(TITLE_LINES, len(lines) - 1)]):
        mark = "\t" if "\t" in line else max(SEPARATORS, key=line.count)
        cells = _cells(line, mark)
        while cells and not cells[-1]:
            cells.pop()
        ours = len({column_name(cell) for cell in cells[1:]} & known_headings({}))
        if ours > len(cells) / 10:  # a word list may well have "end" or "long"
            return None
        if len(cells) > FEWEST_COLUMNS and column_name(cells[0]) in CORNERS:
            return at, mark, cells[1:]
        below = {len(_cells(other, mark)) for _, other in lines[at + 1 : at + 3]}
        if mark == "\t" and len(cells) >= FEWEST_COLUMNS and below == {line.count(mark) + 2}:
            return at, mark, cells
    return None


def _checked(number: int, cells: list[str], width: int, path: Path) -> Line:
    if any(cells[width + 1 :]) or not cells[0]:
        raise InputError(
            f"{path}, row {number}: it must have a site's name, and then one cell for each of the "
            f"{width} headings. Check its separators."
        )
    return number, [_name(cells[0]), *cells[1 : width + 1], *[""] * (width + 1 - len(cells))]


def _name(cell: str) -> str:
    return re.sub(rf"^'{FORMULA}", "", cell)


def _forms(rows: list[Line], headings: list[str], path: Path) -> pd.DataFrame:
    seen, items = Counter[str](), []
    for heading in headings:
        seen[folded(heading)] += 1
        items.append(heading + f" ({seen[folded(heading)]})" * (seen[folded(heading)] > 1))
    records = [
        (site, site, "", dict(zip(items, cells, strict=True)), f"{path}, row {number}")
        for number, (site, *cells) in rows
    ]
    if len(rows) * len(items) > MOST_ROWS:
        raise too_many_rows(path)
    return pd.DataFrame(records, columns=["speaker", "site", "text", CELLS, ORIGIN])


def with_a_row_for_each_variant(table: pd.DataFrame) -> pd.DataFrame:
    """Sheets are joined before this, while the rows are few."""
    if CELLS not in table:
        return table
    rows, items, texts = zip(
        *(
            (row, item, variant)
            for row, cells in enumerate(table[CELLS])
            for item, cell in cells.items()
            for variant in (VARIANTS.split(cell) if "/" in cell else [cell])
            if variant and item
        ),
        strict=True,
    )
    table = table.drop(columns=CELLS).iloc[list(rows)].reset_index(drop=True)
    return table.assign(item=items, text=texts)


def _differences(rows: list[Line], headings: list[str], path: Path) -> pd.DataFrame:
    places = {folded(_name(heading)): at for at, heading in enumerate(headings)}
    if strays := [cells[0] for _, cells in rows if folded(cells[0]) not in places]:
        raise InputError(
            f"{path} holds only numbers, so it is taken for differences between sites, but "
            f"'{strays[0]}' has no column. Name the same sites down the side and along the top."
        )
    records = [
        (
            site,
            site,
            "",
            " ".join([str(places[folded(site)]), *(c or "NA" for c in cells)]),
            f"{path}, row {n}",
        )
        for n, (site, *cells) in rows
    ]
    return pd.DataFrame(
        records, columns=["speaker", "site", "text", DIFFERENCES, ORIGIN], dtype=str
    )
