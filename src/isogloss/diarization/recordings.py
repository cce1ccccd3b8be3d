"""One recording on its way through `prepare`: who is kept, and which clips they give."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import VAD_FRAME_S, Clip
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import distinct_stems, folded
from isogloss.corpus.annotations import Turn, read_tiers
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.diarization.cleaning import INTERVIEWER, parse_steps
from isogloss.diarization.cutting import Lengths, cut
from isogloss.diarization.interviews import Interview
from isogloss.diarization.roles import Roles
from isogloss.diarization.voices import alone

JOIN_S = 0.2  # marked turns this close, such as words, are one stretch
OF_A_TURN = ["path", "channel", "start", "end", "text", "annotation", "tier", "rule", ORIGIN]


@dataclass(frozen=True, eq=False)
class Recording:
    name: str  # unique, and fit to be a file's
    clip: Clip
    rows: pd.DataFrame

    @property
    def is_marked(self) -> bool:
        """Whether the corpus already says when its speakers speak."""
        return bool(self.rows["end"].notna().any())


def recordings_of(corpus: Corpus) -> Iterator[Recording]:
    """Each file, or each of its channels, with its rows."""
    blanks = {"start": np.nan, "end": np.nan, "text": ""}
    table = corpus.table.assign(
        **{column: corpus.table.get(column, blank) for column, blank in blanks.items()},
        speaker=corpus.given_speakers,  # made-up ids must not pass for real ones in the new table
    )
    clips, keys = corpus.clips(), [column for column in ("path", "channel") if column in table]
    members = list(table.groupby(keys, sort=False, dropna=False).indices.values())
    names = distinct_stems(table["path"].iat[rows[0]] for rows in members)
    for name, rows in zip(names, members, strict=True):
        clip, own = replace(clips[rows[0]], start_s=0.0, end_s=None), table.iloc[rows]
        if own["end"].isna().all() and (len(own) > 1 or own["start"].gt(0).any()):
            raise InputError(
                f"{own[ORIGIN].iat[-1]}: {clip.audio} is listed twice, or with a start and no end. "
                "List a recording once, or give its rows a start and an end."
            )
        yield Recording(name, clip, own)


@dataclass(frozen=True, eq=False)
class Speaker:
    """Someone whose speech is kept."""

    labels: dict[str, Any]
    tier: str
    rule: str
    turns: list[Turn]  # none overlaps another, nor another person's that was found
    stretches: Array

    def clips(self, loudness: Array, lengths: Lengths) -> list[Turn]:
        """Cut between turns where possible. A clip that splits a turn gets no text."""
        starts, ends = np.reshape([turn[:2] for turn in self.turns], (-1, 2)).T
        loudness = loudness.copy()
        loudness[(ends / VAD_FRAME_S).astype(int).clip(0, len(loudness) - 1)] = -1
        clips = []
        for start, end in cut(self.stretches, loudness, lengths).tolist():
            inside = self.turns[
                np.searchsorted(ends, start + VAD_FRAME_S) : np.searchsorted(
                    starts, end - VAD_FRAME_S
                )
            ]
            if inside:
                whole = (
                    inside[0].start_s >= start - VAD_FRAME_S
                    and inside[-1].end_s <= end + VAD_FRAME_S
                )
                clips.append(
                    Turn(
                        round(start, 3),
                        round(end, 3),
                        " ".join(t.text for t in inside).strip() if whole else "",
                    )
                )
        return clips


def marked_speakers(recording: Recording, duration_s: float) -> list[Speaker]:
    rows = recording.rows.fillna({"start": 0.0, "end": duration_s})
    columns = [column for column in rows if column not in OF_A_TURN]
    speakers: list[Speaker] = []
    for _, own in rows.groupby(columns, sort=False, dropna=False):
        turns = _without_overlap(own[["start", "end", "text"]].itertuples(index=False), duration_s)
        labels = own.iloc[0][columns].to_dict()
        tier = own.iloc[0].get("tier") or labels["speaker"]
        tier += f" {len(speakers) + 1}" if tier in (speaker.tier for speaker in speakers) else ""
        stretches = spans.union([np.reshape([turn[:2] for turn in turns], (-1, 2))], JOIN_S)
        speakers.append(Speaker(labels, tier, "annotation", turns, stretches))
    return speakers


def other_tiers(recording: Recording, kept: Collection[str]) -> dict[str, list[Turn]]:
    """The annotation's other main tiers, which a person needs in order to correct the turns."""
    files = {Path(name) for name in recording.rows.get("annotation", ()) if name}
    tiers = (tier for file in files for tier in read_tiers(file) if tier.main)
    # An RTTM file may describe many recordings.
    own = (t for t in tiers if folded(t.recording) in ("", folded(recording.name)))
    audio = str(recording.clip.audio)
    return {
        t.name: _without_overlap(t.turns_in(audio), math.inf) for t in own if t.name not in kept
    }


def _without_overlap(marked: Iterable[tuple[float, float, str]], duration_s: float) -> list[Turn]:
    """Praat lets no two intervals of a tier overlap."""
    turns: list[Turn] = []
    for start, end, text in sorted(marked):
        start, end = max(start, turns[-1].end_s if turns else 0), min(end, duration_s)
        turns += [Turn(start, end, text)] if end > start else []
    return turns


def found_speaker(
    recording: Recording, interview: Interview, roles: Roles
) -> tuple[Speaker, dict[str, Array]]:
    """The informant, and everyone's turns by role."""
    names = {roles.interviewer: "interviewer", roles.informant: "informant"}
    everyone = {
        names.get(voice, f"voice {voice + 1}"): own for voice, own in enumerate(interview.turns)
    }
    stretches = alone(interview.turns, roles.informant)
    labels = recording.rows.iloc[0].drop(OF_A_TURN, errors="ignore").to_dict()
    if len(everyone) > 1:
        labels["cleaning"] = " ".join(parse_steps([labels.get("cleaning", ""), INTERVIEWER]))
    return Speaker(labels, "informant", roles.rule, as_turns(stretches), stretches), everyone


def as_turns(stretches: Array) -> list[Turn]:
    return [Turn(start, end, "") for start, end in stretches.round(3).tolist()]
