"""Tells informants from interviewers, and finds the informants who were recorded twice."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.corpus.roles import INFORMANT, INTERVIEWER, OTHER
from isogloss.diarization.counting import FEWEST_OTHERS
from isogloss.diarization.diarizer import PAUSE_S, Diarization

# Cosines between voices. A sample may come from another microphone, so it needs least.
LIKE_SAMPLE, ALIKE, SAME = 0.75, 0.88, 0.925
MARGIN = 0.03
LONG_S = 5.0
BRIEF, FLUENT = 0.5, 0.7  # shares of a voice in long turns: an interviewer's, an informant's
EQUAL = 0.25  # of all speech: someone who converses has more
SLIGHT = 0.04
MOST = 0.65  # an interviewer with more may be two people
# By rule: why a voice is left out, and why the others are kept.
REASONS = {
    "one-voice": ("", "It is the only voice."),
    "count": ("", "There are no more voices than informants."),
    "sample": ("It is like the interviewer's sample.", "Another is like the interviewer's sample."),
    "recurring-voice": (
        "It is also in other informants' recordings.",
        "Another voice recurs as the interviewer.",
    ),
    "no-interviewer": ("", "Every voice talks at length, and none recurs as an interviewer."),
    "talks-most": ("It has the fewest long turns.", "Another voice has fewer long turns."),
    "surplus": ("The stated number of informants talk more.", ""),
    "says-little": ("It says too little to learn from.", ""),
    "annotation": ("Your table or transcript says so.",) * 2,
}


class Role(NamedTuple):
    name: str
    rule: str
    is_sure: bool = True


def reason(role: Role) -> str:
    return REASONS[role.rule][role.name == INFORMANT]


class Recurrence:
    """Every voice of a corpus, to look for each in the other recordings."""

    def __init__(
        self, recordings: Sequence[Diarization], people: Sequence[Collection[str]]
    ) -> None:
        self._recordings, self._people = recordings, people
        self._everyone = np.concatenate([one.embeddings for one in recordings], dtype=np.float32)
        self._where = defaultdict[str, list[int]](list)
        for at, name in ((at, name) for at, own in enumerate(people) for name in own):
            self._where[name].append(at)
        self._sizes = np.array(list(map(len, recordings)))

    def likeness(self, at: int) -> Array:
        """(recordings, its voices): that of each other recording's most similar voice."""
        found = np.zeros((len(self._sizes), self._sizes[at]))
        owners = np.arange(len(self._sizes)).repeat(self._sizes)
        np.maximum.at(found, owners, self._everyone @ self._recordings[at].embeddings.T)
        found[at] = 0
        return found

    def with_others(self, at: int, likeness: Array, partner: float) -> Array:
        """Only where a voice is in other company, since a tape's second side has all of them."""
        known = np.zeros(len(self._sizes), bool)
        known[[other for name in self._people[at] for other in self._where[name]]] = True
        matched = likeness >= partner
        is_new = (matched.sum(axis=1, keepdims=True) == matched) & ~known[:, None]
        return np.asarray(np.sort(likeness * is_new * (self._sizes > 1)[:, None], axis=0)[::-1])


def assign_roles(
    recordings: Sequence[Diarization],
    informants: Sequence[int | None],
    people: Sequence[Collection[str]],
    samples: Array,
) -> list[list[Role]]:
    """A role for each voice. `informants` has their number and `people` their ids, where known."""
    recurrence, roles = Recurrence(recordings, people), []
    for at, (recording, stated) in enumerate(zip(recordings, informants, strict=True)):
        if len(recording) < 2:
            roles.append([Role(INFORMANT, "one-voice")] * len(recording))
            continue
        likeness = recurrence.likeness(at)
        evidence = _Evidence(
            *_manner(recording),
            (samples @ recording.embeddings.T).max(axis=0, initial=0),
            np.pad(recurrence.with_others(at, likeness, ALIKE), ((0, 1), (0, 0))),
            recurrence.with_others(at, likeness, SAME)[0],
            bool(people[at]),
        )
        roles.append(list(_roles(evidence, stated)))
    return roles


class _Evidence(NamedTuple):
    """Of each voice of a recording."""

    share: Array  # of the speech
    long_s: Array
    long_share: Array  # of its own speech
    sample: Array  # its likeness to one
    witnesses: Array  # (recordings, voices): its likeness where the company is plainly another
    elsewhere: Array  # its best likeness where the company may be another
    is_named: bool  # whether ids show which recordings have other informants

    @property
    def is_brief(self) -> Array:
        return self.long_share < BRIEF


def _manner(recording: Diarization) -> tuple[Array, Array, Array]:
    turns = [np.diff(spans.union([own], PAUSE_S))[:, 0] for own in recording.turns]
    all_s = np.array([own.sum() for own in turns])
    long_s = np.array([own[own >= LONG_S].sum() for own in turns])
    return all_s / all_s.sum(), long_s, long_s / all_s


def _roles(voices: _Evidence, stated: int | None) -> Iterator[Role]:
    first, rule, is_sure = _interviewer(voices)
    if stated and stated >= len(voices.share) and (rule == "talks-most" or not is_sure):
        yield from [Role(INFORMANT, "count")] * len(voices.share)
        return
    converses = voices.long_share[first] >= FLUENT and voices.share[first] >= EQUAL
    # Only among several recordings does it say something that a voice does not recur.
    if (
        rule == "talks-most"
        and converses
        and not stated
        and len(voices.witnesses) > FEWEST_OTHERS + 1
    ):
        yield from [Role(INFORMANT, "no-interviewer")] * len(voices.share)
        return
    asks = (voices.sample >= SAME) | (voices.is_brief & (voices.witnesses[1] >= SAME))
    asks[first] = True
    if asks.all() or (stated and (~asks).sum() < stated):
        asks = np.arange(len(asks)) == first
    for voice, rank in enumerate(np.cumsum(~asks)):
        if asks[voice]:
            yield Role(INTERVIEWER, rule, is_sure)
        elif stated and rank > stated:
            yield Role(OTHER, "surplus", False)
        elif not stated and rank > 1 and voices.share[voice] < SLIGHT:
            yield Role(OTHER, "says-little", False)
        else:
            yield Role(INFORMANT, rule, is_sure)


def _interviewer(voices: _Evidence) -> tuple[int, str, bool]:
    """By its manner, unless a sample or other recordings plainly say otherwise."""
    # A cough or a passer-by is briefer still than an interviewer who asks questions.
    keys = voices.share, voices.long_s, voices.share < SLIGHT, ~voices.is_brief
    guess, like = int(np.lexsort(keys)[0]), int(voices.sample.argmax())
    if voices.sample[like] >= max(LIKE_SAMPLE, voices.sample[guess] + MARGIN * (like != guess)):
        is_sure = like == guess or voices.sample[like] >= ALIKE
        return like, "sample", bool(is_sure and voices.share[like] < MOST)
    # One other recording may be an informant's second visit, if our guess sounds like asking.
    enough = voices.witnesses[int(voices.is_brief[guess] and not voices.is_named)]
    if enough[like := int(enough.argmax())] >= max(SAME, voices.elsewhere[guess] + MARGIN):
        return (
            like,
            "recurring-voice",
            bool(voices.witnesses[1, like] >= SAME and voices.share[like] < MOST),
        )
    if voices.elsewhere[guess] >= ALIKE:
        return guess, "recurring-voice", True
    return guess, "talks-most", False
