"""The folder that keeps what is slow to make. It is safe to delete."""

import hashlib
import os
import shutil
import time
import zlib
from collections.abc import Buffer, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from isogloss.base.errors import Finding, InputError
from isogloss.base.files import checksums, draft_of, whole_file
from isogloss.base.progress import tell

CAP_GB = 20.0


def cache_folder(name: str) -> Path:
    """Only its owner may read it, since it describes people's voices."""
    home = Path(os.environ.get("ISOGLOSS_CACHE") or user_cache_path("isogloss"))
    with suppress(OSError):
        (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(home / name, os.W_OK):
            return home / name
    (folder := Path(_stand_in(home).name, name)).mkdir(exist_ok=True)
    return folder


@cache
def _stand_in(home: Path) -> TemporaryDirectory[str]:
    message = f"{home} cannot be written, so nothing is kept for the next run. Set ISOGLOSS_CACHE."
    tell([Finding("no-cache", message)])
    return TemporaryDirectory(prefix="isogloss-", ignore_cleanup_errors=True)


def cache_key(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def recalled(path: Path) -> bytes | None:
    """What `remember` wrote there, if it is still whole."""
    with suppress(OSError):
        content = path.read_bytes()
        if content[-4:] == _checksum(memoryview(content)[:-4]):
            os.utime(path)
            return content[:-4]
    return None


def remember(path: Path, content: bytes) -> bytes:
    """A full disk costs only the time to make it again."""
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.writelines([content, _checksum(content)])
    return content


def _checksum(content: Buffer) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)  # from 1, or zeros would pass


def cached_graph(facts: object, make: Callable[[], bytes]) -> bytes:
    """`facts` are all that decides it. Building even a small one waits for onnx to load."""
    path = cache_folder("graphs") / cache_key(facts)[:32]
    return recalled(path) or remember(path, make())


def cached_folder(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The first caller fills it, and the others wait."""
    folder = cache_folder(name) / key
    sums = folder.with_suffix(".sums")
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir() or recalled(sums) != repr(checksums(folder)).encode():
            shutil.rmtree(folder, ignore_errors=True)
            with draft_of(folder) as draft:
                fill(draft)
                remember(sums, repr(checksums(draft)).encode())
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
