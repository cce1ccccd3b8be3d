"""Turns recordings into text."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from isogloss.audio.clip import Clip, parse_channel
from isogloss.audio.silero import speech_detector
from isogloss.base.devices import choose_device
from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.layouts import audio_files, is_corpus
from isogloss.recognition.settings import DEFAULT_RECOGNISER, Recognition
from isogloss.recognition.transcriber import Transcriber
from isogloss.recognition.transcript import Transcript

if TYPE_CHECKING:  # one file's transcript must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus

Names = PathLike | Sequence[PathLike]
Sources: TypeAlias = "PathLike | Corpus | Sequence[PathLike | Corpus]"


def transcribe(
    audio: Sources,
    recognisers: Names = (),
    *,
    channel: int | str | None = None,
    device: str = "auto",
    **settings: Any,
) -> Iterator[Transcript]:
    """A transcript for each file, or for each clip of a corpus, working on every core.

    The settings are `weights`, `language`, `beams`, `int8` and `correct`.
    """
    clips = clips_of(audio, channel)
    return transcribe_clips(
        Transcriber.build(recognition(recognisers, settings), choose_device(device)), clips
    )


def recognition(recognisers: Names, settings: dict[str, Any]) -> Recognition:
    names = [recognisers] if isinstance(recognisers, str | os.PathLike) else recognisers
    fields = {"recognisers": [os.fspath(name) for name in names] or [DEFAULT_RECOGNISER]}
    try:
        return msgspec.convert(fields | settings, Recognition)
    except msgspec.ValidationError as error:
        raise InputError(f"A setting of the recognisers is wrong: {error}.") from error


def clips_of(audio: Sources, channel: int | str | None = None) -> list[tuple[Clip, str | None]]:
    """Those of files, folders and corpora, each with its speaker if that is known."""
    if isinstance(audio, Sequence) and not isinstance(audio, str):
        return [pair for source in audio for pair in clips_of(source, channel)]
    if isinstance(audio, str | os.PathLike) and not is_corpus(path := Path(audio)):
        side = None if channel is None else parse_channel(channel)
        return [(Clip(file, channel=side), None) for file in audio_files(path)]
    from isogloss.corpus.corpus import ORIGIN, Corpus
    from isogloss.corpus.reading import read_corpus

    if not isinstance(audio, Corpus):
        audio = read_corpus(audio, channel=channel, no_speakers=True)
    speakers = audio.table[["speaker", ORIGIN]].itertuples(index=False)
    known = (None if speaker == origin else speaker for speaker, origin in speakers)
    return list(zip(audio.clips(), known, strict=True))


def transcribe_clips(
    transcriber: Transcriber, clips: Iterable[tuple[Clip, str | None]]
) -> Iterator[Transcript]:
    clips, detector = list(clips), speech_detector()

    def one(pair: tuple[Clip, str | None]) -> Transcript:
        return replace(transcriber.transcribe(pair[0], detector), speaker=pair[1])

    return iter(track(parallel(one, clips, ahead=16), "Transcribing", len(clips)))
