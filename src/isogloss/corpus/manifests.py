"""Reads JSON manifests: Lhotse's cuts and supervisions, and a Hugging Face `metadata.jsonl`."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.corpus import ORIGIN, column_name
from isogloss.corpus.paths import locate, locate_all, refuse_command
from isogloss.corpus.tables import MOST_BYTES, MOST_ROWS, read_text, rename

type Item = dict[str, Any]


def read_manifest(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    if not (items := _items(path)):
        raise InputError(f"{path} lists no clips. Write it again.")
    try:
        first = items[0][1]
        if "sources" in first:  # recordings: their supervisions say who speaks
            for where, recording in items:
                _source(recording, None, where, path.parent)
            return read_manifest(_sibling(path, "recordings", "supervisions", needed=True), columns)
        if "supervisions" in first or "tracks" in first:
            return rename(_frame(_cuts(items, path.parent)), columns)
        if "recording_id" in first:
            return rename(_frame(_supervisions(items, path)), columns)
        table = rename(_frame({**_labels(item), ORIGIN: where} for where, item in items), columns)
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is no manifest of Lhotse's or Hugging Face's ({error!r}). Write it again."
        ) from error
    return table.assign(path=locate_all(table["path"], path.parent)) if "path" in table else table


def _items(path: Path) -> list[tuple[str, Any]]:
    try:
        text = read_text(path, MOST_ROWS if ".jsonl" in path.suffixes else MOST_BYTES)
        items = (
            msgspec.json.Decoder().decode_lines(text)
            if ".jsonl" in path.suffixes
            else msgspec.json.decode(text, type=list)
        )
    except (
        msgspec.DecodeError,
        gzip.BadGzipFile,
        EOFError,
        zlib.error,
        RecursionError,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is no list in JSON ({error}). Write it again."
        ) from error
    return [(f"{path}, item {number}", item) for number, item in enumerate(items, 1)]


def _sibling(path: Path, this: str, other: str, *, needed: bool = False) -> Path:
    sibling = path.with_name(re.sub(this, other, path.name))
    if needed and (sibling == path or not sibling.is_file()):
        raise InputError(
            f"{path} lists recordings, but not who speaks. Name the supervisions or the cuts."
        )
    return sibling


def _cuts(items: list[tuple[str, Item]], folder: Path) -> Iterator[Item]:
    for where, cut in items:
        if "recording" not in cut:
            raise InputError(
                f"{where}: this cut is mixed or has no recording. Save the cuts' audio first."
            )
        for part in cut["supervisions"]:
            start = cut["start"] + max(part["start"], 0)
            end = cut["start"] + min(part["start"] + part["duration"], cut["duration"])
            source = _source(cut["recording"], part.get("channel"), where, folder)
            yield {
                **_labels(cut.get("custom") or {}),
                **_supervision(part, start, end, where),
                **source,
            }


def _supervisions(items: list[tuple[str, Item]], path: Path) -> Iterator[Item]:
    """Without their recordings, supervisions are a corpus of transcripts."""
    sibling = _sibling(path, "supervisions|sups", "recordings")
    recordings = (
        {item["id"]: (where, item) for where, item in _items(sibling)}
        if sibling != path and sibling.is_file()
        else {}
    )
    for where, part in items:
        row = _supervision(part, part["start"], part["start"] + part["duration"], where)
        if recordings:
            listed, recording = recordings[part["recording_id"]]
            row |= _source(recording, part.get("channel"), listed, path.parent)
        yield row


def _supervision(part: Item, start: float, end: float, where: str) -> Item:
    labels: Item = {
        key: part[key] for key in ("speaker", "text", "language", "gender") if key in part
    }
    return {
        **_labels(part.get("custom") or {}),
        **_labels(labels),
        "start": repr(round(start, 6)),
        "end": repr(round(end, 6)),
        ORIGIN: where,
    }


def _source(recording: Item, channel: int | list[int] | None, where: str, folder: Path) -> Item:
    sources = recording["sources"]
    if any(source["type"] != "file" for source in sources):
        raise refuse_command(where)
    if recording.get("transforms") and any(
        t["name"] != "Resample" for t in recording["transforms"]
    ):
        raise InputError(
            f"{where}: the recording is transformed, so its times do not fit its file. Use the "
            "originals."
        )
    wanted = channel if isinstance(channel, list) else [channel]
    source = next((s for s in sources if wanted[0] in s["channels"]), sources[0])
    one = len(wanted) == 1 and wanted[0] in source["channels"] and len(source["channels"]) > 1
    side = str(source["channels"].index(wanted[0])) if one else ""
    return {"path": str(locate(source["source"], folder.absolute(), moved=True)), "channel": side}


def _labels(item: Item) -> Item:
    return {
        column_name(k): str(v).strip() for k, v in item.items() if isinstance(v, str | int | float)
    }


def _frame(rows: Iterator[Item]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), dtype=str).fillna("")
