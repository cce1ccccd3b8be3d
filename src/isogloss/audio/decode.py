"""Reads any clip as 16 kHz mono, a bounded block at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby, zip_longest
from typing import Any, BinaryIO

import av
import numpy as np

from isogloss.audio.clip import LONGEST_HOURS, RATE, AudioError, Clip, FileContent, Samples
from isogloss.audio.containers import File, sound_tracks
from isogloss.audio.frames import frames_from, start_of
from isogloss.base.arrays import Array
from isogloss.base.wording import spoken_time

LONGEST_S = LONGEST_HOURS * 3600
BLOCK = 512 * 1024  # 33 s
FRAME = 8192  # samples resampled at once. For far more, FFmpeg takes fresh memory at every call.
OVERRUN_S = 1.0  # annotations often end a little after their recording


class TooLong(AudioError):
    def __init__(self, longest_s: float) -> None:
        super().__init__(f"it is longer than {spoken_time(longest_s)}. Split it.")


def read_blocks(
    clip: Clip, notes: list[str] | None = None, longest_s: float = LONGEST_S
) -> Iterator[Array]:
    """The clip's audio in blocks of `BLOCK` samples; the last one is shorter.

    `notes` gets what the user should know of a file that could be read all the same.
    """
    for number, block in enumerate(read_channels(clip, notes, longest_s)):
        wave = _mono(block, clip.channel)
        if clip.muted:
            times_s = clip.start_s + (number * BLOCK + np.arange(len(wave))) / RATE
            wave = wave * (np.searchsorted(np.ravel(clip.muted), times_s) % 2 == 0)
        for transform in clip.transforms:
            wave = transform(wave)
        yield wave


def read_channels(
    clip: Clip, notes: list[str] | None = None, longest_s: float = LONGEST_S
) -> Iterator[Array]:
    """Blocks of shape (time, channels), before any choice of channel or change to the sound."""
    if isinstance(clip.audio, Samples):
        blocks = _blocks(_crop(_resample(_frames_of(clip.audio)), clip, 0.0, longest_s))
    else:
        blocks = _decode(clip.audio, clip, [] if notes is None else notes, longest_s)
    length = 0
    for block in blocks:
        if not np.isfinite(block).all():
            raise AudioError("some samples are not numbers. Export the recording again.")
        length += len(block)
        yield block
    short = clip.end_s is not None and length < (clip.end_s - clip.start_s - OVERRUN_S) * RATE
    if short or (clip.start_s and not length and clip.end_s != clip.start_s):
        raise AudioError("the clip runs past the recording's end. Give start and end in seconds.")


def read(clip: Clip) -> Array:
    """The whole clip at once."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(clip)])


def read_stream(file: BinaryIO, longest_s: float) -> Samples:
    """Audio that has no path, such as an upload. It can open no other file."""
    blocks = read_blocks(Clip(FileContent(file.read())), None, longest_s)
    return Samples(np.concatenate([np.zeros(0, np.float32), *blocks])[:, None], RATE)


def resample(wave: Array, rate: int, new_rate: int, length: int | None = None) -> Array:
    """Give `length` on the way back to a rate, since each change may lose a sample."""
    pieces = _resample(_frames_of(Samples(wave.astype(np.float32)[:, None], rate)), new_rate)
    wave = np.concatenate([np.zeros((0, 1), np.float32), *pieces])[:length, 0]
    return np.pad(wave, (0, (length or len(wave)) - len(wave)))


def _decode(file: File, clip: Clip, notes: list[str], longest_s: float) -> Iterator[Array]:
    """The channels of all sound tracks stand side by side, as a camera's microphones do."""
    with ExitStack() as stack:
        tracks = stack.enter_context(sound_tracks(file))
        if (tracks[0].container.duration or 0) > longest_s * av.time_base:
            raise TooLong(longest_s)
        origin_s, readers = start_of(tracks[0]), []
        for at in range(len(tracks)):
            track = stack.enter_context(sound_tracks(file))[at] if at else tracks[0]
            at_s, frames = frames_from(track, file, clip, origin_s, notes)
            readers.append(_blocks(_crop(_resample(_gathered(frames)), clip, at_s, longest_s)))
        if len(tracks) == 1:
            yield from readers[0]
            return
        if clip.channel is None:
            notes.append(f"its {len(tracks)} sound tracks are mixed. To pick one, use --channel.")
        edges = np.cumsum([0, *(track.codec_context.channels for track in tracks)])
        for parts in zip_longest(*readers, fillvalue=np.zeros((0, 1))):
            block = np.zeros((max(map(len, parts)), edges[-1]), np.float32)
            for part, first, last in zip(parts, edges, edges[1:], strict=False):
                block[: len(part), first:last] = part
            yield block


def _gathered(frames: Iterable[Any]) -> Iterator[Any]:
    """Join a codec's tiny frames, since each call of the resampler costs more than its work."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # the rate or the channels change, as where files were joined
            yield from filter(None, [queue.read()])
            queue = av.AudioFifo()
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
    """Pieces of shape (time, channels), with the channels of the first frame."""
    layout = None
    for _, run in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
        resampler = av.AudioResampler("flt", layout, rate, threads=1)
        for frame in chain(run, [None]):
            for piece in resampler.resample(frame):
                layout = layout or piece.layout
                yield piece.to_ndarray().reshape(piece.samples, -1)


def _crop(pieces: Iterator[Array], clip: Clip, at_s: float, longest_s: float) -> Iterator[Array]:
    at, start = round(at_s * RATE), round(clip.start_s * RATE)
    end = round((longest_s if clip.end_s is None else clip.end_s) * RATE)
    late = min(at, end) - start  # a track may start after the others
    for piece in pieces:
        while late > 0:
            yield np.zeros((min(late, BLOCK), piece.shape[1]), np.float32)
            late -= BLOCK
        yield piece[max(start - at, 0) : max(end - at, 0)]
        at += len(piece)
        if at > end and clip.end_s is None:
            raise TooLong(longest_s)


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
