"""Writes a prepared corpus: each recording's audio and turns, and the tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base import spans
from isogloss.base.files import MANIFEST, relative
from isogloss.corpus.tables import write_csv
from isogloss.diarization.cleaning import INTERVIEWER, cleaned, parse_steps
from isogloss.diarization.cutting import Lengths
from isogloss.diarization.interviews import Interview
from isogloss.diarization.recordings import (
    Recording,
    as_turns,
    found_speaker,
    marked_speakers,
    other_tiers,
)
from isogloss.diarization.roles import Roles
from isogloss.diarization.writing import write_flac, write_rttm, write_textgrid

type Row = dict[str, Any]


def write_cleaned(recording: Recording, steps: Sequence[str], draft: Path) -> Recording:
    """Audio is written only when its sound changes."""
    had = parse_steps(recording.rows.get("cleaning", ()))
    source, missing = Path(str(recording.clip.audio)), set(steps) - {*had, INTERVIEWER}
    if not missing and not (had and (source.parent.parent / MANIFEST).exists()):
        return recording
    path = draft / "audio" / f"{recording.name}.flac"
    path.parent.mkdir(exist_ok=True)
    write_flac(cleaned(recording.clip, missing), path)  # an earlier output may be replaced
    return Recording(
        recording.name,
        Clip(path),
        recording.rows.assign(cleaning=" ".join(parse_steps([*had, *steps]))),
    )


def write_turns(
    recording: Recording, interview: Interview, roles: Roles, lengths: Lengths, draft: Path
) -> tuple[list[Row], list[Row]]:
    """Write the recording's turns. Gives a row for each speaker kept, and for each clip."""
    if recording.is_marked:
        speakers = marked_speakers(recording, interview.duration_s)
        everyone = {speaker.tier or "speaker": speaker.stretches for speaker in speakers}
    else:
        informant, everyone = found_speaker(recording, interview, roles)
        speakers = [informant]
    tiers = {speaker.tier or "speaker": speaker.turns for speaker in speakers}
    tiers = tiers | other_tiers(recording, tiers) if recording.is_marked else tiers
    tiers |= {name: as_turns(own) for name, own in everyone.items() if name not in tiers}
    annotation = f"turns/{recording.name}.TextGrid"
    write_textgrid(tiers, interview.duration_s, draft / annotation)
    write_rttm(everyone, draft / f"turns/{recording.name}.rttm")

    source = {
        "path": relative(Path(str(recording.clip.audio)), draft),
        "channel": recording.clip.channel,
    }
    speaker_rows, clip_rows = [], []
    for speaker in speakers:
        clips, labels = (
            speaker.clips(interview.loudness, lengths),
            {"recording": recording.name, **speaker.labels},
        )
        clip_rows += [
            {**source, "start": start, "end": end, **labels, "text": text}
            for start, end, text in clips
        ]
        sizes = {
            "voices": len(everyone),
            "speech_s": spans.seconds(speaker.stretches),
            "kept_s": sum(end - start for start, end, _ in clips),
        }
        speaker_rows.append(
            {
                **source,
                "annotation": annotation,
                "tier": speaker.tier or "speaker",
                "rule": speaker.rule,
                **labels,
                **sizes,
            }
        )
    return speaker_rows, clip_rows


def write_tables(clips: pd.DataFrame, speakers: pd.DataFrame, draft: Path) -> None:
    write_csv(_filled(clips), draft / "corpus.csv")
    sizes = ["voices", "speech_s", "kept_s"]
    write_csv(_filled(speakers.drop(columns=sizes)), draft / "recordings.csv")


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]
