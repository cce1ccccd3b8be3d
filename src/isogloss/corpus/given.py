"""Sorts what a command is given into files and corpora."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.audio.clip import Clip, parse_channel
from isogloss.base.files import PathLike
from isogloss.base.names import as_list
from isogloss.base.progress import tell
from isogloss.corpus.layouts import audio_files, is_corpus

if TYPE_CHECKING:  # one file's answer must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus

type Given = PathLike | Corpus | Sequence[PathLike | Corpus]


def sort_out(
    given: Given, channel: int | str | None, *, no_speakers: bool = False
) -> Iterator[list[Clip] | Corpus]:
    """A file or a plain folder gives clips, and all else a corpus."""
    for source in as_list(given):
        if isinstance(source, str | os.PathLike):
            if not is_corpus(Path(source)):
                yield [Clip(f, channel=parse_channel(channel)) for f in audio_files(Path(source))]
                continue
            from isogloss.corpus.reading import read_corpus

            source = read_corpus(source, channel=channel, no_speakers=no_speakers)
        tell(source.remarks)
        yield source
