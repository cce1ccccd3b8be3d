"""Notices a file that was cut off, which FFmpeg would decode without a word."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO, Literal

BYTE_ORDERS: dict[str, Literal["little", "big"]] = {"wav": "little", "aiff": "big"}
LONGEST_OGG_PAGE = 65_307


def is_cut_off(stream: Any, source: Path | BinaryIO, reached_s: float) -> bool:
    """Whether a stream that ended after `reached_s` holds less than its file promises."""
    kind = stream.container.format.name
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        size = file.seek(0, os.SEEK_END)
        head, tail = (
            _bytes_at(file, 4, 4),
            _bytes_at(file, size - LONGEST_OGG_PAGE * (kind == "ogg"), LONGEST_OGG_PAGE),
        )
    if kind in BYTE_ORDERS:
        promised = int.from_bytes(head, BYTE_ORDERS[kind])
        # A program that writes to a pipe leaves a huge length in the header.
        return size + 1024 < promised < 0x7FFF0000
    if kind == "ogg":
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    # An MP3 states its length only in the header that also gives its start; else it is a guess.
    stated = kind == "flac" or "mp4" in kind or (kind == "mp3" and stream.start_time)
    return bool(stated and stream.duration and reached_s < stream.duration * stream.time_base - 0.3)


def _bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(max(offset, 0))
    return file.read(count)
