"""Reads any source as a table of text, with our column names and absolute paths."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from isogloss.audio.decode import SUFFIXES
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike
from isogloss.base.names import on_disk
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.folders import read_folder
from isogloss.corpus.kaldi import read_kaldi
from isogloss.corpus.layouts import ANNOTATIONS, MANIFESTS, OTHER_WORKBOOKS, WORKBOOKS, index_files
from isogloss.corpus.manifests import read_manifest
from isogloss.corpus.paths import locate_all
from isogloss.corpus.tables import MOST_ROWS, read_table, rename, to_frame, too_many_rows

type Source = PathLike | pd.DataFrame


def read_tables(source: Source, columns: Mapping[str, str]) -> list[pd.DataFrame]:
    """One table, or one for each worksheet."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, columns)]
    path = on_disk(Path(source))
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InputError(f"{path}: this kind of workbook is not read. Save it as .xlsx or as CSV.")
    if path.suffix.lower() in WORKBOOKS:
        from isogloss.corpus.workbooks import read_workbook

        return read_workbook(path, columns)
    return [read_table(path, columns)]


def read_source(
    source: Source, columns: Mapping[str, str], findings: list[Finding]
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The clips or recordings, and a workbook's other worksheets."""
    if isinstance(source, pd.DataFrame):
        return _with_paths(_from_frame(source, columns), Path.cwd()), []
    path = on_disk(Path(source))
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check its name.")
    if path.is_dir() and (indexes := index_files(path)):
        tables = [read_source(index, columns, findings)[0] for index in indexes]
        if len(tables) > 1 and indexes[0].parent != path:
            tables = [
                table.assign(split=index.parent.name)
                for table, index in zip(tables, indexes, strict=True)
            ]
        return pd.concat(tables, ignore_index=True).fillna(""), []
    if path.is_dir() or path.suffix.lower() in {*ANNOTATIONS, *SUFFIXES}:
        table = read_folder(path, findings)
        return rename(table, columns).assign(recording=table["recording"]), []
    if path.name == "wav.scp":
        return rename(read_kaldi(path.parent), columns), []
    if path.suffix.lower() in MANIFESTS:
        return read_manifest(path, columns), []
    first, *others = sorted(
        read_tables(path, columns), key=lambda t: ("path" not in t, "text" not in t)
    )
    if more := [
        table for table in others if list(table) == list(first)
    ]:  # one list, on several worksheets
        first, others = (
            pd.concat([first, *more], ignore_index=True),
            [t for t in others if list(t) != list(first)],
        )
    return _with_paths(first, path.parent), others


def _with_paths(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    if {"up_votes", "down_votes"} <= set(table):  # a Common Voice release
        table = table.drop(columns=["up_votes", "down_votes", "sentence_id"], errors="ignore")
        reported = [
            name for name in ("accent", "accents", "variant") if name in table and table[name].any()
        ]
        if reported and "dialect" not in table:
            table = table.rename(columns={reported[0]: "dialect"})
        folder = (
            folder / "clips"
            if "path" in table and not table["path"].str.contains("clips").any()
            else folder
        )
    return table.assign(
        **{c: locate_all(table[c], folder) for c in ("path", "annotation") if c in table}
    )


def _from_frame(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    if len(frame) > MOST_ROWS:
        raise too_many_rows("The DataFrame")
    frame = frame.drop(columns=ORIGIN, errors="ignore").reset_index(drop=not any(frame.index.names))
    # pandas turns whole numbers into floats beside a gap, but speaker 7 is not "7.0".
    cells = frame.convert_dtypes().astype(object).where(frame.notna(), "").map(str)
    rows = [[str(name) for name in frame.columns], *cells.to_numpy().tolist()]
    return to_frame(enumerate(rows, -1), "The DataFrame", columns)
