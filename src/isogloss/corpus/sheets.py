"""Joins sheets of recordings, speakers or sites to a corpus's rows."""

from collections.abc import Sequence

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.keys import IDS, KEYS, Sheet
from isogloss.corpus.options import FAULT, ReadOptions
from isogloss.corpus.roles import ROLE

PARTS = ("speaker", "tier", "channel", "start")  # by these, a recording may have several rows


def join_all(table: pd.DataFrame, sheets: Sequence[Sheet], options: ReadOptions) -> pd.DataFrame:
    """One sheet may give the column by which another joins, so the surest goes first."""
    waiting = list(sheets)
    while waiting:
        fitted = [sheet.fitted_to(table) for sheet in waiting]
        sheet = max(fitted, key=lambda s: (s.fit > 0, s.meets in KEYS[:2], s.fit))
        del waiting[fitted.index(sheet)]
        table = join(table, sheet, options)
    return table


def join(table: pd.DataFrame, sheet: Sheet, options: ReadOptions) -> pd.DataFrame:
    """The sheet's values fill the table's gaps, and win where the two differ."""
    name, key = sheet.name, sheet.meets
    if not key:
        raise InputError(
            f"{name} has no column to join by. Call one `recording`, `speaker` or `site`, or "
            f"name it, as in `--column speaker={sheet.rows.columns[0]}`."
        )
    if key not in table:
        raise InputError(
            f"{name} describes {key}s, but the corpus has no `{key}`. Add a sheet that gives it."
        )
    if key != sheet.key and (key != "speaker" or sheet.key not in IDS):
        options.note(
            "joined-by",
            f"{name}: its `{sheet.key}` joins the corpus's `{key}`, since their cells agree.",
        )
    ours = table[key].map(folded)
    rows = sheet.rows.set_axis(sheet.ids(table)).drop(index="", errors="ignore")
    _compare_ids(table[key], ours, rows[sheet.key], name, options)
    rows = _without_repeats(rows[rows.index.isin(ours)], sheet, options)
    if key == "recording" and "speaker" in rows:
        rows = _with_own_ids(rows, name, options)
    kept = ["site"] if sheet.key == "site" and key != "site" and "site" not in table else []
    values = rows.drop(columns=[c for c in (sheet.key, ORIGIN) if c not in kept])
    joined = ours.to_frame("_key").join(values, on="_key").drop(columns="_key")
    if joined.index.has_duplicates and "speaker" in table and "speaker" in joined:
        joined = _of_their_speakers(joined, table, name, options)
    table, joined = (
        table.loc[joined.index].reset_index(drop=True),
        joined.fillna("").reset_index(drop=True),
    )
    for column, new in joined.items():
        old = table.get(column, new)
        differ = (old != "") & (new != "") & (old.map(folded) != new.map(folded))
        if differ.any() and column not in ("speaker", key):
            options.note(
                "overruled",
                f"{name} overrules the corpus's `{column}` for: "
                f"{listing(table[key][differ].unique())}. Correct the wrong one.",
            )
        table[column] = new.where(new != "", old)
    return table


def _compare_ids(
    names: pd.Series, ids: pd.Series, theirs: pd.Series, sheet: str, options: ReadOptions
) -> None:
    lost, unused = (
        names[~ids.isin(theirs.index) & (ids != "")].unique(),
        theirs[~theirs.index.isin(ids)].unique(),
    )
    sides = (
        f"Only in the corpus: {listing(lost, 30) or 'none'}. Only on the sheet: "
        f"{listing(unused, 30) or 'none'}. Spell them the same on both sides."
    )
    if not ids.isin(theirs.index).any():
        raise InputError(f"{sheet}: no {names.name} joins. {sides}")
    if len(lost) or len(unused):
        options.note("unjoined", f"{sheet}: some {names.name}s do not join. {sides}")


def _without_repeats(rows: pd.DataFrame, sheet: Sheet, options: ReadOptions) -> pd.DataFrame:
    values = rows.drop(columns=[sheet.key, ORIGIN]).reset_index(names="_key")
    parts = [column for column in PARTS if column in values and sheet.meets == "recording"]
    again = values[["_key", *parts]].map(folded).duplicated().to_numpy()
    for _, row in rows[again & ~values.duplicated().to_numpy()].iterrows():
        options.note(
            FAULT,
            f"{row[ORIGIN]}: {sheet.meets} '{row[sheet.key]}' is listed before, with other values. "
            "Keep one row.",
        )
    return rows[~again]


def _with_own_ids(rows: pd.DataFrame, name: str, options: ReadOptions) -> pd.DataFrame:
    """A sheet may call the speakers of every recording A and B."""
    origins = [column for column in ("dialect", "site") if column in rows]
    parts = rows[rows["speaker"].map(lambda id: bool(id and ROLE.fullmatch(folded(id))))]
    recurring = parts[parts["speaker"].duplicated(keep=False)].groupby("speaker")
    if (
        not origins
        or not len(recurring)
        or (recurring[origins].nunique() > 1).any(axis=1).mean() <= 0.5
    ):
        return rows
    options.note(
        "namesakes",
        f"{name}: {listing(recurring.groups)} come from several places, and are read as different "
        "people in each recording. If they are the same, correct the sheet.",
    )
    own = rows["speaker"].isin(list(recurring.groups))
    return rows.assign(speaker=rows["speaker"].mask(own, rows.index + "/" + rows["speaker"]))


def _of_their_speakers(
    joined: pd.DataFrame, table: pd.DataFrame, name: str, options: ReadOptions
) -> pd.DataFrame:
    """Of a recording's several rows, a clip that names its speaker takes only that one's."""
    cells = table.reindex(columns=["annotation", "tier"], fill_value="")
    named = table["speaker"].mask((cells["annotation"] != "") & (cells["tier"] == ""), "")
    ours = named[joined.index].map(folded)
    theirs = joined["speaker"].fillna("").map(folded)
    same = (ours == theirs) | (ours == theirs.str.rpartition("/")[2])
    own = joined[same | (ours == "") | ~joined.index.duplicated(keep=False)]
    lost = joined.drop(index=own.index).groupby(level=0)
    shared = lost.first().where(lost.nunique() == 1)
    if len(lacking := shared.index[(lost.nunique().drop(columns="speaker") > 1).any(axis=1)]):
        pairs = (table["speaker"] + " in " + table["recording"])[lacking].unique()
        options.note(
            "unjoined",
            f"{name} has no row for these, who get only the labels that their recording's speakers "
            f"share: {listing(pairs, 30)}. Use the same ids on both sides.",
        )
    return pd.concat([own, shared]).sort_index(kind="stable")
