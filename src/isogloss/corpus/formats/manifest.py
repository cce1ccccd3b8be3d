"""Reads JSON manifests: NeMo's, Lhotse's, and a Hugging Face `metadata.jsonl`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.formats.geojson import sites_of
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.paths import locate, refuse_command
from isogloss.corpus.tables import from_records, plain_cells
from isogloss.corpus.text import MOST_BYTES, MOST_ROWS, read_text, too_many_rows

type Item = dict[str, Any]


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    if not (items := _items(path, options)):
        raise InputError(f"{path} lists no clips. Write it again.")
    try:
        first = items[0][1]
        if first.get("type") == "FeatureCollection":
            return [sites_of(first, path, options)]
        if "sources" in first:  # recordings: their supervisions say who speaks
            for where, recording in items:
                _source(recording, None, where, path.parent)
            return read(_sibling(path, "recordings", "supervisions", needed=True), options)
        if "supervisions" in first or "tracks" in first:
            rows = list(_cuts(items, path.parent))
        elif "recording_id" in first:
            rows = list(_supervisions(items, path, options))
        else:  # NeMo reads a `duration` from the file's start, unless there is an offset
            nemo = {"offset": "0"} if "audio_filepath" in first and "start" not in first else {}
            rows = [{**nemo, **plain_cells(item), ORIGIN: where} for where, item in items]
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is no manifest of NeMo's, Lhotse's or Hugging Face's ({error!r}). Write it "
            "again."
        ) from error
    if not rows:
        raise InputError(f"{path} lists no supervisions. Add them to the cuts.")
    return [from_records(rows, options)]


def _items(path: Path, options: ReadOptions) -> list[tuple[str, Any]]:
    """Of one list, or of one on each line: NeMo calls that `.json` too."""
    text = read_text(path, options, MOST_ROWS if ".jsonl" in path.suffixes else MOST_BYTES)
    try:
        values = msgspec.json.Decoder().decode_lines(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no JSON ({error}). Write it again.") from error
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if len(items) > MOST_ROWS:
        raise too_many_rows(path)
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
                **plain_cells(cut.get("custom") or {}),
                **_supervision(part, start, end, where),
                **source,
            }


def _supervisions(
    items: list[tuple[str, Item]], path: Path, options: ReadOptions
) -> Iterator[Item]:
    """Without their recordings, supervisions are a corpus of transcripts."""
    sibling = _sibling(path, "supervisions|sups", "recordings")
    recordings = (
        {item["id"]: (where, item) for where, item in _items(sibling, options)}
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
        **plain_cells(part.get("custom") or {}),
        **plain_cells(labels),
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
