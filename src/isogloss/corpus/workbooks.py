"""Reads Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.tables import (
    HEADER_WITHIN,
    MOST_BYTES,
    Row,
    header_score,
    known_headings,
    to_frame,
    too_large,
)

SMALL_BYTES = 20_000_000  # merged cells are known only when a workbook is loaded whole
MOST_COLUMNS = 500


def read_workbook(path: Path, columns: Mapping[str, str]) -> list[pd.DataFrame]:
    """The worksheets that have a header with our names; or else the first that has any."""
    known = known_headings(columns)
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MOST_BYTES:
            raise too_large(path)
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            book = openpyxl.load_workbook(
                file, read_only=size > SMALL_BYTES, data_only=True, keep_links=False
            )
            found = []
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                rows = _rows(sheet)
                top = list(islice(rows, HEADER_WITHIN))
                scores = [header_score(cells, known) for _, cells in top]
                if scores and (at := scores.index(max(scores))) < len(top) - 1:
                    found.append(
                        (scores[at][0], chain(top[at:], rows), f"{path}, sheet '{sheet.title}'")
                    )
            chosen = [sheet for sheet in found if sheet[0]] or found[:1]
            if not chosen:
                raise InputError(f"{path} has no rows. It needs a header, and then one row a clip.")
            return [to_frame(rows, name, columns) for _, rows, name in chosen]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} is damaged, or no Excel workbook. Save it again as .xlsx."
        ) from error


def _rows(sheet: Any) -> Iterator[Row]:
    merged: dict[tuple[int, int], str] = {}
    for area in getattr(getattr(sheet, "merged_cells", None), "ranges", ()):
        if area.min_col == area.max_col:  # a value that spans several rows is meant for each
            merged |= dict.fromkeys(islice(area.cells, 100_000), _text(area.start_cell))
    width = min(sheet.max_column or MOST_COLUMNS, MOST_COLUMNS)
    for number, cells in enumerate(sheet.iter_rows(min_row=1, max_col=width), 1):
        texts = [merged.get((number, at)) or _text(cell) for at, cell in enumerate(cells, 1)]
        if any(texts):
            yield number, texts


def _text(cell: Any) -> str:
    """As the user sees it: an id shown as 007 is not 7."""
    value = cell.value
    if (
        isinstance(value, datetime.time | datetime.timedelta)
        and "s" not in cell.number_format.lower()
    ):
        return f"{value} (typed as hours:minutes)"  # no time, since minutes:seconds may be meant
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = cell.number_format if re.fullmatch("0+", cell.number_format) else ""
        return str(int(value)).zfill(len(digits))
    return "" if value is None else str(value)
