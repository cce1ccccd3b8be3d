"""Opens a recording's file with FFmpeg, and says what counts as one."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av

from isogloss.audio.clip import AudioError, FileContent, require_readable
from isogloss.audio.truncation import has_stale_length

type File = Path | FileContent

# A file with one of these is meant to be audio, so it is at fault if it is not.
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in """3gp aac ac3 aif aifc aiff amr ape au avi caf flac m4a m4v mka mkv mov mp2 mp3
    mp4 mpeg mpg mts oga ogg opus sph w64 wav webm wma wmv wv""".split()  # noqa: SIM905
)
# Only containers that hold their own audio: a playlist could name any file or URL.
FORMATS = (
    "aac,ac3,aea,aiff,alaw,amr,ape,asf,au,avi,avr,caf,dsf,dss,dts,dv,eac3,flac,flv,gsm,iff,ircam,"
    "loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mulaw,mxf,nistsphere,nsp,nut,ogg,oma,qcp,rm,shn,"
    "sln,sox,tak,tta,voc,w64,wav,wtv,wv"
)
DAMAGED = "it is not audio, or is damaged or cut off. Copy or export it again."


def as_binary(file: File) -> BinaryIO:
    return file.open("rb") if isinstance(file, Path) else io.BytesIO(file.content)


@contextmanager
def sound_tracks(file: File) -> Iterator[list[Any]]:
    """Those that can be decoded. They share one container, so only one may be read."""
    if isinstance(file, Path):
        require_readable(file)
    options = {"format_whitelist": FORMATS}
    options["protocol_whitelist"] = "file" if isinstance(file, Path) else "none"
    if str(file).lower().endswith(".wav"):
        # FFmpeg searches 32 packets for a hidden codec, which takes longer than encoding a word.
        options["max_probe_packets"] = "1"
    with as_binary(file) as content:
        if content.read(4) == b"RIFF" and has_stale_length(content):
            options["ignore_length"] = "1"
    source = f"file:{file}" if isinstance(file, Path) else as_binary(file)
    try:
        with av.open(source, "r", container_options=options) as container:
            if not container.streams.audio:
                raise AudioError("it has no sound track. Export it again with its audio.")
            if not (tracks := [track for track in container.streams.audio if track.codec_context]):
                raise AudioError("its codec is unknown. Export it again as WAV or FLAC.")
            for track in tracks:
                track.codec_context.thread_count = 1
            yield tracks
    except (av.FFmpegError, ValueError) as error:
        raise AudioError(DAMAGED) from error


def is_audio(path: Path) -> bool:
    """By a usual suffix, or else by whether its start can be decoded."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with sound_tracks(path) as (track, *_):
            frames = track.container.decode(track)
            return all(next(frames, None) for _ in range(2))
    except AudioError:
        return False


def channel_count(path: Path) -> int:
    """Over all its tracks. A file that cannot be read has none."""
    try:
        with sound_tracks(path) as tracks:
            return sum(track.codec_context.channels for track in tracks)
    except AudioError:
        return 0
