"""Each voice of a recording as a speaker of a corpus, so that each gets an answer."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base.files import Paths
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.diarization.interviews import interviews_in, sample_embeddings


def voices_in(
    clips: Sequence[Clip], interviewers: Paths, segmentation: bytes | None
) -> Iterator[tuple[Corpus, dict[str, str]]]:
    """With the speakers' roles. A clip with no voice stays whole, so that its answer says why."""
    interviews = interviews_in(clips, sample_embeddings(interviewers), segmentation)
    for clip, interview in zip(clips, interviews, strict=True):
        path = Path(str(clip.audio))
        roles = {f"{path.stem}/voice {at}": r.name for at, r in enumerate(interview.roles, 1)}
        rows = [
            (speaker, start, end)
            for voice, speaker in enumerate(roles)
            for start, end in interview.voices.alone(voice).tolist()
        ]
        table = pd.DataFrame(
            rows or [(path.stem, 0.0, np.nan)], columns=["speaker", "start", "end"]
        )
        channel = np.nan if clip.channel is None else clip.channel
        table = table.assign(path=str(path), channel=channel, **{ORIGIN: str(path)})
        yield Corpus(table, str(path)), roles
