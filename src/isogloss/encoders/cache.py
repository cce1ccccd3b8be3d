"""Keeps encoded clips on disk, keyed by the audio's content and the encoder."""

import hashlib
import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from isogloss.audio.clip import Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import AudioError
from isogloss.audio.inspection import Inspection, fingerprint
from isogloss.base.errors import InputError
from isogloss.base.files import cache_folder, whole_file
from isogloss.encoders.encoder import Encoder, Frames

CAP_GB = 20.0
HEADER_BYTES = 1024
SHAPE = struct.Struct("<3I")  # before each window: frames, layers, width


class Header(msgspec.Struct):
    inspection: Inspection
    windows: int
    size: int


@dataclass(frozen=True, slots=True)
class Entry:
    clip: Clip
    key: str
    inspection: Inspection
    windows: int = 0

    @property
    def longest_s(self) -> float:
        """Of its windows, or a little more."""
        return min(self.inspection.speech_s, self.clip.window_s)


class FrameCache:
    """Use it with `with`. It is trimmed only at the end, so that a run encodes nothing twice."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._folder = cache_folder("frames")
        try:
            self._cap = float(os.environ.get("ISOGLOSS_CACHE_GB", CAP_GB)) * 1e9
        except ValueError as error:
            raise InputError("ISOGLOSS_CACHE_GB must be a number of gigabytes.") from error

    def __enter__(self) -> "FrameCache":
        return self

    def __exit__(self, *_: object) -> None:
        self._trim()

    def add(self, clip: Clip) -> Entry:
        """Encode the clip, unless that has been done."""
        try:
            key = hashlib.sha256((fingerprint(clip) + self.encoder.identity).encode()).hexdigest()
            header = self._header(key) or self._write(clip, key)
        except AudioError as error:
            return Entry(clip, "", Inspection.failed(error))
        return Entry(clip, key, header.inspection, header.windows)

    def frames(self, entry: Entry) -> Iterator[Frames]:
        if not entry.windows:
            return
        try:
            file = self._path(entry.key).open("rb")
        except FileNotFoundError:  # another run trimmed it, or the user emptied the cache
            yield from self.encoder.encode(entry.clip, Meter())
            return
        with file:
            file.seek(HEADER_BYTES)
            for _ in range(entry.windows):
                yield _read_window(file)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key[2:40]

    def _header(self, key: str) -> Header | None:
        path = self._path(key)
        with suppress(FileNotFoundError, msgspec.DecodeError), path.open("rb") as file:
            header = msgspec.json.decode(file.read(HEADER_BYTES), type=Header)
            if header.size == os.fstat(file.fileno()).st_size:
                os.utime(path)
                return header
        return None

    def _write(self, clip: Clip, key: str) -> Header:
        meter, windows = Meter(), 0
        (cache_folder("frames") / key[:2]).mkdir(exist_ok=True)
        with whole_file(self._path(key)) as file:
            file.write(bytes(HEADER_BYTES))
            for frames in self.encoder.encode(clip, meter):
                file.write(SHAPE.pack(len(frames.steps), *frames.means.shape))
                file.write(b"".join(array.tobytes() for array in frames))
                windows += 1
            header = Header(Inspection.of(meter), windows, file.tell())
            file.seek(0)
            file.write(msgspec.json.encode(header).ljust(HEADER_BYTES))
        return header

    def _trim(self) -> None:
        """Delete what was used longest ago, and the drafts that killed runs left."""
        files = []
        for path in self._folder.glob("??/*"):
            with suppress(OSError):
                status = path.stat()
                if not path.name.endswith(".partial"):
                    files.append((status.st_mtime, status.st_size, path))
                elif status.st_mtime < time.time() - 3600:
                    path.unlink()
        excess = sum(size for _, size, _ in files) - self._cap
        for _, size, path in sorted(files) if excess > 0 else []:
            with suppress(OSError):
                path.unlink()
            if (excess := excess - size) <= 0:
                break


def _read_window(file: BinaryIO) -> Frames:
    count, layers, width = SHAPE.unpack(file.read(SHAPE.size))
    times = np.frombuffer(file.read(4 * count), np.float32)
    rows = np.frombuffer(file.read(4 * (2 * layers + 1) * width), np.float32).reshape(-1, width)
    steps = np.frombuffer(file.read(count * width), np.int8).reshape(count, width)
    return Frames(times, rows[:layers], rows[layers:-1], rows[-1], steps)
