"""Writes tables of answers, and never over a file that someone else made or changed."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.base.cache import cache_folder, cache_key, recalled, remember
from isogloss.base.errors import InputError
from isogloss.base.files import checksum, whole_file
from isogloss.corpus.corpus import column_name
from isogloss.corpus.tables import as_text

SEPARATORS = {".csv": ",", ".tsv": "\t"}

type Row = dict[str, Any]


def require_new_file(out: Path, suffixes: Iterable[str] = SEPARATORS) -> None:
    """Only a file that is still as isogloss wrote it may be replaced."""
    if out.suffix.lower() not in suffixes:
        raise InputError(f"{out} is of an unknown kind. End its name in {' or '.join(suffixes)}.")
    if out.exists() and (out.is_dir() or recalled(_receipt(out)) != _stamp(out)):
        raise InputError(f"{out} exists, and would be lost. Name a new file.")
    out.parent.mkdir(parents=True, exist_ok=True)


def note_as_ours(out: Path) -> None:
    remember(_receipt(out), _stamp(out))


def _receipt(out: Path) -> Path:
    return cache_folder("answers") / cache_key(out.resolve())[:32]


def _stamp(out: Path) -> bytes:
    with out.open("rb") as file:
        return b"%d" % checksum(file)


def write_rows(
    own: Sequence[Row], answers: Iterable[Row], names: Sequence[str], out: Path
) -> Counter[str]:
    """A column of the user's keeps its name, and one of ours that has it too gets another."""
    headings, statuses = list(dict.fromkeys(name for row in own for name in row)), Counter[str]()
    taken = set(map(column_name, headings))
    ours = [f"isogloss_{name}" if column_name(name) in taken else name for name in names]
    with whole_file(out) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=SEPARATORS[out.suffix.lower()])
        writer.writerow(map(_cell, [*headings, *ours]))
        for cells, answer in zip(own, answers, strict=True):
            writer.writerow(map(_cell, [*map(cells.get, headings), *map(answer.get, names)]))
            statuses[answer["status"]] += 1
    note_as_ours(out)
    return statuses


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return "" if pd.isna(value) else value
    with suppress(ValueError):
        float(value.replace(",", "."))  # a negative number is no formula
        return value
    return as_text(value)
