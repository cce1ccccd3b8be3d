"""Writes a model's embeddings of many clips to one file."""

import csv
import io
import math
import zipfile
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import PathLike, whole_file
from isogloss.base.progress import track
from isogloss.base.wording import listing
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.given import Given, sort_out
from isogloss.corpus.tables import as_text
from isogloss.embedding.embedder import Embedding
from isogloss.features.windows import NO_TEXT
from isogloss.model.model import Model, load

COLUMNS = ("path", "speaker", "start", "end", "status")
SUFFIXES = (".csv", ".npy", ".npz")

type Row = tuple[dict[str, Any], Array]  # what says which clip it is, and its vector


def save_embeddings(
    model: Model | PathLike,
    audio: Given,
    out: PathLike,
    *,
    channel: int | str | None = None,
) -> pd.DataFrame:
    """A row for each file, or for each clip of a corpus. Gives the rows without their vectors."""
    out = Path(out)
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{out} is of an unknown kind. End its name in one of: {listing(SUFFIXES)}."
        )
    if out.exists():
        raise InputError(f"{out} exists, and would be lost. Name a new file.")
    model = model if isinstance(model, Model) else load(model)
    parts, facts = list(sort_out(audio, channel, no_speakers=True)), []
    shape = sum(map(len, parts)), model.embedder.size

    def vectors() -> Iterator[Row]:
        rows = (row for part in parts for row in _rows(model, part))
        for row in track(rows, "Embedding", shape[0]):
            facts.append(row[0])
            yield row

    out.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(out) as file:
        if out.suffix.lower() == ".csv":
            file.write(
                ",".join([*COLUMNS, *(f"v{n + 1}" for n in range(shape[1]))]).encode() + b"\n"
            )
            file.writelines(starmap(_line, vectors()))
        elif out.suffix.lower() == ".npy":
            _write_matrix(vectors(), shape, file)
        else:
            with zipfile.ZipFile(file, "w") as archive:
                with archive.open("vectors.npy", "w", force_zip64=True) as member:
                    _write_matrix(vectors(), shape, member)
                for name in COLUMNS:
                    with archive.open(f"{name}.npy", "w") as member:
                        np.save(member, [row[name] for row in facts])
    return pd.DataFrame(facts, columns=[*COLUMNS, "message"])


def _rows(model: Model, part: list[Clip] | Corpus) -> Iterator[Row]:
    if isinstance(part, list):
        for clip, vector, inspection in model.embed_clips(part):
            yield _facts(clip, "", inspection.status, inspection.cause), vector
        return
    speakers, nothing = part.given_speakers.tolist(), np.full(model.embedder.size, np.nan, "f4")
    with model.features(part) as features:

        def embed(row: int) -> Row:
            entry = features.entries[row]
            status, cause = entry.inspection.status, entry.inspection.cause
            if not features.cache:
                status, cause = ("ok", "") if entry.windows else ("no-speech", NO_TEXT)
            vector = Embedding(model.embedder, features.windows(entry)).vector
            facts = _facts(entry.clip, speakers[row], status, cause)
            facts |= {} if features.cache else {"path": "", "start": math.nan}
            return facts, vector if status == "ok" else nothing

        yield from features.map(embed, range(len(part)))


def _facts(clip: Clip, speaker: str, status: str, message: str) -> dict[str, Any]:
    end = math.nan if clip.end_s is None else clip.end_s
    cells = str(clip.audio), speaker, clip.start_s, end, status
    return dict(zip(COLUMNS, cells, strict=True)) | {"message": message}


def _line(facts: dict[str, Any], vector: Array) -> bytes:
    """pandas would take ten times as long to print so many numbers."""
    cells = ("" if pd.isna(facts[name]) else as_text(str(facts[name])) for name in COLUMNS)
    csv.writer(text := io.StringIO()).writerow(cells)
    numbers = msgspec.json.encode(vector.astype(float).round(9).tolist())[1:-1]
    return text.getvalue()[:-2].encode() + b"," + numbers.replace(b"null", b"nan") + b"\n"


def _write_matrix(rows: Iterable[Row], shape: tuple[int, int], file: IO[bytes]) -> None:
    """A row at a time, so that memory stays flat."""
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    for _, vector in rows:
        file.write(vector.astype("<f4").tobytes())
