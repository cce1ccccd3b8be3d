"""Finds the column by which a sheet joins a corpus."""

from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import pandas as pd

from isogloss.audio.containers import SUFFIXES
from isogloss.base.names import folded
from isogloss.corpus.corpus import NOT_LABELS, ORIGIN
from isogloss.corpus.formats.registry import ANNOTATIONS
from isogloss.corpus.tables import OURS

KEYS = ("recording", "speaker", "site")
IDS = ("id", "code", "name")  # they may stand for any of those


@dataclass(frozen=True, eq=False)
class Sheet:
    rows: pd.DataFrame
    key: str | None  # its own column, as its heading suggests
    meets: str | None = None  # the corpus's column, once the cells have shown it
    fit: float = 0.0

    @classmethod
    def of(cls, rows: pd.DataFrame, table: pd.DataFrame) -> Sheet:
        if "path" in rows:
            rows = rows.drop(columns="recording", errors="ignore")
            rows = rows.rename(columns={"path": "recording"})
        ids = [column for column in IDS if column in rows]
        if ids and "site" in rows and rows["site"].is_unique:
            ids = [] if ids == ["name"] or _moves_speakers(rows, ids[0], table) else ids
        has_key = "recording" in rows or ids or ("speaker" in rows and "speaker" in table)
        if not has_key and "recording" in table:
            rows = rows.rename(
                columns=dict.fromkeys(_naming(rows, table["recording"]), "recording")
            )
        keys = [column for column in (*KEYS[:2], *ids, KEYS[2]) if column in rows]
        if (
            "recording" in rows
            and "speaker" not in rows
            and ids
            and not _fit(rows[ids[0]], rows["recording"])[0]
        ):
            rows = rows.rename(columns={ids[0]: "speaker"})
        if keys and keys[0] != "site":
            rows = rows.assign(**{keys[0]: rows[keys[0]].map(_stem)})
        return cls(rows, next(iter(keys), None))

    @property
    def name(self) -> str:
        return str(self.rows[ORIGIN].iat[0]).rpartition(", ")[0]

    @property
    def speakers(self) -> list[str]:
        """The ids that are, or may be, speakers'."""
        ids = self.rows[self.key] if self.key in IDS else self.rows.get("speaker", ())
        return [folded(name) for name in ids if name]

    def ids(self, table: pd.DataFrame) -> pd.Series:
        """Folded. A sheet may give more of a recording's path than the corpus's ids have."""
        ids = self.rows[self.key].map(folded)
        if self.meets != "recording" or "recording" not in table:
            return ids
        return ids.where(ids.isin(table["recording"].map(folded)), ids.str.rpartition("/")[2])

    def fitted_to(self, table: pd.DataFrame) -> Sheet:
        """Its heading decides if any cell agrees. Else the columns that share most cells do."""
        usual = replace(self, meets="speaker" if self.key in IDS else self.key)
        if (
            self.key in KEYS
            and self.key in table
            and usual.ids(table).isin(table[self.key].map(folded)).any()
        ):
            return replace(usual, fit=2.0)
        ours = [
            c
            for c in dict.fromkeys(["speaker", *KEYS, *table])
            if c in table and (c in KEYS or c not in NOT_LABELS)
        ]
        theirs = [self.key] if self.key else []
        if self.key not in KEYS[:2]:
            cells = self.rows.drop(columns=[c for c in self.rows if c in NOT_LABELS])
            theirs += [c for c in cells if c != self.key and cells[c].is_unique]
        best = usual
        for own in theirs:
            numbers = self.rows[own].str.isdecimal().all()
            for column in ours:
                found, overlap = _fit(self.rows[own], table[column])
                if numbers:  # they could agree by chance
                    fit = overlap * (own in IDS and (column in KEYS or column.endswith(IDS)))
                elif (own, column) == (usual.key, "speaker"):
                    fit = max(found, overlap) + (found >= 0.5)
                else:
                    fit = found * (found >= 0.5 or _fit(table[column], self.rows[own])[0] >= 0.5)
                best = Sheet(self.rows, own, column, fit) if fit > best.fit else best
        return best


def _fit(ids: pd.Series, cells: pd.Series) -> tuple[float, float]:
    """The share of the ids that are among the cells, and that of all values which are in both."""
    one, other = ({folded(name) for name in side.unique()} - {""} for side in (ids, cells))
    return len(one & other) / max(len(one), 1), len(one & other) / max(len(one | other), 1)


def _moves_speakers(sheet: pd.DataFrame, ids: str, table: pd.DataFrame) -> bool:
    """Whether a sheet's ids must be its sites', since as speakers' they would be elsewhere."""
    if not {"speaker", "site"} <= set(table):
        return False
    homes = dict(zip(sheet[ids].map(folded), sheet["site"].map(folded), strict=True))
    pairs = table.loc[table["site"] != "", ["speaker", "site"]].drop_duplicates().map(folded)
    moved = pairs["speaker"].map(homes) != pairs["site"]
    return bool(pairs["site"].isin(set(homes.values())).mean() > 0.5 and moved.mean() > 0.5)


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
