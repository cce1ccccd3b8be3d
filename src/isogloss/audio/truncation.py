"""Notices a file that was cut off, which FFmpeg would decode without a word."""

from pathlib import Path
from typing import Any, Literal

BYTE_ORDERS: dict[str, Literal["little", "big"]] = {"wav": "little", "aiff": "big"}
LONGEST_OGG_PAGE = 65_307


def is_cut_off(stream: Any, reached_s: float) -> bool:
    """Whether a stream that ended after `reached_s` holds less than its file promises."""
    kind = stream.container.format.name
    path = Path(stream.container.name.removeprefix("file:"))
    if kind in BYTE_ORDERS:
        promised = int.from_bytes(_bytes_at(path, 4, 4), BYTE_ORDERS[kind])
        # A program that writes to a pipe leaves a huge length in the header.
        return path.stat().st_size + 1024 < promised < 0x7FFF0000
    if kind == "ogg":
        tail = _bytes_at(path, max(path.stat().st_size - LONGEST_OGG_PAGE, 0), LONGEST_OGG_PAGE)
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    # An MP3 states its length only in the header that also gives its start; else it is a guess.
    stated = kind == "flac" or "mp4" in kind or (kind == "mp3" and stream.start_time)
    return bool(stated and stream.duration and reached_s < stream.duration * stream.time_base - 0.3)


def _bytes_at(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)
