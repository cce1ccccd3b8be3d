"""Reads a corpus, in whatever format it is kept."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from isogloss.audio.clip import parse_channel
from isogloss.base.errors import Finding, InputError, abridged
from isogloss.base.names import as_list, folded
from isogloss.base.wording import listing
from isogloss.corpus.cells import clean, without_bad_positions
from isogloss.corpus.corpus import ORIGIN, POSITION, Corpus, column_name
from isogloss.corpus.error_cells import without_gap_marks
from isogloss.corpus.formats.gabmap import with_a_row_for_each_variant
from isogloss.corpus.keys import Sheet
from isogloss.corpus.links import annotation_beside
from isogloss.corpus.options import FAULT, ReadOptions
from isogloss.corpus.selection import Where, select_rows
from isogloss.corpus.sheets import join, join_all
from isogloss.corpus.sources import Source, read_source
from isogloss.corpus.turns import expand_turns

OF_A_RECORDING = {"recording", "annotation", "tier", "channel", ORIGIN}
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
    pattern: str | None = None,
    encoding: str | None = None,
    channel: int | str | None = None,
    no_speakers: bool = False,
    interviews: bool = False,
    strict: bool = True,
    as_given: bool = False,
) -> Corpus:
    """Read a table, a folder, an annotation file, a manifest or a DataFrame.

    The arguments mean what the command line's options do. With `interviews`, a recording whose
    speaker is not given has one of its own. Unless `strict`, faulty rows become findings.
    `as_given` also keeps a table's rows as they were written.
    """
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError("A corpus is one path or one DataFrame. List several files in a table.")
    name = "The DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    options, tiers = (
        ReadOptions(columns or {}, encoding, pattern, as_given={} if as_given else None),
        as_list(tiers),
    )
    findings = options.findings
    sources = [sheets] if isinstance(sheets, pd.DataFrame) else as_list(sheets)
    table, others = read_source(source, sources, options)
    _require_columns(name, [table, *others], options)

    if tiers and "annotation" not in table and "path" in table:
        table["annotation"] = table["path"].map(annotation_beside)
    if "recording" not in table and (others or interviews or "annotation" in table):
        files = [column for column in ("path", "annotation") if column in table]
        table = table.assign(recording=_recording_ids(table[files[0]])) if files else table
    every = [Sheet.of(without_bad_positions(rows, findings), table) for rows in others]
    listed = {speaker for sheet in every for speaker in sheet.speakers}
    # A recording's sheet may say who speaks in it, which its tiers need to know.
    fitted = (sheet.fitted_to(table) for sheet in every if sheet.key == "recording")
    early = [sheet for sheet in fitted if sheet.fit and sheet.meets == "recording"]
    for sheet in early:
        table = join(table, _with_a_row_each(sheet) if interviews else sheet, options)
    table = _name_folders(table, listed)
    if channel is not None:
        parse_channel(channel)
        table["channel"] = table.get("channel", pd.Series("", table.index)).replace(
            "", str(channel)
        )
    if early and not interviews:
        _require_one_speaker(table, options)
    if "annotation" in table and table["annotation"].any():
        personal = {
            c for sheet in early if "speaker" in sheet.rows for c in sheet.rows
        } - OF_A_RECORDING
        table = expand_turns(table, tiers, listed, personal, options)
    elif tiers:
        raise InputError(f"{name} has no annotation files, so it has no tiers. Drop --tier.")
    unnamed = _unnamed(table, listed) if interviews else frozenset()
    table = _with_speakers(table, name, listed, no_speakers, interviews, findings)
    late = [sheet for sheet in every if all(sheet.rows is not one.rows for one in early)]
    table = with_a_row_for_each_variant(join_all(table, late, options))
    table = without_gap_marks(table, options)

    table, kept = select_rows(table, where, findings), options.as_given or {}
    written = {origin: kept[origin] for origin in (table[ORIGIN] if kept else ()) if origin in kept}
    if written:  # places are then only carried along, so a faulty one costs no row
        table = table.drop(columns=POSITION, errors="ignore")
    if len(missing := set(POSITION) - set(table)) == 1:
        raise InputError(f"{name} has no `{missing.pop()}`. Give both latitude and longitude.")
    table, more = clean(table)
    findings += more
    if faults := [finding for finding in findings if finding.kind == FAULT and strict]:
        raise InputError("\n".join(abridged(faults)))
    return Corpus(
        table,
        name,
        tuple(dict.fromkeys(findings)),
        unnamed=unnamed,
        outline=tuple(options.outlines),
        as_given=written,
    )


def as_corpus(source: Corpus | Source, *, interviews: bool = False, strict: bool = True) -> Corpus:
    if isinstance(source, Corpus):
        return source
    return read_corpus(source, interviews=interviews, strict=strict)


def _require_columns(name: str, tables: list[pd.DataFrame], options: ReadOptions) -> None:
    found = listing(dict.fromkeys(c for table in tables for c in table if c != ORIGIN), 30)
    for ours, theirs in options.columns.items():
        if not any(column_name(ours) in table.attrs.get("named", ()) for table in tables):
            raise InputError(f"{name} has no column `{theirs}`. Its columns are: {found}.")
    if not {"path", "text", "annotation"} & set(tables[0]):
        raise InputError(
            f"{name} has no `path` column, and no `text`. Its columns are: {found}. Name the one "
            "with the audio files, as in `--column path=Datei`. If it has a row for each site "
            "and a column for each word, name the first, as in `--column site=Ort`."
        )


def _require_one_speaker(table: pd.DataFrame, options: ReadOptions) -> None:
    """Else the same audio would be learned once for each."""
    if "path" in table and "speaker" in table:
        whole = table[table["annotation"] == ""] if "annotation" in table else table
        clips = [column for column in ("path", "start", "end", "channel") if column in table]
        if len(shared := whole[whole.duplicated(clips) & ~whole.duplicated([*clips, "speaker"])]):
            options.note(
                FAULT,
                f"The sheet lists several speakers in {listing(shared['recording'].unique())}, and "
                "nothing says when each speaks. Run `isogloss prepare` to find their turns.",
            )


def _with_a_row_each(sheet: Sheet) -> Sheet:
    """Without ids, several rows for a recording are still as many informants."""
    ids = sheet.rows[sheet.key]
    if {"speaker", "tier", "channel", "start"} & set(sheet.rows) or ids[ids != ""].is_unique:
        return sheet
    numbers = (ids.groupby(ids).cumcount() + 1).astype(str)
    return replace(sheet, rows=sheet.rows.assign(speaker=ids + "/" + numbers))


def _unnamed(table: pd.DataFrame, listed: set[str]) -> frozenset[str]:
    rows = table[table["speaker"] == ""] if "speaker" in table else table
    return frozenset(name for name in rows.get("recording", ()) if folded(name) not in listed)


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
