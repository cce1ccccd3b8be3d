"""The voices of one recording, as a corpus."""

from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError, Clip
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.diarization.diarizer import diarize

PAUSE_S = 1.0  # a voice's turns are one stretch across pauses up to this long


def alone(turns: list[Array], voice: int) -> Array:
    """The stretches in which this voice speaks and no other does."""
    others = spans.union(own for number, own in enumerate(turns) if number != voice)
    joined = spans.without(spans.union([turns[voice]], PAUSE_S), others)
    pauses = spans.without(joined, turns[voice])
    # A pause that touches another's turn is no longer inside a stretch.
    loose = np.isin(pauses[:, 0], joined[:, 0]) | np.isin(pauses[:, 1], joined[:, 1])
    return spans.without(joined, pauses[loose])


def voices_in(path: Path, channel: int | None, segmentation: bytes | None) -> Corpus:
    """If no voice is found, the recording stays one clip, so that its prediction can say why."""
    try:
        turns = diarize(Clip(path, channel=channel), None, segmentation)
    except AudioError:
        turns = []
    rows = [
        (f"{path.stem}/voice {voice + 1}", start, end)
        for voice in range(len(turns))
        for start, end in alone(turns, voice).tolist()
    ]
    table = pd.DataFrame(rows or [(path.stem, np.nan, np.nan)], columns=["speaker", "start", "end"])
    shared = {
        "path": str(path),
        "channel": np.nan if channel is None else channel,
        ORIGIN: str(path),
    }
    return Corpus(table.assign(**shared), str(path))
