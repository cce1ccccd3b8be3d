"""Tells the informant from the interviewer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array

SAME_VOICE = 0.87  # the cosine from which two recordings' voices are one person's
LIKE_SAMPLE = 0.75  # a sample may come from another microphone, and one of the voices must be it
MARGIN = 0.02
WITNESSES = 3  # the other informants' recordings that a recurring voice is looked for in


@dataclass(frozen=True)
class Roles:
    informant: int
    interviewer: int | None
    rule: str


def assign_roles(
    embeddings: Sequence[Array], informants: Sequence[str], samples: Array
) -> list[Roles]:
    """`embeddings` has each recording's voices, the most talkative first."""
    owners = np.repeat(
        np.unique(informants, return_inverse=True)[1], [len(own) for own in embeddings]
    )
    everyone = np.concatenate(embeddings)
    roles = []
    for own, owner in zip(embeddings, np.unique(informants, return_inverse=True)[1], strict=True):
        # An informant who was recorded twice also recurs, so only others' recordings count.
        matches = np.zeros((owners.max(initial=owner) + 1, len(own)))
        np.maximum.at(matches, owners[owners != owner], everyone[owners != owner] @ own.T)
        witnesses = np.sort(matches, axis=0)[-max(min(WITNESSES, len(matches) // 3), 1) :]
        rules = {
            "sample": ((samples @ own.T).max(axis=0, initial=0), LIKE_SAMPLE),
            "recurring-voice": (witnesses.mean(axis=0), SAME_VOICE),
        }
        roles.append(_decide(rules) if len(own) > 1 else Roles(0, None, "one-voice"))
    return roles


def _decide(rules: dict[str, tuple[Array, float]]) -> Roles:
    for rule, (likeness, least) in rules.items():
        interviewer = int(likeness.argmax())
        unlike = np.flatnonzero(likeness < likeness[interviewer] - MARGIN)
        if likeness[interviewer] >= least and len(unlike):
            return Roles(int(unlike[0]), interviewer, rule)
    return Roles(0, 1, "talks-most")
