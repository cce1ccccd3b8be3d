"""Reads any clip as 16 kHz mono, a bounded block at a time."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from isogloss.audio.clip import (
    LONGEST_HOURS,
    RATE,
    AudioError,
    Clip,
    FileContent,
    Samples,
    require_readable,
)
from isogloss.audio.truncation import is_cut_off
from isogloss.base.arrays import Array
from isogloss.base.wording import spoken_time

LONGEST_S = LONGEST_HOURS * 3600
BLOCK = 512 * 1024  # 33 s
FRAME = 8192  # samples resampled at once. For far more, FFmpeg takes fresh memory at every call.
LEAD_IN_S = 0.5  # decoders need some audio after a seek before they are exact
OVERRUN_S = 1.0  # annotations often end a little after their recording
SUFFIXES = frozenset(
    [
        ".3gp",
        ".aac",
        ".ac3",
        ".aif",
        ".aifc",
        ".aiff",
        ".amr",
        ".ape",
        ".au",
        ".avi",
        ".caf",
        ".flac",
        ".m4a",
        ".m4v",
        ".mka",
        ".mkv",
        ".mov",
        ".mp2",
        ".mp3",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".oga",
        ".ogg",
        ".opus",
        ".sph",
        ".w64",
        ".wav",
        ".webm",
        ".wma",
        ".wmv",
        ".wv",
    ]
)
# Only containers that hold their own audio: a playlist could name any file or URL.
FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,w64,wav,wv"
)


class TooLong(AudioError):
    def __init__(self, longest_s: float) -> None:
        super().__init__(f"it is longer than {spoken_time(longest_s)}. Split it.")


def read_blocks(clip: Clip) -> Iterator[Array]:
    """The clip's audio in blocks of `BLOCK` samples; the last one is shorter."""
    if isinstance(clip.audio, Samples):
        return _waves(_crop(_resample(_frames_of(clip.audio)), clip, 0.0, LONGEST_S), clip)
    source = io.BytesIO(clip.audio.content) if isinstance(clip.audio, FileContent) else clip.audio
    return _waves(_decode(source, clip, LONGEST_S), clip)


def _waves(pieces: Iterator[Array], clip: Clip) -> Iterator[Array]:
    for number, block in enumerate(_blocks(pieces)):
        if not np.isfinite(block).all():
            raise AudioError("some samples are not numbers. Export the recording again.")
        wave = _mono(block, clip.channel)
        if clip.muted:
            times_s = clip.start_s + (number * BLOCK + np.arange(len(wave))) / RATE
            wave = wave * (np.searchsorted(np.ravel(clip.muted), times_s) % 2 == 0)
        for transform in clip.transforms:
            wave = transform(wave)
        yield wave


