"""Cuts each informant's tape into the items of a word list or the words of a passage."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.asr.transcriber import Transcriber
from isogloss.asr.words import comparable
from isogloss.audio.clip import VAD_FRAME_S, AudioError, Clip
from isogloss.audio.inspection import Meter
from isogloss.audio.silero import silero_vad
from isogloss.base.errors import InputError
from isogloss.base.names import distinct_stems
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.annotations import Turn
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.items import MOST_WORDS
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import write_csv
from isogloss.corpus.text import read_text
from isogloss.diarization.writing import write_textgrid
from isogloss.recipe.settings import DEFAULT_RECOGNISER, Recognition

TIER = "items"
SHORTEST_S = 0.04


def read_items(path: Path) -> dict[str, list[str]]:
    """Each item's words. A line of a list is an item, and so is each word of a passage."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a text file with the list or the passage.")
    lines = [
        re.sub(r"^\s*\d+[.)]\s", "", line) for line in read_text(path, ReadOptions()).splitlines()
    ]
    entries = list(filter(None, map(comparable, lines)))
    if len(entries) == 1 or (entries and np.mean(list(map(len, entries))) > MOST_WORDS):
        entries = [[word] for entry in entries for word in entry]
    if len(entries) < 2:
        raise InputError(
            f"{path} has under two words. Give the list, an item a line, or the passage."
        )
    seen, items = Counter[str](), {}
    for words in entries:
        seen[name := " ".join(words)] += 1
        items[name + f" ({seen[name]})" * (seen[name] > 1)] = words
    return items


def cut_tapes(corpus: Corpus, items: dict[str, list[str]], language: str | None) -> pd.DataFrame:
    """A row for each item on each tape: with its `row`, `speaker`, `start` and `end`."""
    transcriber = Transcriber.build(Recognition((DEFAULT_RECOGNISER,), language=language, beams=1))

    def cut(clip: Clip) -> Sequence[tuple[float, float]]:
        try:
            # Where pauses part as many stretches as there are items, they are surer than words.
            if len(stretches := _stretches(clip)) == len(items):
                return stretches
            words = transcriber.align(
                clip, silero_vad(), [w for own in items.values() for w in own]
            )
        except AudioError:  # which is reported once its features are missed
            return []
        ends = list(accumulate(map(len, items.values()))) if words else []
        return [(words[a].start_s, words[b - 1].end_s) for a, b in pairwise([0, *ends])]

    found = track(parallel(cut, corpus.clips()), "Aligning", len(corpus))
    rows = [
        (row, speaker, item, *span)
        for row, (speaker, spans) in enumerate(zip(corpus.table["speaker"], found, strict=True))
        for item, span in zip(items, spans, strict=False)
        if span[1] - span[0] >= SHORTEST_S  # else it was skipped
    ]
    return pd.DataFrame(rows, columns=["row", "speaker", "item", "start", "end"])


def _stretches(clip: Clip) -> list[tuple[float, float]]:
    frames = [
        n for window in silero_vad().windows(clip, 30, Meter()) for n in window.frames.tolist()
    ]
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1) if frames else []
    return [
        (clip.start_s + run[0] * VAD_FRAME_S, clip.start_s + (run[-1] + 1) * VAD_FRAME_S)
        for run in runs
    ]


def write_cuts(corpus: Corpus, said: pd.DataFrame, folder: Path) -> None:
    """A TextGrid for each tape, and a table by which `distances` reads them back."""
    (folder / "textgrids").mkdir()
    rows = said.groupby("row")
    tapes = corpus.table.iloc[list(rows.groups)].drop(
        columns=[ORIGIN, "start", "end", "text", "item"], errors="ignore"
    )
    names = [f"textgrids/{stem}.TextGrid" for stem in distinct_stems(tapes["path"])]
    for name, (_, own) in zip(names, rows, strict=True):
        starts = own["start"].round(3).to_numpy()
        ends = np.minimum(own["end"].round(3), np.append(starts[1:], np.inf))
        turns = list(map(Turn, starts.tolist(), ends.tolist(), own["item"], strict=True))
        write_textgrid({TIER: turns}, turns[-1].end_s, folder / name)
    paths = [str(Path(path).absolute()) for path in tapes["path"]]
    write_csv(tapes.assign(path=paths, annotation=names, tier=TIER), folder / "tapes.csv")
