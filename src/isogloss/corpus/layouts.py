"""Recognises a corpus's format from its path. Light enough for `predict` to import."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from isogloss.audio.decode import SUFFIXES
from isogloss.base.errors import InputError
from isogloss.base.files import MANIFEST
from isogloss.base.names import on_disk

TABLES = {".csv", ".tsv", ".txt", ".tab"}
WORKBOOKS = {".xlsx", ".xlsm"}
OTHER_WORKBOOKS = {".xls", ".ods", ".numbers"}
ANNOTATIONS = (".textgrid", ".eaf", ".exb", ".rttm")  # the first wins where a recording has several
MANIFESTS = {".json", ".jsonl", ".gz"}
INDEXES = (
    "corpus.csv",
    "metadata.csv",
    "metadata.jsonl",
    "validated.tsv",
    "wav.scp",
    "train.tsv",
    "other.tsv",
)
LHOTSE = re.compile(r".*(cuts|supervisions|sups).*\.jsonl?(\.gz)?")


def index_files(folder: Path) -> list[Path]:
    """The files that list a folder's clips. A Hugging Face audio folder has one for each split."""
    for name in INDEXES:
        if (folder / name).is_file():
            return [folder / name]
    manifests = sorted(path for path in folder.iterdir() if LHOTSE.fullmatch(path.name))
    cuts = [path for path in manifests if "cuts" in path.name]
    return (
        cuts
        or manifests
        or sorted([*folder.glob("*/metadata.csv"), *folder.glob("*/metadata.jsonl")])
    )


def is_corpus(path: Path) -> bool:
    """Whether the path says who speaks, unlike an audio file or a plain folder of them."""
    if path.is_dir():
        return bool(index_files(path))
    return path.suffix.lower() in {
        *TABLES,
        *WORKBOOKS,
        *OTHER_WORKBOOKS,
        *ANNOTATIONS,
        *MANIFESTS,
        ".scp",
    }


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Hidden files, and folders that isogloss wrote, are passed over."""
    found, seen = [], set()
    for root, folders, names in folder.walk(follow_symlinks=True):
        if (real := root.resolve()) in seen or (MANIFEST in names and root != folder):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [
            root / n for n in names if n[0] != "." and os.path.splitext(n)[1].lower() in suffixes
        ]
    return sorted(found)


def audio_files(path: Path) -> list[Path]:
    """Those in a folder, or else the file itself."""
    path = on_disk(path)
    if not (files := files_under(path, SUFFIXES) if path.is_dir() else [path]):
        raise InputError(
            f"{path} holds no audio files. Name a folder of WAV, FLAC, MP3 or the like."
        )
    return files
