"""Finds the audio that a corpus names."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import folded, on_disk
from isogloss.corpus.formats.registry import is_annotation
from isogloss.corpus.layouts import is_recording


def locate_all(names: pd.Series, folder: Path) -> pd.Series:
    """A name may lack its suffix, or differ in letter case."""
    folder = folder.absolute()

    @cache
    def files_by_name(parent: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for file in parent.iterdir() if os.path.isdir(parent) else ():
            for name in {folded(file.name), folded(file.stem)}:
                found.setdefault(name, []).append(file)
        return found

    def find(name: str) -> str:
        if os.path.isfile(path := locate(name, folder)):
            return str(path)
        alike = files_by_name(on_disk(path.parent)).get(folded(path.name), [])
        alike = [file for file in alike if file.stem == path.name] or alike
        fitting = filter(is_annotation if names.name == "annotation" else is_recording, alike)
        return str(best_copy(fitting) or path)

    return names.map({name: name and find(name) for name in names.unique()})


def best_copy(files: Iterable[Path]) -> Path | None:
    """Of one recording in several formats, a lossless one."""
    return max(files, key=lambda f: (f.suffix.lower() in (".wav", ".flac"), f), default=None)


def locate(name: str, folder: Path, *, moved: bool = False) -> Path:
    """The file that `name` means, seen from `folder`, whichever system wrote the name.

    An absolute path, or any path of a corpus that has `moved`, may come from another machine.
    Its ending is then looked for under the folder.
    """
    plain = name.replace("\\", "/")
    spellings = [plain]
    if moved or plain.startswith("/") or PureWindowsPath(name).drive:
        parts = plain.split("/")
        # The bare name could be another speaker's file, unless this is the folder that was named.
        shortest = 1 if moved or parts[-2:-1] == [folder.name] else 2
        spellings += ["/".join(parts[at:]) for at in range(1, len(parts) - shortest + 1)]
    found = (on_disk(Path(spelling), folder) for spelling in spellings)
    return next((path for path in found if os.path.isfile(path)), folder / plain)


def refuse_command(where: str) -> InputError:
    return InputError(
        f"{where}: the audio comes from a shell command or a URL, which isogloss never runs or "
        "fetches. Write the audio to files yourself, and list their paths."
    )
