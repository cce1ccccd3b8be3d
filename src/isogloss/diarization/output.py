"""Writes a prepared corpus: each recording's audio and turns, and the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base import spans
from isogloss.base.files import MANIFEST, relative
from isogloss.corpus.annotations import Turn
from isogloss.corpus.corpus import TOGETHER
from isogloss.corpus.tables import write_csv
from isogloss.corpus.voice_table import SHEET
from isogloss.diarization.cleaning import INTERVIEWER, cleaned, parse_steps
from isogloss.diarization.linking import held_out_with
from isogloss.diarization.recordings import Recording
from isogloss.diarization.speakers import Cut, Speaker
from isogloss.diarization.writing import write_flac, write_rttm, write_textgrid

SIZES = ["voices", "speech_s", "kept_s"]


def write_cleaned(recording: Recording, steps: Sequence[str], draft: Path) -> Recording:
    """Audio is written only when its sound changes."""
    had = parse_steps(recording.rows.get("cleaning", ()))
    source, missing = Path(str(recording.clip.audio)), set(steps) - {*had, INTERVIEWER}
    if not missing and not (had and (source.parent.parent / MANIFEST).exists()):
        return recording
    path = draft / "audio" / f"{recording.name}.flac"
    path.parent.mkdir(exist_ok=True)
    write_flac(cleaned(recording.clip, missing), path)  # an earlier output may be replaced
    rows = recording.rows.assign(cleaning=" ".join(parse_steps([*had, *steps])))
    return replace(recording, clip=Clip(path), rows=rows)


def write_prepared(cuts: Sequence[Cut], draft: Path, out: Path) -> pd.DataFrame:
    """Gives a row for each voice."""
    (draft / "turns").mkdir()
    voices = pd.DataFrame([row for cut in cuts for row in _write_turns(cut, draft, out)])
    voices[TOGETHER] = held_out_with(voices, cuts)
    turns = pd.DataFrame(
        [(row, *clip) for row, (_, _, clips) in enumerate(_everyone(cuts)) for clip in clips],
        columns=["row", "start", "end", "text"],
    )
    labels = voices.drop(columns=["annotation", "tier", "role", "rule", *SIZES])
    clips = labels.loc[turns["row"]].reset_index(drop=True).join(turns.drop(columns="row"))
    order = dict.fromkeys(["path", "channel", "start", "end", *clips])
    write_csv(_filled(clips[list(order)]), draft / "corpus.csv")
    minutes = {"minutes": voices["speech_s"] / 60, "minutes_kept": voices["kept_s"] / 60}
    listed = voices.drop(columns=SIZES).join(pd.DataFrame(minutes).round(2))
    first = ["recording", "tier", "role", "speaker", "rule", *minutes]
    write_csv(_filled(listed[list(dict.fromkeys([*first, *listed]))]), draft / "recordings.csv")
    if sheets := [cut.recording.sheet for cut in cuts if cut.is_open]:
        write_csv(
            _filled(pd.concat(sheets).drop(columns="cleaning", errors="ignore")), draft / SHEET
        )
    return voices


def _everyone(cuts: Sequence[Cut]) -> Iterator[tuple[Cut, Speaker, list[Turn]]]:
    return ((cut, speaker, clips) for cut in cuts for speaker, clips in cut.clips.items())


def _write_turns(cut: Cut, draft: Path, out: Path) -> Iterator[dict[str, Any]]:
    name, clip = cut.recording.name, cut.recording.clip
    audio, annotation = Path(str(clip.audio)), f"turns/{name}.TextGrid"
    write_textgrid({one.tier: one.turns for one in cut.clips}, cut.duration_s, draft / annotation)
    write_rttm({one.tier: one.speech for one in cut.clips}, draft / f"turns/{name}.rttm")
    for speaker, clips in cut.clips.items():
        yield {
            "path": relative(audio, draft if audio.is_relative_to(draft) else out),
            "channel": clip.channel,
            "annotation": annotation,
            "tier": speaker.tier,
            **speaker.labels,
            "role": speaker.role.name,
            "rule": speaker.role.rule,
            "voices": len(cut.clips),
            "speech_s": spans.seconds(speaker.stretches),
            "kept_s": sum(end - start for start, end, _ in clips),
        }


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]
