"""Reads a table as people save it: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import (
    FORMULA,
    HEADER_WITHIN,
    Row,
    header_score,
    known_headings,
    to_frame,
)
from isogloss.corpus.text import MOST_ROWS, read_text

SPARE_LINES = 50_000  # a spreadsheet may save all its 1,048,576 rows, most of them empty
SEPARATORS = ",;\t|"
_CELL = r'(?:"(?:[^"\t]|"")*+"|[^"\t\r\n]*+)'
QUOTED_TSV = re.compile(rf"(?:{_CELL}(?:[\t\r\n]|\Z))*+")
WORDS = re.compile(r"\S+(?: \S+)*")  # up to a gap of two spaces

csv.field_size_limit(100_000_000)


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    text = read_text(path, options, MOST_ROWS + SPARE_LINES)
    if "\0" in text:
        raise InputError(
            f"{path} is not a table of text, or its encoding is unknown. Save it as CSV in UTF-8."
        )
    lines = list(islice(io.StringIO(text, newline=""), HEADER_WITHIN))
    above, mark = _header(lines, known_headings(options.columns))
    body = text[sum(map(len, lines[:above])) :]
    rows = _aligned(body, path, above) if mark == " " else _split(body, mark, path, above)
    table = to_frame(rows, str(path), options)
    return [table.replace(rf"^'{FORMULA}", "", regex=True) if "'" in body else table]


def _header(lines: list[str], known: set[str]) -> tuple[int, str]:
    """The number of lines above it, and its separator."""
    marked = [
        (header_score(_cells(line, mark), known), -at, mark)
        for at, line in enumerate(lines)
        for mark in SEPARATORS
    ]
    (ours, width), above, mark = max(marked, default=((0, 0), 0, ","))
    # Spaces part the words of a title too, so they count only where nothing else gives a header.
    spaced = [
        (header_score(_cells(line.strip(), " "), known)[0], "  " in line.strip(), -at)
        for at, line in enumerate(lines)
        if len(line.split()) > 1 and not set(line) & set(SEPARATORS)
    ]
    if not ours and spaced and (width < 2 or max(spaced)[:2] > (1, False)):
        return -max(spaced)[2], " "
    return -above, mark


def _cells(line: str, mark: str) -> list[str]:
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])


def _aligned(body: str, path: Path, above: int) -> Iterator[Row]:
    """Cells parted by spaces. Where some are empty or hold spaces, their place decides."""
    lines = [line.rstrip().expandtabs() for line in io.StringIO(body, newline=None)]
    headings = list(re.finditer(r"\S+", lines[0]))
    if len(wide := list(WORDS.finditer(lines[0]))) > 1 and not any(
        len(line.split()) == len(headings) for line in lines[1:HEADER_WITHIN]
    ):
        headings = wide
    yield above + 1, [heading[0].strip('"') for heading in headings]
    edges = [0, *(heading.start() for heading in headings[1:]), None]
    for number, line in enumerate(lines[1:], above + 2):
        if not line.strip("-=_+ "):
            continue
        ways = [WORDS.findall(line), _cells(line.strip(), " ")]
        if all(not line[edge - 1 : edge].strip() for edge in edges[1:] if edge):
            ways.insert(1, [line[start:end] for start, end in pairwise(edges)])
        if not (fitting := [cells for cells in ways if len(cells) == len(headings)]):
            raise InputError(
                f"{path}, row {number}: its spaces do not part it into the header's "
                f"{len(headings)} columns. Align it under the headings, or save it as CSV."
            )
        yield number, [cell.strip().strip('"') for cell in fitting[0]]


def _split(body: str, mark: str, path: Path, above: int) -> Iterator[Row]:
    # In a TSV such as Common Voice's, a quote is an ordinary character unless all are in order.
    plain = mark == "\t" and not QUOTED_TSV.fullmatch(body)
    lines = io.StringIO(body, newline="").readlines()
    reader = csv.reader(
        lines,
        delimiter=mark,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    line = marks = 0
    for number, cells in enumerate(reader, above + 1):
        marks = marks or len(cells) - 1
        spanned, line = lines[line : reader.line_num], reader.line_num
        # A cell may hold line breaks, but not an open quote, nor what look like whole rows.
        if len(spanned) > 1 and (
            "".join(spanned).count('"') % 2
            or all(text.count(mark) >= marks > 1 for text in spanned if text.strip())
        ):
            raise InputError(
                f"{path}, row {number}: a quote opens and is not closed, which would swallow the "
                'rows below. Close it, and write a quote inside a cell twice ("").'
            )
        yield number, cells
