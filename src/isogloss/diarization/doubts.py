"""What a person should check by ear, after `prepare`."""

from collections.abc import Iterator, Sequence

from isogloss.base.errors import Finding
from isogloss.base.wording import listing
from isogloss.corpus.roles import OTHER
from isogloss.diarization.diarizer import DIFFERENT
from isogloss.diarization.speakers import Cut

# By kind: what is doubtful, and the remedy.
DOUBTS = {
    "missing-informant": (
        "Fewer informants were found than are stated",
        "Correct the roles, or state the number of voices with --voices.",
    ),
    "like-voices": (
        "Two voices are so alike that they may be one person's",
        "If they are, give both the same `role` and `speaker`.",
    ),
    "many-voices": (
        "A voice is left out that may be an informant's",
        "To keep it, give it the role `informant`.",
    ),
    "informant-guessed": (
        "The roles are a guess",
        "Correct them, or give a sample of the interviewer's voice with --interviewer.",
    ),
    "no-interviewer": (
        "No interviewer was found",
        "If one speaks, their words are in an informant's clips: correct the roles or the turns.",
    ),
    "which-voice": (
        "The sheet's informants differ, and each voice has only the labels that they share",
        "Give each voice its `speaker` from the sheet.",
    ),
    "no-clips": ("An informant has no stretch that is long enough", "Lower --lengths."),
}


def doubts_about(cut: Cut) -> list[str]:
    """Their kinds, the gravest first."""
    roles = [speaker.role for speaker in cut.clips]
    kept = [clips for speaker, clips in cut.clips.items() if speaker.is_kept]
    labels = cut.recording.sheet.drop(columns="speaker")
    found = {
        "missing-informant": len(kept) < (cut.informants or 0),
        "like-voices": cut.likeness >= DIFFERENT,
        "many-voices": any(role.rule in ("surplus", "says-little") for role in roles),
        "informant-guessed": any(not role.is_sure and role.name != OTHER for role in roles),
        "no-interviewer": any(role.rule in ("count", "no-interviewer") for role in roles),
        "which-voice": cut.is_open and len(labels.drop_duplicates()) > 1,
        "no-clips": not all(kept),
    }
    return [kind for kind in DOUBTS if found[kind]]


def doubt_findings(cuts: Sequence[Cut]) -> Iterator[Finding]:
    doubts = {cut.recording.name: doubts_about(cut) for cut in cuts}
    for kind, (what, remedy) in DOUBTS.items():
        if names := [name for name, kinds in doubts.items() if kind in kinds]:
            yield Finding(kind, f"{what}, in: {listing(names)}. {remedy}")
