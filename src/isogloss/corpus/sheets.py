"""Joins a sheet of recordings, speakers or sites to a corpus's rows."""

from pathlib import PureWindowsPath

import pandas as pd

from isogloss.audio.decode import SUFFIXES
from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.cells import FAULT
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.layouts import ANNOTATIONS
from isogloss.corpus.tables import OURS

KEYS = ("recording", "speaker", "site")


def keyed(sheet: pd.DataFrame, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """What the sheet's rows describe, and the sheet with that column under our name."""
    if "path" in sheet:
        sheet = sheet.drop(columns="recording", errors="ignore").rename(
            columns={"path": "recording"}
        )
    if "speaker" not in sheet and (ids := [c for c in ("id", "code", "name") if c in sheet]):
        is_of_sites = "site" in sheet and not sheet["site"].duplicated().any() and ids == ["name"]
        sheet = sheet if is_of_sites else sheet.rename(columns={ids[0]: "speaker"})
    if not {"recording", "speaker"} & set(sheet) and "recording" in table:
        sheet = sheet.rename(columns=dict.fromkeys(_naming(sheet, table["recording"]), "recording"))
    for key in KEYS:
        if key in sheet:
            return key, sheet if key == "site" else sheet.assign(**{key: sheet[key].map(_stem)})
    raise InputError(
        f"{_name(sheet)} has no column to join by. Call one `recording`, `speaker` or `site`, or "
        f"name it, as in `--column speaker={sheet.columns[0]}`."
    )


def _naming(sheet: pd.DataFrame, recordings: pd.Series) -> list[str]:
    """The column that names the recordings, whatever its heading. Bare numbers could be chance."""
    names = set(recordings.map(folded))

    def is_name(cell: str) -> bool:
        return not cell.isdecimal() and folded(_stem(cell)) in names

    others = (column for column in sheet if column not in OURS)
    return [column for column in others if sheet[column].map(is_name).mean() > 0.5][:1]


def _stem(name: str) -> str:
    path = PureWindowsPath(name)
    return (
        path.with_suffix("").as_posix()
        if path.suffix.lower() in {*SUFFIXES, *ANNOTATIONS}
        else name
    )


def _name(sheet: pd.DataFrame) -> str:
    return str(sheet[ORIGIN].iat[0]).rpartition(", row")[0]


def join(
    table: pd.DataFrame, key: str, sheet: pd.DataFrame, findings: list[Finding]
) -> pd.DataFrame:
    """The sheet's values fill the table's gaps, and win where the two differ."""
    name = _name(sheet)
    if key not in table:
        raise InputError(
            f"{name} describes {key}s, but the corpus has no `{key}`. Add a sheet that gives it."
        )
    ours, theirs = table[key].map(folded), sheet[key].map(folded)
    if key == "recording":  # the sheet may give more of the path than the corpus's ids have
        theirs = theirs.where(theirs.isin(ours), theirs.str.rpartition("/")[2])
    sheet = sheet.set_axis(theirs).drop(index="", errors="ignore")
    values = sheet.drop(columns=[key, ORIGIN])
    repeats = sheet.index.duplicated() & ~values.reset_index(names="_key").duplicated().to_numpy()
    findings += [
        Finding(
            FAULT,
            f"{row[ORIGIN]}: {key} '{row[key]}' is listed before, with other values. Keep one row.",
        )
        for _, row in sheet[repeats].iterrows()
    ]
    lost, unused = (
        table[key][~ours.isin(sheet.index) & (ours != "")].unique(),
        sheet[key][~sheet.index.isin(ours)].unique(),
    )
    if len(lost) or len(unused):
        message = (
            f"{name}: some {key}s do not join. Only in the corpus: {listing(lost, 30) or 'none'}. "
            f"Only on the sheet: {listing(unused, 30) or 'none'}. Spell them the same on both "
            "sides."
        )
        if not ours.isin(sheet.index).any():
            raise InputError(message.replace(f"some {key}s do not join", f"no {key} joins"))
        findings.append(Finding("unjoined", message))

    table, joined = (
        table.copy(),
        values[~values.index.duplicated()].reindex(ours).set_axis(table.index).fillna(""),
    )
    for column, new in joined.items():
        old = table.get(column, new)
        differ = (old != "") & (new != "") & (old.map(folded) != new.map(folded))
        if differ.any() and column != "speaker":
            message = (
                f"{name} overrules the corpus's `{column}` for: "
                f"{listing(table[key][differ].unique())}. Correct the wrong one."
            )
            findings.append(Finding("overruled", message))
        table[column] = new.where(new != "", old)
    return table
