"""Reads Excel workbooks, with each cell as the user sees it."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from defusedxml import ElementTree
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import coordinate_to_tuple
from openpyxl.worksheet.cell_range import CellRange

from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.error_cells import UNCALCULATED
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import HEADER_WITHIN, Row, header_score, known_headings, to_frame
from isogloss.corpus.text import MOST_BYTES, too_large

MOST_COLUMNS = 500
# openpyxl knows merges and formulas beside values only if it loads a workbook whole, and twice.
MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z0-9:]+)""")
FORMULA = re.compile(rb"<(?:\w+:)?c(\s[^<>]*)>\s*<(?:\w+:)?f\b")
PLACE = re.compile(rb"""\sr=["']([A-Z]+\d+)""")
PADDED = re.compile(r"""(?P<prefix>(?:"[^"]*"|\\.)*)[#,]*(?P<whole>0+)(?:\.(?P<decimals>0+))?""")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, SyntaxError)


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    """The worksheets that have a header with our names; or else the first that has any."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        raise InputError(f"{path}: this kind of workbook is not read. Save it as .xlsx or as CSV.")
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise too_large(path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return _tables(book, archive, path, options)
    except (*DAMAGE, NotImplementedError, OSError) as error:
        raise InputError(
            f"{path} is damaged, or no Excel workbook. Save it again as .xlsx."
        ) from error


def _tables(
    book: Any, archive: zipfile.ZipFile, path: Path, options: ReadOptions
) -> list[pd.DataFrame]:
    known, members, found = known_headings(options.columns), _members(archive), {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        content = archive.read(members[sheet.title])
        rows = _rows(sheet, _uncalculated(content))
        top = list(islice(rows, HEADER_WITHIN))
        scores = [header_score(cells, known) for _, cells in top]
        if scores and (at := scores.index(max(scores))) < len(top) - 1:
            merges = [CellRange(area.decode()) for area in MERGE.findall(content)]
            found[sheet.title] = scores[at][0], _unmerged(chain(top, rows), top[at], merges)
    chosen = [title for title, (ours, _) in found.items() if ours] or list(found)[:1]
    if not chosen:
        raise InputError(f"{path} has no rows. It needs a header, and then one row a clip.")
    if others := [title for title in found if title not in chosen]:
        options.note(
            "passed-over",
            f"{path}: these worksheets have no column to join by, and are not read: "
            f"{listing(others)}.",
        )
    return [to_frame(found[title][1], f"{path}, sheet '{title}'", options) for title in chosen]


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each worksheet's file in the archive."""
    links = get_dependents(archive, "xl/_rels/workbook.xml.rels").to_dict()
    return {
        sheet.attrib["name"]: links[link].target
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _uncalculated(content: bytes) -> dict[int, set[int]]:
    """By row, the columns of the formulas. One that is known to give text may be empty."""
    columns: dict[int, set[int]] = {}
    for attributes in FORMULA.findall(content):
        if (place := PLACE.search(attributes)) and b'"str"' not in attributes:
            row, column = coordinate_to_tuple(place[1].decode())
            columns.setdefault(row, set()).add(column)
    return columns


def _rows(sheet: Any, formulas: dict[int, set[int]]) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = [_text(cell) for cell in cells[:MOST_COLUMNS]]
        for column in formulas.get(number, ()):
            if column <= len(texts) and not texts[column - 1]:
                texts[column - 1] = UNCALCULATED
        if any(texts):
            yield number, texts


def _unmerged(rows: Iterator[Row], header: Row, merges: list[CellRange]) -> Iterator[Row]:
    """The header and the rows below it, where a merged value is meant for each of its cells."""
    top, named = header[0], [at for at, heading in enumerate(header[1], 1) if heading]
    named = sorted({*named, *(a.min_col for a in merges if a.min_row < top <= a.max_row)})
    waiting = sorted(merges, key=lambda area: -area.min_row)
    spanning: dict[int, tuple[int, str]] = {}  # by column: the merge's last row, and its value
    for number, cells in rows:
        cells = cells + [""] * (named[-1] - len(cells))
        while waiting and waiting[-1].min_row <= number:
            area = waiting.pop()
            value = "".join(cells[area.min_col - 1 : area.min_col]) * (area.min_row == number)
            is_banner = area.max_row == number and sum(map(bool, cells)) == 1
            if area.min_row > top and not is_banner:
                inside = (at for at in named if area.min_col <= at <= area.max_col)
                spanning |= dict.fromkeys(inside, (area.max_row, value))
            elif area.min_row < top <= area.max_row:  # a heading of two rows
                spanning[area.min_col] = top, value
        for column, (last, value) in spanning.items():
            if number <= last and column <= len(cells):
                cells[column - 1] = value
        if number >= top:
            yield number, cells


def _text(cell: Any) -> str:
    """An id shown as 007 is not 7, nor is 1.10 the same as 1.1. No digit is rounded away."""
    value = cell.value
    if (
        isinstance(value, datetime.time | datetime.timedelta)
        and "s" not in cell.number_format.lower()
    ):
        return f"{value} (typed as hours:minutes)"  # no time, since minutes:seconds may be meant
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    if isinstance(value, int | float) and not isinstance(value, bool):
        plain = str(int(value) if value == int(value) else value)
        if shape := PADDED.fullmatch(cell.number_format):
            whole, point, decimals = plain.partition(".")
            padded = whole.zfill(len(shape["whole"])) + point
            return (
                re.sub(r'["\\]', "", shape["prefix"])
                + padded
                + (decimals and decimals.ljust(len(shape["decimals"] or ""), "0"))
            )
        return plain
    return "" if value is None else str(value)
