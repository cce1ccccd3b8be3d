"""Holds a file's header against its content. FFmpeg decodes what it can, without a word."""

import os
import re
from collections.abc import Sequence
from typing import Any, BinaryIO, Literal

LONGEST_OGG_PAGE = 65_307
LAST_PAGE = 4  # a flag in its header
SLACK = 1024  # bytes by which careless writers miss a length
OPEN_ENDED = 0x7FFF0000  # a program that writes to a pipe leaves a huge length in the header
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
# These state their length in seconds. For others, FFmpeg may only guess it.
TIMED = {"ape", "flac", "flv", "matroska", "mov", "mxf", "nistsphere", "rm", "tta", "wv"}
# Where the others state it in bytes: the offset, the width and the order.
SIZED: dict[bytes, tuple[int, int, Literal["little", "big"]]] = {
    b"RIFF": (4, 4, "little"),
    b"RIFX": (4, 4, "big"),
    b"RF64": (20, 8, "little"),
    b"BW64": (20, 8, "little"),
    b"riff": (16, 8, "little"),
    b"FORM": (4, 4, "big"),
    b".snd": (8, 4, "big"),
}
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# Streams that state no length, in frames of one size at any usual setting.
EVEN_FRAMES = {"ac3", "eac3", "mp1", "mp2", "mp3"}
MP3_HEADER = re.compile(rb"(?:(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f].{4}|VBRI.{6})(.{4})", re.DOTALL)


def is_cut_off(track: Any, file: BinaryIO, reached_s: float) -> bool:
    """Whether a track that ended at `reached_s` holds less than its file promises."""
    kind, size = track.container.format.name.partition(",")[0], file.seek(0, os.SEEK_END)
    head = _bytes_at(file, 0, 8192)
    if head[:4] in SIZED:
        at, width, order = SIZED[head[:4]]
        promised = int.from_bytes(head[at : at + width], order)
        return size + SLACK < promised < OPEN_ENDED << 8 * (width - 4)
    if kind == "caf" and (at := head.find(b"data")) > 0:
        return size + SLACK < at + int.from_bytes(head[at + 4 : at + 12], signed=True)
    if kind == "asf" and (at := head.find(ASF_PROPERTIES)) > 0:
        return size + SLACK < int.from_bytes(head[at + 40 : at + 48], "little")
    if kind == "ogg":
        page = _last_page(file)
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind == "mp3":
        return size + SLACK < _mp3_size(file, head)
    return kind in TIMED and reached_s < _stated_s(track) - 0.3


def _last_page(file: BinaryIO) -> bytes:
    tail = _bytes_at(file, file.seek(0, os.SEEK_END) - LONGEST_OGG_PAGE, LONGEST_OGG_PAGE)
    return tail[tail.rfind(b"OggS\0") :]


def is_chained(file: BinaryIO) -> bool:
    """Whether an Ogg file ends in another stream than it starts with."""
    head = _bytes_at(file, 0, 18)
    return head.startswith(b"OggS") and head[14:] != _last_page(file)[14:18]


def ends_abruptly(track: Any, file: BinaryIO, last_sizes: Sequence[int]) -> bool:
    """For a stream that promises nothing, by the sizes of its last packets."""
    container, (*before, last) = track.container, last_sizes or [0]
    if container.format.name == "ogg":
        return not _last_page(file)[5] & LAST_PAGE
    if container.format.name == "mpegts" and all(container.size % n for n in (188, 192, 204)):
        return True
    even = track.codec_context.codec.canonical_name in EVEN_FRAMES and len(before) > 1
    return even and max(before) - min(before) <= 2 < min(before) - last


def _mp3_size(file: BinaryIO, head: bytes) -> int:
    """As its first frame states it, or 0. A tag before that has its length in digits of 7 bits."""
    tag = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) * (head[:3] == b"ID3")
    stated = MP3_HEADER.search(_bytes_at(file, tag, 100))
    return tag + int.from_bytes(stated[1]) if stated else 0


def _stated_s(track: Any) -> float:
    if track.duration:
        return float(track.duration * track.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", track.metadata.get("DURATION", "")):
        return sum(
            float(part) * unit for part, unit in zip(clock.groups(), (3600, 60, 1), strict=True)
        )
    # A picture may go on a little after the sound.
    return float((track.container.duration or 0) / 1e6 - 2 * (len(track.container.streams) > 1))


def has_stale_length(file: BinaryIO) -> bool:
    """Whether samples go on past the end that a WAV or AIFF header gives, as after a crash."""
    head, size = _bytes_at(file, 0, 12), file.seek(0, os.SEEK_END)
    if (head[:4], head[8:11]) not in ((b"RIFF", b"WAV"), (b"FORM", b"AIF")):
        return False
    order, at, name = SIZED[head[:4]][2], 12, b""
    for _ in range(100):
        chunk, after_samples = _bytes_at(file, at, 9), name in (b"data", b"SSND")
        if after_samples:
            return size - at > SLACK and not any(  # writers differ on padding an odd length
                _is_chunk(_bytes_at(file, start, 8), order, size - start) for start in (at, at - 1)
            )
        name, length = chunk[:4], int.from_bytes(chunk[4:8], order)
        at += 8 + length + length % 2
    return False


def _is_chunk(head: bytes, order: Literal["little", "big"], room: int) -> bool:
    named = re.fullmatch(rb"(?!RIFF)[\w ]{4}", head[:4])
    return head.startswith(TAGS) or bool(named and int.from_bytes(head[4:], order) <= room)


def _bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(max(offset, 0))
    return file.read(count)
