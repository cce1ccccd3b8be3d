"""Files and folders that appear whole or not at all."""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
from platformdirs import user_cache_path

from isogloss.base.errors import InputError

MANIFEST = ".isogloss"
STAMPED_BYTES = 50_000_000
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by file browsers, never by a user

PathLike = str | os.PathLike[str]
Stored = TypeVar("Stored")


def cache_folder(name: str) -> Path:
    """A folder in the cache. Only its owner may read it, since it describes people's voices."""
    folder = Path(os.environ.get("ISOGLOSS_CACHE") or user_cache_path("isogloss")) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def whole_file(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A `durable` file also outlasts a power cut, at the cost of waiting for the disk."""
    draft = _beside(path)
    try:
        with draft.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _files(folder: Path) -> Iterator[Path]:
    return (p for p in folder.rglob("*") if not p.is_dir() and p.name not in {MANIFEST, *LITTER})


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
    except (OSError, ValueError, KeyError, TypeError):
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
    draft, former = _beside(folder), _beside(folder)
    draft.mkdir(parents=True)
    try:
        yield draft
        stamps = {path.relative_to(draft).as_posix(): _stamp(path) for path in _files(draft)}
        (draft / MANIFEST).write_text(json.dumps({kind: stamps}))
        require_replaceable(folder, kind)
        if folder.exists():
            folder.rename(former)
        draft.rename(folder)
        shutil.rmtree(former, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_json(value: object, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=1))


def read_versioned(path: Path, form: type[Stored], newest: int, command: str) -> Stored:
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
