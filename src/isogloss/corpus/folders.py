"""Lists the recordings in a folder, with what their subfolders say of them."""

from collections import Counter
from pathlib import Path, PureWindowsPath

import pandas as pd

from isogloss.audio.decode import SUFFIXES
from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.annotations import read_tiers
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.layouts import ANNOTATIONS, TABLES, files_under
from isogloss.corpus.tables import MOST_ROWS, too_many_rows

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


def read_folder(source: Path, findings: list[Finding]) -> pd.DataFrame:
    """A row for each recording under a folder, or for one file, with any annotation."""
    folder = (source if source.is_dir() else source.parent).absolute()
    files = (
        files_under(folder, {*SUFFIXES, *ANNOTATIONS}) if source.is_dir() else [source.absolute()]
    )
    if len(files) > MOST_ROWS:
        raise too_many_rows(source)
    notes = sorted(
        (f for f in files if f.suffix.lower() in ANNOTATIONS),
        key=lambda f: ANNOTATIONS.index(f.suffix.lower()),
    )
    sounds = [file for file in files if file.suffix.lower() not in ANNOTATIONS]
    if not files:
        if tables := files_under(folder, TABLES):
            raise InputError(f"{source} holds several tables. Name one: {listing(tables)}.")
        raise InputError(
            f"{source} holds no recordings, annotations or table. Name another folder."
        )

    finder = _Finder(
        sounds
        if source.is_dir()
        else [file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES]
    )
    annotated: dict[Path, tuple[Path | None, Path]] = {}
    for note in notes:
        for name, sound in finder.recordings_of(note).items():
            annotated.setdefault(
                (sound or note.with_name(f"{name}.x")).with_suffix(""), (sound, note)
            )
    plain = [sound for sound in sounds if sound.with_suffix("") not in annotated]
    if annotated and not any(sound for sound, _ in annotated.values()) and not sounds:
        rows = [{"annotation": str(note), "_stem": stem} for stem, (_, note) in annotated.items()]
    else:
        rows = [
            {"path": str(sound or f"{stem}.wav"), "annotation": str(note), "_stem": stem}
            for stem, (sound, note) in annotated.items()
        ]
        rows += [{"path": str(sound), "_stem": sound.with_suffix("")} for sound in plain]
    for row in rows:
        *folders, name = Path(str(row.pop("_stem"))).relative_to(folder).parts
        row |= {
            **_meaning([f for f in folders if f.lower() not in PLAIN_FOLDERS]),
            "recording": name,
            ORIGIN: row.get("annotation") or row["path"],
        }
    table = pd.DataFrame(rows, dtype=str).fillna("").sort_values(ORIGIN, ignore_index=True)
    return _tell_namesakes_apart(table, findings)


def _meaning(folders: list[str]) -> dict[str, str]:
    row = {"split": folders.pop(0)} if folders and folders[0].lower() in SPLITS else {}
    if len(folders) == 1:
        return {**row, "folder": folders[0]}
    levels = dict(zip(("dialect", "speaker"), folders, strict=False))
    return {**row, **levels, **({"subfolder": "/".join(folders[2:])} if folders[2:] else {})}


def _tell_namesakes_apart(table: pd.DataFrame, findings: list[Finding]) -> pd.DataFrame:
    if "speaker" in table:
        shared = (table.groupby("speaker")["dialect"].transform("nunique") > 1) & (
            table["speaker"] != ""
        )
        if shared.any():
            message = (
                "These speakers' folders stand under several dialects, and are read as different "
                f"people: {listing(table['speaker'][shared].unique())}. If they are the same, "
                "list the clips in a table."
            )
            findings.append(Finding("namesakes", message))
            table.loc[shared, "speaker"] = table["dialect"] + "/" + table["speaker"]
    if "subfolder" in table:
        message = (
            "Folders are read as dialect/speaker/subfolder. If they are dialect/site/speaker, add "
            "`--column site=speaker --column speaker=subfolder`."
        )
        findings.append(Finding("deep-folders", message))
    if "folder" in table:
        shared = table.groupby("recording")["folder"].transform("nunique") > 1
        table.loc[shared, "recording"] = table["folder"] + "/" + table["recording"]
    return table


class _Finder:
    """Finds an annotation's audio: by its own name, and then by the names that it gives."""

    def __init__(self, sounds: list[Path]) -> None:
        ranked = sorted(sounds, key=lambda sound: sound.suffix.lower() in (".wav", ".flac"))
        self._beside = {(sound.parent, folded(sound.stem)): sound for sound in ranked}
        counts = Counter(stem for _, stem in self._beside)
        self._anywhere = {
            stem: sound for (_, stem), sound in self._beside.items() if counts[stem] == 1
        }

    def _find(self, note: Path, stem: str) -> Path | None:
        return self._beside.get((note.parent, folded(stem))) or self._anywhere.get(folded(stem))

    def recordings_of(self, note: Path) -> dict[str, Path | None]:
        own = self._find(note, note.stem)
        if own and note.suffix.lower() != ".rttm":
            return {note.stem: own}
        try:
            media = list(
                dict.fromkeys(name for tier in read_tiers(note) for name in tier.media if name)
            )
        except InputError:  # it is reported when its turns are read
            media = []
        if note.suffix.lower() == ".rttm" and len(media) > 1:
            return {name: self._find(note, name) for name in media}
        named = (self._find(note, PureWindowsPath(name).stem) for name in media)
        return {note.stem: own or next(filter(None, named), None)}


def annotation_beside(sound: str) -> str:
    spellings = (Path(sound).with_suffix(suffix) for suffix in (".TextGrid", *ANNOTATIONS) if sound)
    return next((str(path) for path in spellings if path.is_file()), "")
