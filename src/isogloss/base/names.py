"""Names, as people type them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from isogloss.base.files import PathLike


def as_list(given: object) -> list[Any]:
    """One may be given in place of several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def composed(name: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


@lru_cache(maxsize=2**16)  # a table repeats its names
def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    return " ".join(composed(name).casefold().split()).rstrip(".")


def distinct_stems(paths: Iterable[PathLike]) -> list[str]:
    """Names for files made from these, which any system allows and tells apart."""
    stems, counts = [], dict[str, int]()
    for path in paths:
        name = stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", composed(Path(path).stem))
        while folded(name) in counts:
            counts[folded(stem)] += 1
            name = f"{stem}-{counts[folded(stem)]}"
        counts[folded(name)] = 1
        stems.append(name)
    return stems


def on_disk(path: Path, folder: Path = Path()) -> Path:
    """With each of its parts in the Unicode form that the disk has."""
    if str(path).isascii() or os.path.exists(folder / path):
        return folder / path
    for part in path.parts:
        forms = (folder / unicodedata.normalize(form, part) for form in ("NFC", "NFD"))
        folder = next(filter(os.path.exists, forms), folder / part)
    return folder
