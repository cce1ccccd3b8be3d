"""One recording on its way through `prepare`: who is kept, and which clips they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.speech import TICK_S
from isogloss.base.arrays import Array
from isogloss.corpus.annotations import Turn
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
        turns: list[Turn] = []
        for start, end, text in own.sort_values("start")[["start", "end", "text"]].itertuples(
            index=False
        ):
            start, end = max(start, turns[-1].end_s if turns else 0), min(end, duration_s)
            turns += [Turn(start, end, text)] if end > start else []
        labels = own.iloc[0][columns].to_dict()
        namesakes = sum(speaker.labels["speaker"] == labels["speaker"] for speaker in speakers)
        tier = labels["speaker"] + (f" {namesakes + 1}" if namesakes else "")
        stretches = spans.union([np.reshape([turn[:2] for turn in turns], (-1, 2))], JOIN_S)
        speakers.append(Speaker(labels, tier, "annotation", turns, stretches))
    return speakers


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
