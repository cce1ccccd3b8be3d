"""Writes turns for Praat and for diarization tools, and cleaned audio."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import av
from praatio import textgrid

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read_blocks
from isogloss.base.arrays import Array
from isogloss.corpus.annotations import UNTRANSCRIBED, Turn


def write_textgrid(tiers: Mapping[str, Sequence[Turn]], duration_s: float, path: Path) -> None:
    end_s = max([duration_s, *(turn.end_s for turns in tiers.values() for turn in turns)])
    grid = textgrid.Textgrid(0, end_s)
    for name, turns in tiers.items():
        intervals = [
            (start, end, text or UNTRANSCRIBED) for start, end, text in turns if end > start
        ]
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_rttm(turns: Mapping[str, Array], path: Path) -> None:
    ordered = sorted(
        (start, end, "_".join(name.split()))
        for name, own in turns.items()
        for start, end in own.tolist()
    )
    recording = "_".join(path.stem.split())
    lines = (
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
        for start, end, name in ordered
    )
    path.write_text("".join(lines), "utf-8")


def write_flac(clip: Clip, path: Path) -> None:
    with av.open(f"file:{path}", "w", "flac") as file:
        stream = file.add_stream("flac", RATE, layout="mono")
        for wave in read_blocks(clip):
            frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            frame.sample_rate = RATE
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
