"""Audio as Python programs hold it: a path, bytes, an open file, samples or a Hugging Face row."""

import io
import numbers
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from isogloss.audio.clip import Clip, FileContent, Samples, parse_channel
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.names import on_disk
from isogloss.base.wording import listing

MOST_CHANNELS = 12  # the largest portable recorders'

type Audio = PathLike | bytes | BinaryIO | Mapping[str, Any] | Array


def is_batch(given: Any) -> bool:
    """A list is one, unless it holds the samples of one recording, as numbers."""
    if hasattr(given, "dtype"):  # an array or a Series, which may hold paths
        return getattr(given.dtype, "kind", "f") in "OTU" and given.ndim == 1
    if not isinstance(given, list | tuple):
        return isinstance(given, Iterator) and not hasattr(given, "read")
    moment = given[0] if given else None
    if isinstance(moment, list | tuple) and 0 < len(moment) <= MOST_CHANNELS:
        moment = moment[0]
    return not isinstance(moment, numbers.Real)


def as_clip(given: Any, rate: int | None = None, channel: int | str | None = None) -> Clip:
    clip = Clip(_audio(given, rate), channel=parse_channel(channel))
    if isinstance(given, Mapping) and isinstance(clip.audio, Path):  # a row of a corpus's table
        start, end, side = (_stated(given, name) for name in ("start", "end", "channel"))
        side = clip.channel if side is None else parse_channel(side)
        return Clip(clip.audio, float(start or 0), end and float(end), side)
    if isinstance(clip.audio, Samples) and channel is None:
        length, channels = clip.audio.values.shape
        if channels > MOST_CHANNELS:
            raise InputError(
                f"An array is one recording, and this one would have {channels:,} channels of "
                f"{length:,} samples. If it is a batch, give `list(array)`; else name a `channel`."
            )
    return clip


def _stated(row: Mapping[str, Any], name: str) -> Any:
    return None if str(row.get(name)).lower() in ("", "none", "nan") else row[name]


def _audio(given: Any, rate: int | None) -> Path | FileContent | Samples:
    if isinstance(given, str | os.PathLike):
        return on_disk(Path(given))
    if isinstance(given, bytes | bytearray | memoryview):
        return FileContent(bytes(given))
    if hasattr(given, "get_all_samples"):  # what `datasets` decodes a row's audio to
        return Samples.of(given["array"], given["sampling_rate"])
    if hasattr(given, "read"):
        return _content(given)
    if not isinstance(given, Mapping):
        return Samples.of(given, rate)
    if "audio" in given:
        return _audio(given["audio"], given.get("sampling_rate", rate))
    if given.get("array") is not None:
        return Samples.of(given["array"], given.get("sampling_rate", rate))
    if given.get("bytes") is not None:
        return FileContent(bytes(given["bytes"]), given.get("path"))
    if given.get("path"):
        return on_disk(Path(given["path"]))
    raise InputError(
        f"This row has {listing(given) or 'nothing'}, and no audio. Give one with `array` and "
        "`sampling_rate`, with `bytes`, or with `path`."
    )


def _content(file: Any) -> FileContent:
    if isinstance(file, io.TextIOBase):
        raise InputError('The file is open as text. Open it with the mode "rb".')
    if getattr(file, "seekable", bool)():  # one that was just written stands at its end
        file.seek(0)
    name = getattr(file, "name", None)
    return FileContent(file.read(), name if isinstance(name, str) else None)
