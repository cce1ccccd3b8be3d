"""Reads a Kaldi data directory."""

from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.corpus import ORIGIN, column_name
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.paths import locate, refuse_command
from isogloss.corpus.tables import rename
from isogloss.corpus.text import read_lines

NO_LABELS = {"utt", "spk", "dur", "num_frames", "num_samples", "uniq", "warp"}


def read(scp: Path, options: ReadOptions) -> list[pd.DataFrame]:
    """Files called `utt2NAME` and `spk2NAME` become the column NAME."""
    folder, recordings = scp.parent, {}
    for name, (source, where) in _entries(scp, options).items():
        if source.endswith("|") or source.startswith("|") or "://" in source or source == "-":
            raise refuse_command(where)
        # Kaldi's paths start from the recipe's folder, which lies some way above.
        homes = [folder.absolute(), *folder.absolute().parents[:3], Path.cwd()]
        places = [locate(source, home) for home in homes]
        recordings[name] = str(next((path for path in places if path.is_file()), places[0])), where

    rows = {name: {"path": path, ORIGIN: where} for name, (path, where) in recordings.items()}
    if (folder / "segments").is_file():
        rows = {}
        for name, (rest, where) in _entries(folder / "segments", options).items():
            recording, *times = rest.split() or [""]
            if recording not in recordings or len(times) < 2:
                raise InputError(
                    f"{where}: it needs an utterance, a recording from wav.scp, a start and an end."
                )
            end = "" if times[1] in ("-1", "-1.0") else times[1]
            rows[name] = {
                "path": recordings[recording][0],
                "start": times[0],
                "end": end,
                "channel": "".join(times[2:3]),
                ORIGIN: where,
            }

    if not rows:
        raise InputError(f"{folder} lists no clips. Write its files again.")
    table = pd.DataFrame.from_dict(rows, orient="index")
    files = {"speaker": folder / "utt2spk", "text": folder / "text"}
    files |= {
        column_name(path.name[4:]): path
        for path in sorted(folder.glob("[us][tp][tk]2*"))
        if path.name[4:] not in NO_LABELS and not path.suffix
    }
    for column, path in files.items():
        keys = table.get("speaker") if path.name.startswith("spk2") else table.index
        if path.is_file() and keys is not None:
            table[column] = keys.map(
                {key: value for key, (value, _) in _entries(path, options).items()}
            )
    return [rename(table.fillna("").astype(str).reset_index(drop=True), options.columns)]


def _entries(path: Path, options: ReadOptions) -> dict[str, tuple[str, str]]:
    """By its first word, the rest of each line and where it stands."""
    entries: dict[str, tuple[str, str]] = {}
    for where, line in read_lines(path, options):
        key, *rest = line.split(maxsplit=1)
        if key in entries:
            raise InputError(f"{where}: '{key}' is listed twice. Remove one of the lines.")
        entries[key] = "".join(rest), where
    return entries
