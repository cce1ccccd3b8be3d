"""Turns recordings into text."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import msgspec

from isogloss.asr.transcriber import Transcriber
from isogloss.asr.transcript import Transcript
from isogloss.audio.clip import Clip
from isogloss.audio.silero import silero_vad
from isogloss.base.errors import InputError
from isogloss.base.files import Paths
from isogloss.base.names import as_list
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.given import Given, sort_out
from isogloss.recipe.settings import DEFAULT_RECOGNISER, Recognition


def transcribe(
    audio: Given,
    recognisers: Paths = (),
    *,
    channel: int | str | None = None,
    device: str = "auto",
    **settings: Any,
) -> Iterator[Transcript]:
    """A transcript for each file, or for each clip of a corpus, working on every core.

    The settings are `weights`, `language`, `beams`, `int8` and `correct`.
    """
    clips = clips_of(audio, channel)
    return transcribe_clips(Transcriber.build(recognition(recognisers, settings), device), clips)


def recognition(recognisers: Paths, settings: dict[str, Any]) -> Recognition:
    fields = {
        "recognisers": [os.fspath(name) for name in as_list(recognisers)] or [DEFAULT_RECOGNISER]
    }
    try:
        return msgspec.convert(fields | settings, Recognition)
    except msgspec.ValidationError as error:
        raise InputError(f"A setting of the recognisers is wrong: {error}.") from error


def clips_of(audio: Given, channel: int | str | None = None) -> list[tuple[Clip, str | None]]:
    """Each with its speaker, if that is known."""
    pairs: list[tuple[Clip, str | None]] = []
    for part in sort_out(audio, channel, no_speakers=True):
        if isinstance(part, list):
            pairs += [(clip, None) for clip in part]
        else:
            pairs += zip(part.clips(), (name or None for name in part.given_speakers), strict=True)
    return pairs


def transcribe_clips(
    transcriber: Transcriber, clips: Iterable[tuple[Clip, str | None]]
) -> Iterator[Transcript]:
    clips, vad = list(clips), silero_vad()

    def one(pair: tuple[Clip, str | None]) -> Transcript:
        return replace(transcriber.transcribe(pair[0], vad), speaker=pair[1])

    return iter(track(parallel(one, clips, ahead=16), "Transcribing", len(clips)))
