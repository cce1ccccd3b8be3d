"""Finds the audio that a corpus names."""

import os
from pathlib import Path, PureWindowsPath

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import on_disk


def locate_all(names: pd.Series, folder: Path) -> pd.Series:
    folder = folder.absolute()
    return names.map({name: name and str(locate(name, folder)) for name in names.unique()})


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
