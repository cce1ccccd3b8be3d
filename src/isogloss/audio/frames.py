"""Decodes one sound track, past any damage."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import av

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.containers import DAMAGED, File, as_binary
from isogloss.audio.truncation import ends_abruptly, has_stale_length, is_chained, is_cut_off

LEAD_IN_S = 0.5  # decoders need some audio after a seek before they are exact
JITTER_S, LONGEST_HOLE_S = 0.25, 600  # a longer leap of the clock is where two files were joined
CLOCKLESS = ("mp3", "ac3", "eac3")
LUMP = 4  # a packet so many times the usual size holds bytes that are no audio
MOST_LOST = 0.25  # of a track, beyond which it counts as damaged


def frames_from(
    track: Any, file: File, clip: Clip, origin_s: float, notes: list[str]
) -> tuple[float, Iterator[Any]]:
    """Frames from a little before the clip's start, and the time of the first."""
    lead_s, seeking = LEAD_IN_S, clip.start_s > 2 * LEAD_IN_S and _can_seek(track, file, clip)
    while True:
        if seeking:
            goal_s = origin_s + max(clip.start_s - lead_s, 0)
            track.container.seek(int(goal_s / track.time_base), stream=track)
        frames = _frames(track, file, clip, origin_s, notes)
        if (first := next(frames, None)) is None:
            return 0.0, frames
        at_s = first.time - origin_s if seeking else start_of(track) - origin_s
        if at_s <= clip.start_s or lead_s >= clip.start_s or not seeking:
            return at_s, chain([first], frames)
        lead_s *= 4  # a file without an index may land past the goal


def _can_seek(track: Any, file: File, clip: Clip) -> bool:
    """Where Ogg or FLAC files were joined, the clock starts again in each."""
    if track.container.format.name not in ("ogg", "flac"):
        return True
    with as_binary(file) as content:
        stated_s = (track.container.duration or math.inf) / av.time_base
        return clip.start_s < stated_s and not is_chained(content)


def start_of(track: Any) -> float:
    return float((track.start_time or 0) * track.time_base)


@dataclass
class _Losses:
    """What a reading has met."""

    whole_s: float = 0.0
    undecoded_s: float = 0.0
    holes_s: float = 0.0
    stray_bytes: int = 0  # where a stream has no clock, nothing else shows what is missing
    sizes: deque[int] = field(default_factory=lambda: deque(maxlen=20))  # of the last packets
    is_broken: bool = False  # the last one

    def notes(self, track: Any) -> list[str]:
        rate = track.codec_context.bit_rate
        if self.stray_bytes and rate and track.container.format.name in CLOCKLESS:
            size_s = 8 * self.stray_bytes / rate
            return [f"{self.stray_bytes:,} bytes could not be decoded, the size of {size_s:.1f} s."]
        lost_s = self.undecoded_s + self.holes_s
        return [f"{lost_s:.2f} s of it could not be decoded, and became silence."] * (lost_s > 0)


def _frames(track: Any, file: File, clip: Clip, origin_s: float, notes: list[str]) -> Iterator[Any]:
    """Silence stands in for a bad packet or a hole, so that what follows keeps its time."""
    unit_s, losses = float(track.time_base), _Losses()
    start = (origin_s + clip.start_s) / unit_s if clip.start_s else -math.inf
    stop = math.inf if clip.end_s is None else (origin_s + clip.end_s + 0.1) / unit_s
    last, frame, due_s, gap_s = None, None, math.nan, 0.0
    for packet in track.container.demux(track):
        if packet.pts is not None:
            if packet.pts > stop:
                last = None
                break
            last = packet
        length_s = (packet.duration or 0) * unit_s
        is_wanted = packet.pts is None or packet.pts >= start
        losses.whole_s += length_s
        try:
            decoded = packet.decode()
        except av.FFmpegError:
            gap_s, losses.is_broken = gap_s + length_s, True
            losses.undecoded_s += length_s * is_wanted
            if is_wanted and packet.size > LUMP * max(losses.sizes, default=math.inf):
                losses.stray_bytes += packet.size
            continue
        if packet.size:
            losses.sizes.append(packet.size)
            losses.is_broken = packet.is_corrupt
        for fresh in decoded:
            at_s = due_s + gap_s if fresh.pts is None else fresh.pts * unit_s
            if JITTER_S < (hole_s := at_s - due_s - gap_s) < LONGEST_HOLE_S:
                gap_s += hole_s
                losses.holes_s += hole_s * is_wanted
            if gap_s and frame:
                yield from _silence(frame, gap_s)
            frame, due_s, gap_s = fresh, at_s + fresh.samples / fresh.sample_rate, 0.0
            yield frame
    if losses.undecoded_s > MOST_LOST * losses.whole_s and (losses.undecoded_s > 1 or not frame):
        raise AudioError(DAMAGED)
    notes += losses.notes(track)
    if last is not None:
        reached_s = (last.pts + (last.duration or 0)) * unit_s - start_of(track)
        _check_end(track, file, reached_s, losses, notes)


def _check_end(track: Any, file: File, reached_s: float, losses: _Losses, notes: list[str]) -> None:
    with as_binary(file) as content:
        if is_cut_off(track, content, reached_s):
            raise AudioError(f"it is cut off after {reached_s:.1f} s. Copy or export it again.")
        stale = has_stale_length(content)
        broken = losses.is_broken or ends_abruptly(track, content, losses.sizes)
    if stale and track.container.format.name == "wav":
        notes.append(f"its header gives too short a length, and all {reached_s:.1f} s were read.")
    elif stale:
        notes.append(
            f"its header ends it at {reached_s:.1f} s, but more follows. Repair the header."
        )
    elif broken:
        notes.append(f"its end is broken, so it may be cut off after {reached_s:.1f} s.")


def _silence(like: Any, seconds: float) -> Iterator[Any]:
    for left in range(round(seconds * like.sample_rate), 0, -like.sample_rate):
        frame = av.AudioFrame(like.format, like.layout, min(left, like.sample_rate))
        frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        yield frame
