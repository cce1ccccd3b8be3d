"""Reads a table as people save it: any separator, a title above the header, empty rows."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN, column_name

MOST_ROWS = 1_000_000
MOST_BYTES = 500_000_000
SPARE_LINES = 50_000  # a spreadsheet may save all its 1,048,576 rows, most of them empty
HEADER_WITHIN = 50
SEPARATORS = ",;\t|"
# What other tools call our columns, in order of preference.
SYNONYMS = {
    "path": ("file_name", "filename", "file_path", "filepath", "file", "audio", "wav"),
    "speaker": ("speaker_id", "client_id", "informant", "participant"),
    "text": ("sentence", "transcript", "transcription"),
    "start": ("start_time", "start_s", "begin"),
    "end": ("end_time", "end_s", "stop"),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
}
OURS = {*SYNONYMS, "dialect", "site", "channel", "recording"}
_CELL = r'(?:"(?:[^"\t]|"")*+"|[^"\t\r\n]*+)'
QUOTED_TSV = re.compile(rf"(?:{_CELL}(?:[\t\r\n]|\Z))*+")
# The apostrophe that `write_csv` puts before text that a spreadsheet would run.
FORMULA = r"(?=[=+\-@\t\r])"

type Row = tuple[int, list[str]]

csv.field_size_limit(100_000_000)


def read_bytes(path: Path, most_lines: int = MOST_BYTES) -> bytes:
    """A file past the limits is refused before it is held in memory."""
    size = lines = 0
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        while block := file.read(2**20):
            size, lines = size + len(block), lines + max(block.count(b"\n"), block.count(b"\r"))
            if size > MOST_BYTES:
                raise too_large(path)
            if lines > most_lines:
                raise too_many_rows(path)
        file.seek(0)
        return file.read()


def read_text(path: Path, most_lines: int = MOST_BYTES) -> str:
    content = read_bytes(path, most_lines) or b"\n"
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """The lines that are not blank, each after where it stands."""
    lines = enumerate(io.StringIO(read_text(path, MOST_ROWS), newline=None), 1)
    return ((f"{path}, line {number}", line.strip()) for number, line in lines if line.strip())


def read_table(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """Every cell as text. `columns` maps our names to the table's own."""
    text = read_text(path, MOST_ROWS + SPARE_LINES)
    if "\0" in text:
        raise InputError(f"{path} is not a table of text. Save it as CSV.")
    known = known_headings(columns)
    lines = list(islice(io.StringIO(text, newline=""), HEADER_WITHIN))
    starts = [
        (
            header_score(next(csv.reader([line], delimiter=mark, skipinitialspace=True)), known),
            -at,
            mark,
        )
        for at, line in enumerate(lines)
        for mark in SEPARATORS
    ]
    _, above, mark = max(starts, default=(0, 0, ","))
    body = text[sum(map(len, lines[:-above])) :]
    table = to_frame(_split(body, mark, path, -above), str(path), columns)
    return table.replace(rf"^'{FORMULA}", "", regex=True) if "'" in body else table


def as_text(cell: str) -> str:
    """So that a spreadsheet does not run it."""
    return re.sub(rf"^{FORMULA}", "'", cell)


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write a table whose text stays text in a spreadsheet."""
    safe = table.replace(rf"^{FORMULA}", "'", regex=True)
    safe.columns = pd.Index([as_text(str(name)) for name in table.columns])
    safe.to_csv(path, sep=separator, index=False, float_format="%.10g")


def known_headings(columns: Mapping[str, str]) -> set[str]:
    synonyms = (name for names in SYNONYMS.values() for name in names)
    return {*OURS, *synonyms, *map(column_name, columns.values())}


def header_score(cells: list[str], known: set[str]) -> tuple[int, int]:
    """The header is the row with most of our names, and then with most cells."""
    names = {column_name(cell) for cell in cells} - {""}
    return len(names & known), len(names)


def too_large(source: object) -> InputError:
    return InputError(f"{source} holds more than {MOST_BYTES / 1e6:g} MB. Split it.")


def too_many_rows(source: object) -> InputError:
    return InputError(f"{source} has more than {MOST_ROWS:,} rows. Split it, or take a sample.")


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


def to_frame(rows: Iterator[Row], source: str, columns: Mapping[str, str]) -> pd.DataFrame:
    """Make a table of numbered rows, the first of which is the header."""
    header = [column_name(cell) for cell in next(rows, (0, []))[1]]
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
            records.append([*cells, f"{source}, row {number}"])
        if len(records) > MOST_ROWS:
            raise too_many_rows(source)
    if not records:
        raise InputError(f"{source} has no rows. It needs a header, and then one row a clip.")
    table = pd.DataFrame(records, columns=[*header, ORIGIN], dtype=str)
    return rename(table.drop(columns="", errors="ignore"), columns)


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
