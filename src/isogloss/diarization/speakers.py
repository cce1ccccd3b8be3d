"""The people in one recording: who each is, and when they speak."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.audio.clip import VAD_FRAME_S
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.names import folded
from isogloss.corpus.annotations import Turn, read_tiers
from isogloss.corpus.roles import INFORMANT, INTERVIEWER, OTHER, is_interviewer
from isogloss.diarization.cleaning import parse_steps
from isogloss.diarization.cutting import Lengths, cut
from isogloss.diarization.interviews import Interview
from isogloss.diarization.recordings import OF_A_TURN, Recording
from isogloss.diarization.roles import Role

JOIN_S = 0.2  # marked turns this close, such as words, are one stretch


@dataclass(frozen=True, eq=False)
class Speaker:
    tier: str
    role: Role
    labels: dict[str, Any]
    turns: list[Turn]  # none overlaps another, nor another person's that was found
    speech: Array  # with the overlaps
    embedding: Array | None = None

    @property
    def is_kept(self) -> bool:
        return self.role.name == INFORMANT

    @property
    def stretches(self) -> Array:
        gap_s = JOIN_S if self.role.rule == "annotation" else 0
        return spans.union([_spans(self.turns)], gap_s)

    def clips(self, loudness: Array, lengths: Lengths) -> Iterator[Turn]:
        """Cut between turns where possible. A clip that splits a turn gets no text."""
        starts, ends = _spans(self.turns).T
        loudness = loudness.copy()
        loudness[(ends / VAD_FRAME_S).astype(int).clip(0, len(loudness) - 1)] = -1
        for start, end in cut(self.stretches, loudness, lengths).tolist():
            first, last = (
                np.searchsorted(ends, start + VAD_FRAME_S),
                np.searchsorted(starts, end - VAD_FRAME_S),
            )
            if first < last:
                whole = starts[first] >= start - VAD_FRAME_S and ends[last - 1] <= end + VAD_FRAME_S
                text = " ".join(turn.text for turn in self.turns[first:last]).strip()
                yield Turn(round(start, 3), round(end, 3), text * bool(whole))


@dataclass(frozen=True, eq=False)
class Cut:
    """A recording at the end of `prepare`."""

    recording: Recording
    duration_s: float
    clips: dict[Speaker, list[Turn]]  # of everyone in it; none for those who are left out
    informants: int | None = None  # as stated
    likeness: float = 0.0  # of the two voices that are most alike

    @property
    def is_open(self) -> bool:
        """Whether the user has yet to say which voice is which informant."""
        return len(self.recording.people) > 1 and not self.recording.is_marked


def found_speakers(recording: Recording, interview: Interview) -> Iterator[Speaker]:
    """Each gets the labels that all the recording's informants share."""
    labels, voices = recording.shared_labels(), interview.voices
    owner = labels.get("speaker", labels["recording"])
    if len(voices) > 1:
        labels["cleaning"] = " ".join(parse_steps([labels.get("cleaning", ""), INTERVIEWER]))
    for voice, (tier, role) in enumerate(zip(interview.names, interview.roles, strict=True)):
        name = owner if tier == INFORMANT or not owner else f"{owner}/{tier}"
        turns = [Turn(start, end, "") for start, end in voices.alone(voice).round(3).tolist()]
        own = _labels_for(role, labels, recording) | {"speaker": name * (role.name == INFORMANT)}
        yield Speaker(tier, role, own, turns, voices.turns[voice], voices.embeddings[voice])


def marked_speakers(recording: Recording, duration_s: float) -> list[Speaker]:
    rows = recording.rows.fillna({"start": 0.0, "end": duration_s})
    columns = [column for column in rows if column not in OF_A_TURN]
    speakers: dict[str, Speaker] = {}
    for _, own in rows.groupby(columns, sort=False, dropna=False):
        turns = _without_overlap(own[["start", "end", "text"]].itertuples(index=False), duration_s)
        labels = {"recording": recording.name, **own.iloc[0][columns].to_dict()}
        tier = own.iloc[0].get("tier") or labels["speaker"] or "speaker"
        tier += f" {len(speakers) + 1}" if tier in speakers else ""
        speakers[tier] = Speaker(tier, Role(INFORMANT, "annotation"), labels, turns, _spans(turns))
    return [
        *speakers.values(),
        *_unchosen(recording, {*speakers, *rows.get("tier", ())}, duration_s),
    ]


def _unchosen(recording: Recording, kept: Collection[str], duration_s: float) -> Iterator[Speaker]:
    """The annotation's other main tiers, which a person needs in order to correct the turns."""
    labels = recording.shared_labels() | {"speaker": ""}
    files = {Path(name) for name in recording.rows.get("annotation", ()) if name}
    tiers = {
        tier.name: tier
        for file in sorted(files)
        for tier in read_tiers(file)
        if tier.main and folded(tier.recording) in ("", folded(recording.name))
    }
    for tier in (tier for name, tier in tiers.items() if name not in kept):
        turns = _without_overlap(tier.turns_in(str(recording.clip.audio)), duration_s)
        role = Role(INTERVIEWER if is_interviewer(tier) else OTHER, "annotation")
        yield Speaker(tier.name, role, _labels_for(role, labels, recording), turns, _spans(turns))


def _labels_for(role: Role, labels: dict[str, Any], recording: Recording) -> dict[str, Any]:
    """A named informant's labels are not a bystander's, whom the user may yet choose to keep."""
    if role.name != OTHER or len(recording.people) != 1:
        return labels
    return {name: labels[name] for name in ("recording", "cleaning") if name in labels} | {
        "speaker": ""
    }


def _without_overlap(marked: Iterable[tuple[float, float, str]], duration_s: float) -> list[Turn]:
    """Praat lets no two intervals of a tier overlap."""
    turns: list[Turn] = []
    for start, end, text in sorted(marked):
        start, end = max(start, turns[-1].end_s if turns else 0), min(end, duration_s)
        turns += [Turn(start, end, text)] if end > start else []
    return turns


def _spans(turns: list[Turn]) -> Array:
    return np.reshape([turn[:2] for turn in turns], (-1, 2))
