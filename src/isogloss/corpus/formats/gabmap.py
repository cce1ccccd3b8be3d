"""Reads Gabmap's tables, which have a row for each site and a column for each word or site."""

import csv
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from isogloss.audio.containers import SUFFIXES
from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.corpus.corpus import DIFFERENCES, ORIGIN, column_name
from isogloss.corpus.error_cells import NO_FORM
from isogloss.corpus.formats.registry import TABLES
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import FORMULA, known_headings
from isogloss.corpus.text import MOST_ROWS, read_text, too_many_rows

CELLS = "_cells"  # a site's, by item
SEPARATORS = "\t;,"
CORNERS = ("", "site", "place", "location")  # what may stand above the sites' names
FEWEST_COLUMNS, TITLE_LINES = 3, 5
ALSO_WORDS = {"begin", "start", "stop", "end", "long", "lat", "lon", "file", "sentence"}
VARIANTS = re.compile(r"(?:^|\s+)/(?:\s+|$)")
NUMBER = re.compile(r"-?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

type Line = tuple[int, list[str]]


def read(path: Path, options: ReadOptions) -> pd.DataFrame | None:
    """A row for each site, or None for another kind of table."""
    named = {column_name(ours): column_name(theirs) for ours, theirs in options.columns.items()}
    is_text = TABLES.get(path.suffix.lower(), "delimited") == "delimited"
    if not is_text or named.keys() & {"path", "annotation", "speaker", "item", "text"}:
        return None
    corners = {*CORNERS, named.get("site", "")}
    with path.open("rb") as file:
        start = (
            file.read(2**16).replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xff\xfe")
        )
    if not _header(_lines(start), corners):
        return None
    lines = _lines(read_text(path, options, MOST_ROWS))
    if not (found := _header(lines, corners)):
        return None
    at, mark, headings = found
    rows = [(n, _cells(line, mark)) for n, line in lines[at + 1 :]]
    rows = [_checked(n, cells, len(headings), path) for n, cells in rows if any(cells)]
    sites = Counter(cells[0] for _, cells in rows)
    if repeated := [site for site, count in sites.items() if count > 1]:
        raise InputError(f"{path} has two rows for '{repeated[0]}'. Join them, or rename one.")
    known = [cell for _, cells in rows[:20] for cell in cells[1:] if not _is_unknown(cell)]
    is_numeric = sum(map(bool, map(NUMBER.fullmatch, known))) > len(known) / 2
    table = (_differences if is_numeric else _forms)(rows, headings, path)
    table.attrs["named"] = {"site"}
    if options.as_given is not None:
        for origin, (_, cells) in zip(table[ORIGIN], rows, strict=True):
            options.as_given[origin] = dict(zip(["site", *headings], cells, strict=True))
    return table


def _is_unknown(cell: str) -> bool:
    return cell in ("", ".", "nan") or bool(NO_FORM.fullmatch(cell))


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


def _header(lines: list[tuple[int, str]], corners: set[str]) -> tuple[int, str, list[str]] | None:
    """Its place, its separator, and its headings but for the corner."""
    for at, (_, line) in enumerate(lines[: min(TITLE_LINES, len(lines) - 1)]):
        mark = "\t" if "\t" in line else max(SEPARATORS, key=line.count)
        cells = _cells(line, mark)
        while cells and not cells[-1]:
            cells.pop()
        below = [_cells(other, mark) for _, other in lines[at + 1 : at + 4]]
        if _lists_clips(cells, below):
            return None
        if len(cells) > FEWEST_COLUMNS and column_name(cells[0]) in corners:
            return at, mark, cells[1:]
        lacks_corner = {len(row) for row in below[:2]} == {line.count(mark) + 2}
        if mark == "\t" and len(cells) >= FEWEST_COLUMNS and lacks_corner:
            return at, mark, cells
    return None


def _lists_clips(headings: list[str], below: list[list[str]]) -> bool:
    """It has our own headings, or audio files in every row. A long word list may have `path`."""
    ours = {column_name(cell) for cell in headings[1:]} & known_headings({}) - ALSO_WORDS
    suffixes = [
        {f".{cell.rpartition('.')[2].lower()}" for cell in row if "." in cell} for row in below
    ]
    return len(ours) > min(1, len(headings) / 10) or all(
        not own.isdisjoint(SUFFIXES) for own in suffixes
    )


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
            for variant in (filter(None, VARIANTS.split(cell)) if "/" in cell else [cell])
            if item
        ),
        strict=True,
    )
    table = table.drop(columns=CELLS).iloc[list(rows)].reset_index(drop=True)
    return table.assign(item=items, text=texts)


def _differences(rows: list[Line], headings: list[str], path: Path) -> pd.DataFrame:
    places = {folded(_name(heading)): at for at, heading in enumerate(headings)}
    if strays := [cells[0] for _, cells in rows if folded(cells[0]) not in places]:
        raise InputError(
            f"{path} holds numbers, so it is taken for differences between sites, but "
            f"'{strays[0]}' has no column. Name the same sites down the side and along the top."
        )
    records = []
    for number, (site, *cells) in rows:
        if odd := [c for c in cells if not NUMBER.fullmatch(c) and not _is_unknown(c)]:
            raise InputError(
                f"{path}, row {number}: '{odd[0]}' is no number, in a table of differences. "
                "Correct it, or leave the cell empty."
            )
        numbers = (cell if NUMBER.fullmatch(cell) else "nan" for cell in cells)
        row = " ".join([str(places[folded(site)]), *numbers])
        records.append((site, site, "", row, f"{path}, row {number}"))
    return pd.DataFrame(
        records, columns=["speaker", "site", "text", DIFFERENCES, ORIGIN], dtype=str
    )
