"""Keeps each clip's features on disk, keyed by the audio's content and the extractor."""

import hashlib
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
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
from isogloss.base.cache import cache_folder
from isogloss.base.files import whole_file
from isogloss.base.threads import parallel
from isogloss.encoders.encoder import GpuEncoder
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.windows import WindowFeatures

HEADER_BYTES = 1024
SIZE = struct.Struct("<I")  # before each window
GPU_THREADS = 256  # most of them wait, with a window for the next batch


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


class ClipCache:
    """It is trimmed only when a run ends, so that a run encodes nothing twice."""

    def __init__(self, extractor: FeatureExtractor, folder: Path | None = None) -> None:
        self.folder = folder or cache_folder("frames")
        self.extractor = extractor

    def add_all(self, clips: Iterable[Clip]) -> Iterator[Entry]:
        if isinstance(self.extractor.encoder, GpuEncoder):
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
        except FileNotFoundError:  # another run trimmed it, or the user emptied the cache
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

    def writing(self, key: str) -> AbstractContextManager[BinaryIO]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path(key).parent.mkdir(exist_ok=True)
        return whole_file(self.path(key))

    def _extract(self, clip: Clip, meter: Meter) -> Iterator[WindowFeatures]:
        return (features for _, features in self.extractor.extract(clip, meter, self._text))

    def _text(self, window: Window) -> str:
        """Words cost far more than frames, so all recipes with the same recognisers share them."""
        transcriber = self.extractor.transcriber
        assert transcriber
        key = hashlib.sha256(transcriber.identity.encode() + window.samples.tobytes()).hexdigest()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self.path(key).read_bytes(), type=str)
        text = transcriber.text(window)
        with self.writing(key) as file:
            file.write(msgspec.json.encode(text))
        return text

    def _header(self, key: str) -> Header | None:
        path = self.path(key)
        with suppress(FileNotFoundError, msgspec.DecodeError), path.open("rb") as file:
            header = msgspec.json.decode(file.read(HEADER_BYTES), type=Header)
            if header.size == os.fstat(file.fileno()).st_size:
                os.utime(file.fileno() if os.utime in os.supports_fd else path)
                return header
        return None

    def _write(self, clip: Clip, key: str) -> Header:
        meter, windows = Meter(), 0
        with self.writing(key) as file:
            file.write(bytes(HEADER_BYTES))
            for window in self._extract(clip, meter):
                content = packed(window)
                file.writelines([SIZE.pack(len(content)), content])
                windows += 1
            header = Header(Inspection.of(meter), windows, file.tell())
            file.seek(0)
            file.write(msgspec.json.encode(header).ljust(HEADER_BYTES))
        return header


def packed(window: WindowFeatures) -> bytes:
    return msgspec.msgpack.encode(window, enc_hook=_pack)


def _pack(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack(_: type, packed: Any) -> Array:
    kind, shape, content = packed
    return np.frombuffer(content, kind).reshape(shape)


_DECODER = msgspec.msgpack.Decoder(WindowFeatures, dec_hook=_unpack)