def read(clip: Clip) -> Array:
    """The whole clip at once."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(clip)])


def read_stream(file: BinaryIO, longest_s: float) -> Samples:
    """Audio that has no path, such as an upload. It can open no other file."""
    whole = Clip(Path())
    blocks = [np.zeros(0, np.float32), *_waves(_decode(file, whole, longest_s), whole)]
    return Samples(np.concatenate(blocks)[:, None], RATE)


def resample(wave: Array, rate: int, new_rate: int, length: int | None = None) -> Array:
    """Give `length` on the way back to a rate, since each change may lose a sample."""
    pieces = _resample(_frames_of(Samples(wave.astype(np.float32)[:, None], rate)), new_rate)
    wave = np.concatenate([np.zeros((0, 1), np.float32), *pieces])[:length, 0]
    return np.pad(wave, (0, (length or len(wave)) - len(wave)))


@contextmanager
def _audio_stream(source: Path | BinaryIO) -> Iterator[Any]:
    if isinstance(source, Path):
        require_readable(source)
    file, protocols = (f"file:{source}", "file") if isinstance(source, Path) else (source, "none")
    options = {"format_whitelist": FORMATS, "protocol_whitelist": protocols}
    if str(source).lower().endswith(".wav"):
        # FFmpeg searches 32 packets for a hidden codec, which takes longer than encoding a word.
        options["max_probe_packets"] = "1"
    try:
        with av.open(file, "r", container_options=options) as container:
            if not container.streams.audio:
                raise AudioError("it has no sound track. Export it again with its audio.")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise AudioError("its codec is unknown. Export it again as WAV or FLAC.")
            stream.codec_context.thread_count = 1
            yield stream
    except (av.FFmpegError, ValueError) as error:
        raise AudioError(
            "it is not audio, or is damaged or cut off. Copy or export it again."
        ) from error


def _decode(source: Path | BinaryIO, clip: Clip, longest_s: float) -> Iterator[Array]:
    with _audio_stream(source) as stream:
        if (stream.container.duration or 0) > longest_s * av.time_base:
            raise TooLong(longest_s)
        origin_s = float((stream.start_time or 0) * stream.time_base)
        seeking = clip.start_s > 2 * LEAD_IN_S
        if seeking:
            goal = (origin_s + clip.start_s - LEAD_IN_S) / stream.time_base
            stream.container.seek(int(goal), stream=stream)
        frames = _decoded_frames(stream, source, clip.end_s, origin_s)
        first = next(frames, None)
        at_s = first.time - origin_s if seeking and first else 0.0
        gathered = _gathered(chain([first] if first else [], frames))
        yield from _crop(_resample(gathered), clip, at_s, longest_s)


def _decoded_frames(
    stream: Any, source: Path | BinaryIO, end_s: float | None, origin_s: float
) -> Iterator[Any]:
    stop = math.inf if end_s is None else int((origin_s + end_s + 0.1) / stream.time_base)
    last = None
    for packet in stream.container.demux(stream):
        if packet.pts is not None:
            if packet.pts > stop:
                return
            last = packet
        yield from packet.decode()
    if last is not None:
        reached_s = float((last.pts + (last.duration or 0)) * stream.time_base) - origin_s
        if is_cut_off(stream, source, reached_s):
            raise AudioError(f"it is cut off after {reached_s:.1f} s. Copy or export it again.")


def _gathered(frames: Iterable[Any]) -> Iterator[Any]:
    """Join a codec's tiny frames, since each call of the resampler costs more than its work."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= FRAME:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _frames_of(samples: Samples) -> Iterator[Any]:
    for start in range(0, len(samples.values), FRAME):
        piece = samples.values[start : start + FRAME]
        frame = av.AudioFrame.from_ndarray(piece.reshape(1, -1), "flt", f"{piece.shape[1]}c")
        frame.sample_rate = samples.rate
        yield frame


def _resample(frames: Iterable[Any], rate: int = RATE) -> Iterator[Array]:
    """Pieces of shape (time, channels)."""
    resampler = av.AudioResampler("flt", rate=rate, threads=1)
    for frame in chain(frames, [None]):
        for piece in resampler.resample(frame):
            yield piece.to_ndarray().reshape(piece.samples, -1)


def _crop(pieces: Iterator[Array], clip: Clip, at_s: float, longest_s: float) -> Iterator[Array]:
    at, start = round(at_s * RATE), round(clip.start_s * RATE)
    end = round((longest_s if clip.end_s is None else clip.end_s) * RATE)
    for piece in pieces:
        yield piece[max(start - at, 0) : max(end - at, 0)]
        at += len(piece)
        if at > end and clip.end_s is None:
            raise TooLong(longest_s)
    if 0 < start >= at or (clip.end_s is not None and at < end - OVERRUN_S * RATE):
        raise AudioError("the clip runs past the recording's end. Give start and end in seconds.")


def _blocks(pieces: Iterator[Array]) -> Iterator[Array]:
    held, length = list[Array](), 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        while length >= BLOCK:
            joined = np.concatenate(held)
            held, length = [joined[BLOCK:]], length - BLOCK
            yield joined[:BLOCK]
    if length:
        yield np.concatenate(held)


def _mono(block: Array, channel: int | None) -> Array:
    channels = block.shape[1]
    if channel is not None and channel >= channels:
        raise AudioError(
            f"it has no channel {channel}. It has {channels}, counted from 0 (the left one)."
        )
    if channel is not None or channels == 1:
        return np.ascontiguousarray(block[:, channel or 0])
    # Turn inverted channels round and leave dead ones out, or the mix would lose the speech.
    products = block.T @ block
    power = products.diagonal()
    loudest = power.argmax()
    inverted = products[loudest] < -0.5 * np.sqrt(power * power[loudest])
    weights = np.where(inverted, -1, 1) * (power >= 1e-4 * power[loudest])
    return np.asarray(block @ (weights / np.abs(weights).sum()).astype(np.float32))
