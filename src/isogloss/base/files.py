"""Files and folders that appear whole or not at all."""

import glob
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock

from isogloss.base.errors import InputError

MANIFEST = ".isogloss"
INNER_DRAFT = re.compile(r"\.(draft|copy)\.\w{12}\.(partial|lock)")
STAMPED_BYTES = 50_000_000
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by file browsers, never by a user

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Sequence[PathLike]


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def whole_path(path: Path) -> Iterator[Path]:
    """Yield the name of a draft file, which takes the place of `path` once it is complete."""
    draft = _beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    with whole_path(path) as draft, draft.open("wb") as file:
        yield file


def _files(folder: Path) -> Iterator[Path]:
    """Without the drafts inside it."""
    found = (p for p in folder.rglob("*") if not p.is_dir() and p.name not in {MANIFEST, *LITTER})
    return (path for path in found if not INNER_DRAFT.match(path.relative_to(folder).parts[0]))


def _stamp(path: Path) -> str:
    """Changes when a person edits the file."""
    with path.open("rb") as file:
        return f"{path.stat().st_size} {zlib.crc32(file.read(STAMPED_BYTES))}"


def require_replaceable(folder: Path, kind: str) -> None:
    """Refuse a destination that holds anything but an earlier output of this kind."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new folder for the {kind}.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} holds the working folder. Name a new folder for the {kind}.")
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes())[kind])
    except OSError, ValueError, KeyError, TypeError:
        written = {}
    for path in _files(folder):
        stamp = written.get(path.relative_to(folder).as_posix())
        if stamp is None or stamp != _stamp(path):
            cause = "has been changed since" if stamp else f"is no part of any {kind} that"
            raise InputError(
                f"{path} {cause} isogloss wrote{' it' if stamp else ''}, and would be lost. "
                f"Name a new folder in place of {folder}."
            )


@contextmanager
def whole_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Yield a draft folder, which takes the place of `folder` once it is complete."""
    require_replaceable(folder, kind)
    folder = folder.resolve()
    # A container's volume often lies in a folder that may not be written.
    is_fixed = folder.exists() and not os.access(folder.parent, os.W_OK)
    with draft_of(folder / "draft" if is_fixed else folder) as draft:
        yield draft
        stamps = {path.relative_to(draft).as_posix(): _stamp(path) for path in _files(draft)}
        (draft / MANIFEST).write_text(json.dumps({kind: stamps}))
        require_replaceable(folder, kind)
        former = draft.with_suffix(".old")
        try:
            if folder.exists():
                folder.rename(former)
        except OSError:  # a mount point cannot be renamed
            _fill(folder, draft)
            return
        try:
            draft.rename(folder)
        finally:
            if former.exists() and not folder.exists():  # the swap failed halfway
                former.rename(folder)


def _fill(folder: Path, draft: Path) -> None:
    """The slow copy comes first, so that the old files give way to the new in a moment."""
    with draft_of(folder / "copy") as copy:
        shutil.copytree(draft, copy, dirs_exist_ok=True)
        for old in list(_files(folder)):
            old.unlink()
        for new in [*_files(copy), copy / MANIFEST]:
            (target := folder / new.relative_to(copy)).parent.mkdir(parents=True, exist_ok=True)
            new.replace(target)


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """A hidden folder beside this one. Success also clears away the drafts of killed runs."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = _beside(folder)
    try:
        with FileLock(draft.with_suffix(".lock")):
            draft.mkdir()
            yield draft
        for lock in folder.parent.glob(f".{glob.escape(folder.name)}.{'?' * 12}.lock"):
            with suppress(OSError):  # a live run holds its lock, and Timeout is an OSError
                # One that has not made its draft yet may be about to take its lock.
                if lock.with_suffix(".partial").exists() or lock.with_suffix(".old").exists():
                    FileLock(lock, timeout=0).acquire().lock.release()
                    _discard(lock.with_suffix(".partial"))
    finally:
        _discard(draft)


def _discard(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(draft.with_suffix(".old"), ignore_errors=True)
    draft.with_suffix(".lock").unlink(missing_ok=True)


def checksum(file: BinaryIO) -> int:
    """Of the rest of it."""
    total = 0
    while block := file.read(2**20):
        total = zlib.crc32(block, total)
    return total


def checksums(folder: Path) -> dict[str, int]:
    found = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            found[path.relative_to(folder).as_posix()] = checksum(file)
    return found


def read_files(folder: Path) -> dict[str, bytes]:
    """A flat folder's content, for a pickle to carry."""
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


def relative(path: Path, folder: Path) -> str:
    """Windows has no relative path from one drive to another."""
    same_drive = path.resolve().drive == folder.resolve().drive
    return Path(
        os.path.relpath(path.resolve(), folder.resolve()) if same_drive else path.resolve()
    ).as_posix()


def write_json(value: object, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=1))


def read_versioned[Stored](path: Path, form: type[Stored], newest: int, command: str) -> Stored:
    """Read a JSON file that `command` wrote, whose `format` is its version."""
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}. Name a folder that `{command}` wrote.")
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields["format"] > newest:
            raise InputError(f"{path.parent} was saved by a newer isogloss. Upgrade to open it.")
        return msgspec.convert(fields, form)
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the whole folder again.") from error
