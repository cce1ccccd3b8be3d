"""One recording on its way through `prepare`: who is kept, and which clips they give."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.speech import TICK_S
from isogloss.base.arrays import Array
from isogloss.corpus.annotations import Turn, read_tiers
from isogloss.corpus.corpus import ORIGIN
from isogloss.speech import spans
from isogloss.speech.cutting import Lengths, cut
from isogloss.speech.interviews import Interview
from isogloss.speech.roles import Roles
from isogloss.speech.voices import alone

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
        loudness[(ends / TICK_S).astype(int).clip(0, len(loudness) - 1)] = -1
        clips = []
        for start, end in cut(self.stretches, loudness, lengths).tolist():
            inside = self.turns[
                np.searchsorted(ends, start + TICK_S) : np.searchsorted(starts, end - TICK_S)
            ]
            if inside:
                whole = inside[0].start_s >= start - TICK_S and inside[-1].end_s <= end + TICK_S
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
        turns = _in_a_row(own[["start", "end", "text"]].itertuples(index=False), duration_s)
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
    own = (t for t in tiers if len(t.media) != 1 or Path(t.media[0]).stem == recording.name)
    return {t.name: _in_a_row(t.turns, math.inf) for t in own if t.name not in kept}


def _in_a_row(marked: Iterable[tuple[float, float, str]], duration_s: float) -> list[Turn]:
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
    return Speaker(labels, "informant", roles.rule, as_turns(stretches), stretches), everyone


def as_turns(stretches: Array) -> list[Turn]:
    return [Turn(start, end, "") for start, end in stretches.round(3).tolist()]
