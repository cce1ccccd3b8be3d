"""Leaves a recording's main informant alone in it, as `prepare` left those in training."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from isogloss.audio.clip import RATE, AudioError, Clip
from isogloss.audio.decode import read_blocks
from isogloss.base import spans
from isogloss.base.errors import Finding
from isogloss.base.files import Paths
from isogloss.base.progress import tell
from isogloss.base.threads import parallel
from isogloss.diarization.interviews import Interview, interviews_in, sample_embeddings
from isogloss.diarization.roles import reason

MONOLOGUE_S = 10  # a recording up to this long is taken for one person's

type LeftOut = list[dict[str, str | float]]


class Informant(NamedTuple):
    clip: Clip  # with all other voices muted
    left_out: LeftOut


def main_informants(
    clips: Sequence[Clip],
    interviewers: Paths,
    segmentation: bytes | None = None,
    people: Sequence[Collection[str]] = (),
) -> list[Informant]:
    """`people` has each clip's speaker, where that is known."""
    found, samples = [Informant(clip, []) for clip in clips], sample_embeddings(interviewers)
    if whole := [at for at, is_whole in enumerate(parallel(_is_interview, clips)) if is_whole]:
        known = [people[at] for at in whole if people]
        interviews = interviews_in([clips[at] for at in whole], samples, segmentation, known)
        for at, interview in zip(whole, interviews, strict=True):
            if len(interview.roles) > 1:
                found[at] = _main_informant(clips[at], interview)
    return found


def _is_interview(clip: Clip) -> bool:
    try:
        return clip.end_s is None and len(next(read_blocks(clip), ())) > MONOLOGUE_S * RATE
    except AudioError:  # whoever reads the clip next reports it
        return False


def _main_informant(clip: Clip, interview: Interview) -> Informant:
    main, turns = interview.informants[0], interview.voices.turns
    others = [voice for voice in range(len(turns)) if voice != main]
    left_out: LeftOut = [
        {
            "voice": f"voice {voice + 1}",
            "role": interview.roles[voice].name,
            "speech_s": round(spans.seconds(turns[voice]), 2),
        }
        for voice in others
    ]
    tell(_told(clip, interview, left_out))
    muted = (clip.start_s + spans.union(turns[voice] for voice in others)).round(3)
    return Informant(replace(clip, muted=tuple(map(tuple, muted.tolist()))), left_out)


def _told(clip: Clip, interview: Interview, left_out: LeftOut) -> Iterator[Finding]:
    role = interview.roles[main := interview.informants[0]]
    whom = " and ".join(f"{v['voice']} ({v['role']}, {v['speech_s']:.0f} s)" for v in left_out)
    message = f"{clip.audio}: the answer is for voice {main + 1}, without {whom}. "
    if role.is_sure:
        yield Finding("voices-left-out", message + reason(role))
    else:
        yield Finding(
            "informant-guessed",
            f"{message}{reason(role)} That is a guess: --each-voice answers for each voice, and "
            "--interviewer takes a sample of the interviewer in this recording.",
        )
