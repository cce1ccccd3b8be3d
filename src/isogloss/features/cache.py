"""Keeps each clip's features on disk, keyed by the audio's content and the extractor."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.inspection import Inspection, Meter
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array
from isogloss.base.cache import cache_folder, recalled, remember
from isogloss.base.files import checksum, whole_file
from isogloss.base.threads import parallel
from isogloss.encoders.encoder import GpuEncoder, parts_of
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.windows import WindowFeatures

HEADER_BYTES = 1024
SIZE = struct.Struct("<I")  # before each window
GPU_THREADS = 256  # most of them wait, with a window for the next batch


class Header(msgspec.Struct):
    inspection: Inspection
    windows: int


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


class ClipCache:
    """It is trimmed only when a run ends, so that a run encodes nothing twice."""

    def __init__(self, extractor: FeatureExtractor, folder: Path | None = None) -> None:
        self.folder = folder or cache_folder("frames")
        self.extractor = extractor

    def add_all(self, clips: Iterable[Clip]) -> Iterator[Entry]:
        if any(isinstance(part, GpuEncoder) for part in parts_of(self.extractor.encoder)):
            return parallel(self.add, clips, threads=GPU_THREADS)
        return parallel(self.add, clips, ahead=64)

    def add(self, clip: Clip) -> Entry:
        """Extract the clip's features, unless that has been done."""
        try:
            key = self.extractor.key(clip)
            header = self._header(key) or self._write(clip, key)
        except AudioError as error:
            return Entry(clip, "", Inspection.failed(error))
        return Entry(clip, key, header.inspection, header.windows)

    def windows(self, entry: Entry, first: int = 0) -> Iterator[WindowFeatures]:
        """Its windows, from this one on."""
        if not entry.windows:
            return
        try:
            file = self.path(entry.key).open("rb")
        except OSError:  # another run trimmed it, or the user emptied the cache
            yield from islice(self._extract(entry.clip, Meter()), first, None)
            return
        with file:
            file.seek(HEADER_BYTES)
            for at in range(entry.windows):
                (size,) = SIZE.unpack(file.read(SIZE.size))
                if at < first:
                    file.seek(size, os.SEEK_CUR)
                else:
                    yield _DECODER.decode(file.read(size))

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / key[2:40]

    def _extract(self, clip: Clip, meter: Meter) -> Iterator[WindowFeatures]:
        return (features for _, features in self.extractor.extract(clip, meter, self._text))

    def _text(self, window: Window) -> str:
        """Words cost far more than frames, so all recipes with the same recognisers share them."""
        transcriber = self.extractor.transcriber
        assert transcriber
        key = hashlib.sha256(transcriber.identity.encode() + window.samples.tobytes()).hexdigest()
        if (known := recalled(self.path(key))) is None:
            known = remember(self.path(key), transcriber.text(window).encode())
        return known.decode()

    def _header(self, key: str) -> Header | None:
        """None unless the whole file is as it was written."""
        path = self.path(key)
        with suppress(OSError, ValueError), path.open("rb") as file:
            total, _, text = file.read(HEADER_BYTES).rstrip().partition(b" ")
            if int(total) == zlib.crc32(text, checksum(file)):
                os.utime(file.fileno() if os.utime in os.supports_fd else path)
                return msgspec.json.decode(text, type=Header)
        return None

    def _write(self, clip: Clip, key: str) -> Header:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self.path(key).parent.mkdir(exist_ok=True)
            with whole_file(self.path(key)) as file:
                return self._write_to(file, clip)
        except OSError:  # the disk is full, so the clip is encoded whenever it is needed
            with suppress(OSError):
                self.path(key).unlink()
            with Path(os.devnull).open("wb") as file:
                return self._write_to(file, clip)

    def _write_to(self, file: BinaryIO, clip: Clip) -> Header:
        meter, windows, total = Meter(), 0, 0
        file.write(bytes(HEADER_BYTES))
        for content in map(packed, self._extract(clip, meter)):
            file.write(record := SIZE.pack(len(content)) + content)
            windows, total = windows + 1, zlib.crc32(record, total)
        text = msgspec.json.encode(header := Header(Inspection.of(meter), windows))
        file.seek(0)
        file.write((b"%d %b" % (zlib.crc32(text, total), text)).ljust(HEADER_BYTES))
        return header


def packed(window: WindowFeatures) -> bytes:
    return msgspec.msgpack.encode(window, enc_hook=_pack)


def _pack(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack(_: type, packed: Any) -> Array:
    kind, shape, content = packed
    return np.frombuffer(content, kind).reshape(shape)


_DECODER = msgspec.msgpack.Decoder(WindowFeatures, dec_hook=_unpack)
