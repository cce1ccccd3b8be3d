"""Reads Parquet files, as Hugging Face keeps datasets. Their audio is unpacked to the cache."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError
from isogloss.audio.containers import sound_tracks
from isogloss.audio.decode import OVERRUN_S
from isogloss.base.cache import cache_folder, cache_key
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.files import whole_file
from isogloss.base.names import distinct_stems
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import from_records, plain_cells
from isogloss.corpus.text import MOST_ROWS, too_many_rows
from isogloss.corpus.times import with_spans

SPLIT = re.compile(r"(?:.*-)?(\w+)-\d{5}-of-\d{5}.*|(train|test|validation|dev)")


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    with needs_extra("Reading Parquet", "parquet"):
        from pyarrow import ArrowException, parquet
    try:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            if file.metadata.num_rows > MOST_ROWS:
                raise too_many_rows(path)
            rows, is_inside = list(_rows(file, path)), _audio_column(file.schema_arrow)
    except (ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the file's
            raise
        raise InputError(
            f"{path} is damaged, or is no Parquet file ({error}). Download it again."
        ) from error
    if not rows:
        raise InputError(f"{path} has no rows. Name another file.")
    table = from_records(rows, options)
    return [_without_source_times(table, path, options) if is_inside else table]


def _without_source_times(table: pd.DataFrame, path: Path, options: ReadOptions) -> pd.DataFrame:
    """Clips that are cut already often keep their times in the recording that they came from."""
    spans = with_spans(table, ReadOptions())
    if "end" in spans and (ends := pd.to_numeric(spans["end"], errors="coerce")).any():
        last = Path(spans["path"][ends.idxmax()])
        with suppress(AudioError), sound_tracks(last) as (track, *_):
            if ends.max() > (track.container.duration or np.inf) / 1e6 + OVERRUN_S:
                options.note(
                    "unused-column", f"{path}: its clips are cut, so their times are not used."
                )
                return spans.drop(columns=["start", "end"], errors="ignore")
    return table


def _rows(file: Any, path: Path) -> Iterator[dict[str, str]]:
    audio, classes = _audio_column(file.schema_arrow), _class_names(file.schema_arrow)
    match = SPLIT.fullmatch(path.stem)
    split = {"split": match[1] or match[2]} if match and audio else {}
    items = (item for batch in file.iter_batches(32) for item in batch.to_pylist())
    facts = path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
    for number, item in enumerate(items, 1):
        for column, names in classes.items():
            item[column] = names[item[column]] if item[column] in range(len(names)) else None
        row = split | {name: cell for name, cell in plain_cells(item).items() if cell != "nan"}
        if audio:
            folder = cache_folder("parquet") / cache_key(facts)[:16] / str(number)
            row["path"] = _unpacked(item[audio], folder, f"{path.stem}-{number}")
        yield row | {ORIGIN: f"{path}, row {number}"}


def _audio_column(schema: Any) -> str | None:
    holding = [
        field.name
        for field in schema
        if re.search(r"^(large_)?binary|\b(bytes|array): ", str(field.type))
    ]
    return min(holding, key=lambda name: not re.search("audio|wav|speech", name), default=None)


def _class_names(schema: Any) -> dict[str, list[str]]:
    """A `ClassLabel` is stored as a number, and its names in the file's metadata."""
    card = msgspec.json.decode((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = card.get("info", {}).get("features", {})
    return {
        name: f["names"] for name, f in features.items() if "names" in f and name in schema.names
    }


def _unpacked(cell: dict[str, Any] | bytes | None, folder: Path, fallback: str) -> str:
    """The path of a file with this cell's audio."""
    cell = {"bytes": cell} if isinstance(cell, bytes) else cell or {}
    if not cell.get("bytes") and not cell.get("array"):
        return str(cell.get("path") or "")
    name = PureWindowsPath(cell.get("path") or fallback)
    suffix = name.suffix if cell.get("bytes") and name.suffix[1:].isalnum() else ".wav"
    path = folder / f"{distinct_stems([name.name])[0][:100]}{suffix[:10]}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            if cell.get("bytes"):
                file.write(cell["bytes"])
            else:
                from scipy.io import wavfile

                wavfile.write(file, cell["sampling_rate"], np.asarray(cell["array"], np.float32))
    return str(path)
