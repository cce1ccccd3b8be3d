"""The folder that keeps what is slow to make. It is safe to delete."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from isogloss.base.errors import InputError
from isogloss.base.files import draft_of, whole_file

CAP_GB = 20.0


def cache_folder(name: str) -> Path:
    """Only its owner may read it, since it describes people's voices."""
    folder = Path(os.environ.get("ISOGLOSS_CACHE") or user_cache_path("isogloss")) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache_key(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def cached_graph(facts: object, make: Callable[[], bytes]) -> bytes:
    """`facts` are all that decides it. Building even a small one waits for onnx to load."""
    path = cache_folder("graphs") / f"{cache_key(facts)[:32]}.onnx"
    with suppress(FileNotFoundError):
        return path.read_bytes()
    content = make()
    with whole_file(path, durable=True) as file:
        file.write(content)
    return content


def cached_folder(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The first caller fills it, and the others wait."""
    folder = cache_folder(name) / key
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            with draft_of(folder) as draft:
                fill(draft)
                draft.rename(folder)
    return folder


def trim_cache(name: str) -> None:
    """Delete what was used longest ago, and the drafts that killed runs left."""
    files, cap = [], cache_cap()
    for root, _, names in cache_folder(name).walk():
        for path in (root / name for name in names):
            with suppress(OSError):
                status = path.stat()
                if path.suffix != ".partial":
                    files.append((status.st_mtime, status.st_size, path))
                elif status.st_mtime < time.time() - 3600:
                    path.unlink()
    excess = sum(size for _, size, _ in files) - cap
    for _, size, oldest in sorted(files) if excess > 0 else []:
        with suppress(OSError):
            oldest.unlink()
        if (excess := excess - size) <= 0:
            break


def cache_cap() -> float:
    """In bytes."""
    try:
        return float(os.environ.get("ISOGLOSS_CACHE_GB", CAP_GB)) * 1e9
    except ValueError as error:
        raise InputError("ISOGLOSS_CACHE_GB must be a number of gigabytes.") from error
