"""Reads any source as a table of text, with our column names and absolute paths."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.files import MANIFEST, PathLike
from isogloss.base.names import on_disk
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.error_cells import without_errors
from isogloss.corpus.folders import read_folder
from isogloss.corpus.formats import common_voice, gabmap
from isogloss.corpus.formats.registry import ANNOTATIONS, TABLES, format_module, is_annotation
from isogloss.corpus.layouts import files_under, index_files, is_recording, passed_over
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.paths import locate_all
from isogloss.corpus.patterns import with_fields
from isogloss.corpus.positions import with_positions
from isogloss.corpus.tables import rename, to_frame
from isogloss.corpus.text import MOST_ROWS, too_many_rows
from isogloss.corpus.times import with_spans
from isogloss.corpus.voice_table import informants_of, is_voice_table

type Source = PathLike | pd.DataFrame


def read_tables(source: Source, options: ReadOptions) -> list[pd.DataFrame]:
    """One table, or one for each worksheet."""
    if isinstance(source, pd.DataFrame):
        tables = [_from_frame(source, options)]
    elif (path := on_disk(Path(source))).is_file():
        inner = Path(path.stem if path.suffix.lower() == ".gz" else path.name).suffix.lower()
        tables = format_module(TABLES.get(inner, "delimited")).read(path, options)
    else:
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    return [
        with_positions(with_spans(without_errors(t, options), options), options) for t in tables
    ]


def read_source(
    source: Source, sheets: Sequence[Source], options: ReadOptions
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The clips or recordings, and the sheets: a workbook's other worksheets, and those given."""
    others: list[pd.DataFrame] = []
    if isinstance(source, pd.DataFrame):
        table, _ = _listed(source, Path.cwd(), options)
    elif not (path := on_disk(Path(source))).exists():
        raise InputError(f"{path}: there is no such file or folder. Check its name.")
    elif path.is_dir() and (indexes := index_files(path)):
        table = _indexed(path, indexes, options)
    elif path.is_dir() or is_annotation(path) or is_recording(path):
        files = [on_disk(Path(sheet)) for sheet in sheets if not isinstance(sheet, pd.DataFrame)]
        found = read_folder(path, files, options)
        table = rename(found, options.columns).assign(recording=found["recording"])
    elif path.suffix.lower() in ANNOTATIONS:
        raise InputError(f"{path} is no transcript in TEI, with `<u>` elements. Export it as one.")
    elif (atlas := gabmap.read(path, options)) is not None:
        table = atlas
        if not sheets and (kml := gabmap.kml_beside(path)):
            options.note(
                "kml", f"The sites' places are from {kml.name}. --sheet names another file."
            )
            sheets = [kml]
    else:
        table, others = _listed(path, path.parent, options)
    table = with_fields(table, options) if options.pattern else table
    return table, others + [sheet for given in sheets for sheet in read_tables(given, options)]


def _listed(
    source: Source, folder: Path, options: ReadOptions
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    tables = sorted(read_tables(source, options), key=lambda t: ("path" not in t, "text" not in t))
    alike = [table for table in tables if list(table) == list(tables[0])]  # one list, continued
    table, folder = common_voice.adapted(pd.concat(alike, ignore_index=True), folder)
    paths = {c: locate_all(table[c], folder) for c in ("path", "annotation") if c in table}
    table = table.assign(**paths)
    table = informants_of(table, folder, options) if is_voice_table(table) else table
    return table, [other for other in tables if list(other) != list(tables[0])]


def _indexed(folder: Path, indexes: list[Path], options: ReadOptions) -> pd.DataFrame:
    tables = [_listed(index, index.parent, options)[0] for index in indexes]
    if len({index.parent for index in indexes}) > 1:
        tables = [
            table.assign(split=index.parent.name)
            if "split" not in table or index.stem == "metadata"
            else table.assign(subset=table.get("subset", index.parent.name))
            if index.suffix == ".parquet"
            else table
            for table, index in zip(tables, indexes, strict=True)
        ]
    table = pd.concat(tables, ignore_index=True).fillna("")
    if len(table) > MOST_ROWS:
        raise too_many_rows(folder)
    listed, folder = set(map(os.path.normpath, table.get("path", ()))), folder.absolute()
    listed |= set(map(os.path.normpath, table.get("annotation", ())))
    others = (file for file in files_under(folder) if os.path.normpath(file) not in listed)
    is_ours = (folder / MANIFEST).exists()
    unlisted = sorted(f for f in others if not is_ours and (is_annotation(f) or is_recording(f)))
    options.findings.extend(passed_over(folder, unlisted, f"not listed in {indexes[0].name}"))
    return table


def _from_frame(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    if len(frame) > MOST_ROWS:
        raise too_many_rows("The DataFrame")
    frame = frame.drop(columns=ORIGIN, errors="ignore").reset_index(drop=not any(frame.index.names))
    # pandas turns whole numbers into floats beside a gap, but speaker 7 is not "7.0".
    cells = frame.convert_dtypes().astype(object).where(frame.notna(), "").map(str)
    rows = [[str(name) for name in frame.columns], *cells.to_numpy().tolist()]
    return to_frame(enumerate(rows, -1), "The DataFrame", options)
