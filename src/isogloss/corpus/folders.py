"""Lists the recordings in a folder, with what their subfolders say of them."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import MICROPHONES, ORIGIN
from isogloss.corpus.formats.registry import ANNOTATIONS, TABLES, is_annotation
from isogloss.corpus.layouts import files_under, is_recording, passed_over
from isogloss.corpus.links import Links
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.patterns import tell_namesakes_apart
from isogloss.corpus.text import MOST_ROWS, too_many_rows

SPLITS = {"train", "test", "dev", "valid", "validation"}
PLAIN_FOLDERS = {
    "audio",
    "wav",
    "wavs",
    "clips",
    "recordings",
    "media",
    "textgrid",
    "textgrids",
    "annotations",
}


NO_TRANSCRIPTS = {".cmdi", ".imdi", ".jpeg", ".jpg", ".md5", ".pfsx", ".pitch", ".pk", ".png"}


def read_folder(source: Path, sheets: Collection[Path], options: ReadOptions) -> pd.DataFrame:
    """A row for each recording under a folder, or for one file, with any annotation."""
    folder = (source if source.is_dir() else source.parent).absolute()
    files = (
        sorted(islice(files_under(folder), MOST_ROWS + 1))
        if source.is_dir()
        else [source.absolute()]
    )
    if len(files) > MOST_ROWS:
        raise too_many_rows(source)
    notes = sorted(
        filter(is_annotation, files), key=lambda f: list(ANNOTATIONS).index(f.suffix.lower())
    )
    sounds = list(filter(is_recording, files))
    if not notes and not sounds:
        if tables := [file for file in files if file.suffix.lower() in TABLES]:
            raise InputError(f"{source} holds several tables. Name one: {listing(tables)}.")
        raise InputError(
            f"{source} holds no recordings, annotations or table. Name another folder."
        )

    near = sounds if source.is_dir() or not notes else filter(is_recording, folder.iterdir())
    links = Links(near, notes, options.encoding)
    rows, used = _annotated(notes, links, folder, bool(sounds))
    stems = {file.with_suffix("") for file in (used - set(notes)) | links.linked}
    plain = [sound for sound in sounds if sound.with_suffix("") not in stems]
    rows += [(sound.with_suffix(""), {"path": str(sound)}) for sound in plain]
    unused = sorted(set(files) - used - set(plain) - {sheet.absolute() for sheet in sheets})
    options.findings.extend(_unused(folder, unused, plain, set(notes + sounds)))

    for stem, row in rows:
        *folders, name = stem.relative_to(folder).parts
        if "/" not in (options.pattern or ""):
            row |= _meaning([f for f in folders if f.lower() not in PLAIN_FOLDERS])
        elif folders:  # only to tell recordings of one name apart
            row["_folder"] = "/".join(folders)
        row |= {"recording": name, ORIGIN: row.get("annotation") or row["path"]}
    table = pd.DataFrame([row for _, row in rows], dtype=str).fillna("")
    return _told_apart(table.sort_values(ORIGIN, ignore_index=True), options)


def _annotated(
    notes: list[Path], links: Links, folder: Path, has_audio: bool
) -> tuple[list[tuple[Path, dict[str, str]]], set[Path]]:
    """Each annotated recording's place and row, and the files that these use."""
    found: dict[Path, tuple[list[Path], Path]] = {}
    for note in notes:
        for name, sounds in links.recordings_of(note).items():
            first = sounds[0] if sounds else note.with_name(f"{Path(name).name}.wav")
            found.setdefault(first.with_suffix(""), (sounds, note))
    rows, has_audio = [], has_audio or any(sounds for sounds, _ in found.values())
    for stem, (sounds, note) in found.items():
        row = {"path": str(sounds[0]) if sounds else f"{stem}.wav"} if has_audio else {}
        if len(sounds) > 1:
            row[MICROPHONES] = "\n".join(map(str, sounds))
        own = len(sounds) < 2 and stem.is_relative_to(folder)
        rows.append((stem if own else note.with_suffix(""), row | {"annotation": str(note)}))
    return rows, {file for sounds, note in found.values() for file in (note, *sounds)}


def _unused(folder: Path, files: list[Path], plain: list[Path], known: set[Path]) -> list[Finding]:
    whole, others, findings = {folded(sound.stem) for sound in plain}, set(files) - known, []
    transcripts = [
        file
        for file in sorted(others)
        if whole & {folded(file.stem), folded(Path(file.stem).stem)}
        and file.suffix.lower() not in NO_TRANSCRIPTS
    ]
    if transcripts:
        message = (
            "These look like transcripts, in a format that is not read, so their recordings are "
            f"used whole: {listing(file.relative_to(folder) for file in transcripts)}. If an "
            "interviewer speaks in them, export them as TextGrids, or run `isogloss prepare`."
        )
        findings.append(Finding("unread-transcripts", message))
    return [
        *findings,
        *passed_over(
            folder, sorted(known & set(files)), "a second annotation or copy of a recording"
        ),
        *passed_over(folder, sorted(others - set(transcripts)), "neither audio nor annotation"),
    ]


def _meaning(folders: list[str]) -> dict[str, str]:
    row = {"split": folders.pop(0)} if folders and folders[0].lower() in SPLITS else {}
    if len(folders) == 1:
        return {**row, "folder": folders[0]}
    levels = dict(zip(("dialect", "speaker"), folders, strict=False))
    return {**row, **levels, **({"subfolder": "/".join(folders[2:])} if folders[2:] else {})}


def _told_apart(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    if "speaker" in table:
        tell_namesakes_apart(table, "dialect", options)
    if "subfolder" in table:
        options.note(
            "deep-folders",
            "Folders are read as dialect/speaker/subfolder. If they are dialect/site/speaker, add "
            "`--pattern '{dialect}/{site}/{speaker}/*'`.",
        )
    for column in {"folder", "_folder"} & set(table):
        shared = table.groupby("recording")[column].transform("nunique") > 1
        table.loc[shared, "recording"] = (table[column] + "/" + table["recording"]).str.lstrip("/")
    return table.drop(columns="_folder", errors="ignore")
