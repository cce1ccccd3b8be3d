"""Decodes one sound track, past any damage."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

import av

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.containers import DAMAGED, File, as_binary
from isogloss.audio.truncation import ends_abruptly, has_stale_length, is_cut_off

LEAD_IN_S = 0.5  # decoders need some audio after a seek before they are exact
MOST_LOST = 0.25  # of a track, beyond which it counts as damaged


def frames_from(
    track: Any, file: File, clip: Clip, origin_s: float, notes: list[str]
) -> tuple[float, Iterator[Any]]:
    """Frames from a little before the clip's start, and the time of the first."""
    lead_s, sought = LEAD_IN_S, False
    while True:
        if seeking := sought or clip.start_s > 2 * LEAD_IN_S:
            goal_s = origin_s + max(clip.start_s - lead_s, 0)
            track.container.seek(int(goal_s / track.time_base), stream=track)
        frames = _frames(track, file, clip, origin_s, notes)
        if (first := next(frames, None)) is None:
            return 0.0, frames
        at_s = first.time - origin_s if seeking else start_of(track) - origin_s
        if at_s <= clip.start_s or lead_s >= clip.start_s or not seeking:
            return at_s, chain([first], frames)
        lead_s, sought = 4 * lead_s, True  # a file without an index may land past the goal


def start_of(track: Any) -> float:
    return float((track.start_time or 0) * track.time_base)


def _frames(track: Any, file: File, clip: Clip, origin_s: float, notes: list[str]) -> Iterator[Any]:
    """Silence stands in for a bad packet, so that what follows keeps its time."""
    unit_s = float(track.time_base)
    start = (origin_s + clip.start_s) / unit_s if clip.start_s else -math.inf
    stop = math.inf if clip.end_s is None else (origin_s + clip.end_s + 0.1) / unit_s
    last, frame, gap_s, lost_s, whole_s, broken = None, None, 0.0, 0.0, 0.0, False
    sizes = deque[int](maxlen=20)
    for packet in track.container.demux(track):
        if packet.pts is not None:
            if packet.pts > stop:
                last = None
                break
            last = packet
        length_s = (packet.duration or 0) * unit_s
        whole_s += length_s
        try:
            decoded = packet.decode()
        except av.FFmpegError:
            gap_s, broken = gap_s + length_s, True
            lost_s += length_s * (packet.pts is None or packet.pts >= start)
            continue
        if packet.size:
            sizes.append(packet.size)
            if gap_s and frame:
                yield _silence(frame, gap_s)
            gap_s, broken = 0.0, packet.is_corrupt
        for frame in decoded:
            yield frame
    if lost_s > MOST_LOST * whole_s and (lost_s > 1 or not frame):
        raise AudioError(DAMAGED)
    if lost_s:
        notes.append(f"{lost_s:.2f} s of it could not be decoded, and became silence.")
    if last is not None:
        reached_s = (last.pts + (last.duration or 0)) * unit_s - start_of(track)
        _check_end(track, file, reached_s, broken or ends_abruptly(track, sizes), notes)


def _check_end(track: Any, file: File, reached_s: float, broken: bool, notes: list[str]) -> None:
    with as_binary(file) as content:
        if is_cut_off(track, content, reached_s):
            raise AudioError(f"it is cut off after {reached_s:.1f} s. Copy or export it again.")
        stale = has_stale_length(content)
    if stale and track.container.format.name == "wav":
        notes.append(f"its header gives too short a length, and all {reached_s:.1f} s were read.")
    elif stale:
        notes.append(
            f"its header ends it at {reached_s:.1f} s, but more follows. Repair the header."
        )
    elif broken:
        notes.append(f"its end is broken, so it may be cut off after {reached_s:.1f} s.")


def _silence(like: Any, seconds: float) -> Any:
    frame = av.AudioFrame(like.format, like.layout, max(round(seconds * like.sample_rate), 1))
    frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
