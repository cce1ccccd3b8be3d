"""Recognises a corpus's format from its path. Light enough for `predict` to import."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from isogloss.audio.containers import SUFFIXES, is_audio
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import LITTER, MANIFEST
from isogloss.base.names import on_disk
from isogloss.base.progress import tell
from isogloss.base.wording import counted, listing
from isogloss.corpus.formats.registry import ANNOTATIONS, TABLES

# The files that list a folder's clips. The first of these patterns that fits any is taken.
INDEXES = (
    "corpus.csv",
    "metadata.csv",
    "metadata.jsonl",
    "metadata.parquet",
    "validated.tsv",
    "ss-corpus-*.tsv",
    "wav.scp",
    "train.tsv",
    "other.tsv",
)
LHOTSE = re.compile(r".*(cuts|supervisions|sups).*\.jsonl?(\.gz)?")


def index_files(folder: Path) -> list[Path]:
    """Lhotse and Hugging Face have one for each split."""
    for pattern in INDEXES:
        if found := sorted(folder.glob(pattern)):
            return found
    manifests = sorted(path for path in folder.iterdir() if LHOTSE.fullmatch(path.name))
    cuts = [path for path in manifests if "cuts" in path.name]
    splits = [path for name in INDEXES[1:4] for path in folder.glob(f"*/{name}")]
    return cuts or manifests or sorted(splits) or _shards(folder)


def _shards(folder: Path) -> list[Path]:
    """Parquet files are the corpus only where no recording lies among them."""
    shards = []
    for file in files_under(folder):
        if file.suffix.lower() in SUFFIXES:
            return []
        shards += [file] * (file.suffix.lower() == ".parquet")
    return sorted(shards)


def is_corpus(path: Path) -> bool:
    """Whether the path says who speaks, unlike an audio file or a plain folder of them."""
    return bool(index_files(path)) if path.is_dir() else is_listed(path)


def is_listed(path: Path) -> bool:
    """Whether its suffix is a table's or an annotation's."""
    return path.suffix.lower() in ANNOTATIONS or path.suffix.lower() in TABLES


def is_recording(path: Path) -> bool:
    return not is_listed(path) and is_audio(path)


def files_under(folder: Path) -> Iterator[Path]:
    """All but hidden files, and the folders that isogloss wrote."""
    seen = set()
    for root, folders, names in folder.walk(follow_symlinks=True):
        if (real := root.resolve()) in seen or (MANIFEST in names and root != folder):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (root / n for n in names if not n.startswith((".", "~$")) and n not in LITTER)


def audio_files(path: Path) -> list[Path]:
    """Those in a folder, or else the file itself."""
    if not (path := on_disk(path)).is_dir():
        return [path]
    files = sorted(files_under(path))
    if not (sounds := list(filter(is_recording, files))):
        raise InputError(
            f"{path} holds no audio files. Name a folder of WAV, FLAC, MP3 or the like."
        )
    tell(passed_over(path, sorted(set(files) - set(sounds)), "not audio"))
    return sounds


def passed_over(folder: Path, files: Sequence[Path], why: str) -> list[Finding]:
    """Names one file of each kind first, so that a long list hides no kind."""
    firsts = {file.suffix.lower(): file for file in reversed(files)}
    shown = dict.fromkeys([*sorted(firsts.values()), *files])
    names = listing((file.relative_to(folder) for file in shown), max(len(firsts), 10))
    message = f"{folder}: {counted(len(files), 'file')} passed over as {why}: {names}."
    return [Finding("passed-over", message)] if files else []
