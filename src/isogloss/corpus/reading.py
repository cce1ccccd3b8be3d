"""Reads a corpus, in whatever format it is kept."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from isogloss.audio.clip import parse_channel
from isogloss.base.errors import Finding, InputError, abridged
from isogloss.base.names import as_list, folded
from isogloss.base.wording import listing
from isogloss.corpus.cells import FAULT, clean, without_bad_positions
from isogloss.corpus.corpus import ORIGIN, POSITION, Corpus, column_name
from isogloss.corpus.folders import annotation_beside
from isogloss.corpus.selection import Where, select_rows
from isogloss.corpus.sheets import KEYS, join, keyed
from isogloss.corpus.sources import Source, read_source, read_tables
from isogloss.corpus.turns import expand_turns

NO_SPEAKERS = Finding(
    "no-speakers",
    "Speaker ids are unknown, so each clip counts as a speaker. One voice may then stand on both "
    "sides of a split, and scores and probabilities may be far too good.",
)


def read_corpus(
    source: Source,
    *,
    sheets: Source | Sequence[Source] = (),
    tiers: str | Sequence[str] = (),
    where: Where = (),
    columns: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    no_speakers: bool = False,
    interviews: bool = False,
    strict: bool = True,
) -> Corpus:
    """Read a table, a folder, an annotation file, a manifest or a DataFrame.

    The arguments mean what the command line's options do. With `interviews`, a recording whose
    speaker is not given has one of its own. Unless `strict`, faulty rows become findings.
    """
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError("A corpus is one path or one DataFrame. List several files in a table.")
    name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    columns, tiers, findings = (
        columns or {},
        as_list(tiers),
        list[Finding](),
    )
    table, others = read_source(source, columns, findings)
    sources = [sheets] if isinstance(sheets, pd.DataFrame) else as_list(sheets)
    others += [sheet for given in sources for sheet in read_tables(given, columns)]
    _require_columns(name, [table, *others], columns)
    others = [without_bad_positions(sheet, findings) for sheet in others]
    joins = sorted((keyed(sheet, table) for sheet in others), key=lambda pair: KEYS.index(pair[0]))
    listed = {folded(speaker) for _, sheet in joins for speaker in sheet.get("speaker", ())}

    if tiers and "annotation" not in table and "path" in table:
        table["annotation"] = table["path"].map(annotation_beside)
    if (
        "path" in table
        and "recording" not in table
        and (joins or interviews or "annotation" in table)
    ):
        table["recording"] = _recording_ids(table["path"])
    for key, sheet in joins:
        table = join(table, key, sheet, findings) if key == "recording" else table
    table = _name_folders(table, listed)
    if "annotation" in table and table["annotation"].any():
        table = expand_turns(table, tiers, listed, findings)
    elif tiers:
        raise InputError(f"{name} has no annotation files, so it has no tiers. Drop --tier.")
    table = _with_speakers(table, name, listed, no_speakers, interviews, findings)
    for key, sheet in joins:
        table = table if key == "recording" else join(table, key, sheet, findings)

    if channel is not None:
        given = table.get("channel", pd.Series("", table.index))
        table["channel"] = given.replace("", str(parse_channel(channel)))
    if len(missing := set(POSITION) - set(table)) == 1:
        raise InputError(f"{name} has no `{missing.pop()}`. Give both latitude and longitude.")
    table, more = clean(select_rows(table, where, findings))
    findings += more
    if faults := [finding for finding in findings if finding.kind == FAULT and strict]:
        raise InputError("\n".join(abridged(faults)))
    return Corpus(table, name, tuple(findings))


def as_corpus(source: Corpus | Source, *, interviews: bool = False, strict: bool = True) -> Corpus:
    if isinstance(source, Corpus):
        return source
    return read_corpus(source, interviews=interviews, strict=strict)


def _require_columns(name: str, tables: list[pd.DataFrame], columns: Mapping[str, str]) -> None:
    found = listing(dict.fromkeys(c for table in tables for c in table if c != ORIGIN), 30)
    for ours, theirs in columns.items():
        if not any(column_name(ours) in table.attrs.get("named", ()) for table in tables):
            raise InputError(f"{name} has no column `{theirs}`. Its columns are: {found}.")
    if not {"path", "text", "annotation"} & set(tables[0]):
        raise InputError(
            f"{name} has no `path` column, and no `text`. Its columns are: {found}. Name the one "
            "with the audio files, as in `--column path=Datei`."
        )


def _recording_ids(paths: pd.Series) -> pd.Series:
    """A file's name without its suffix; with its folder where that is needed to tell two apart."""
    files = pd.Series(paths.unique(), paths.unique()).map(Path)
    stems = files.map(lambda file: file.stem)
    return paths.map(
        stems.where(~stems.duplicated(keep=False), files.map(lambda f: f"{f.parent.name}/{f.stem}"))
    )


def _name_folders(table: pd.DataFrame, listed: set[str]) -> pd.DataFrame:
    """One level of folders holds speakers if the sheets say so, and else dialects."""
    if "folder" not in table or "recording" not in table:
        return table
    role = "speaker" if table["folder"].map(folded).isin(listed).any() else "dialect"
    known = table.get(role, table["folder"])
    return table.assign(**{role: known.where(known != "", table["folder"])}).drop(columns="folder")


def _with_speakers(
    table: pd.DataFrame,
    name: str,
    listed: set[str],
    no_speakers: bool,
    interviews: bool,
    findings: list[Finding],
) -> pd.DataFrame:
    speakers = table.get("speaker", pd.Series("", table.index))
    if "recording" in table:
        own = table["recording"].map(folded).isin(listed).any() or interviews
        speakers = speakers.mask((speakers == "") & own, table["recording"])
    if no_speakers and (speakers == "").any():
        findings.append(NO_SPEAKERS)
        return table.assign(speaker=speakers.mask(speakers == "", table[ORIGIN]))
    if (speakers == "").all():
        hint = (
            "If each file has a speaker of its own, add `--column speaker=recording`; for each "
            "folder, `--column speaker=folder`. For interviews, run `isogloss prepare`. Else "
            "list the files in a table with a `speaker` column"
            if "recording" in table
            else "Add a `speaker` column, or name it with `--column speaker=NAME`"
        )
        raise InputError(
            f"{name} does not say who speaks, and a model that is tested on voices it knows looks "
            f"far too good. {hint}. If the speakers are really unknown, pass --no-speakers."
        )
    return table.assign(speaker=speakers)
