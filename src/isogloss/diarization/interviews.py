"""Finds the voices of several recordings and their roles, for `prepare` and `predict` alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.decode import read_blocks
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import Paths
from isogloss.base.names import as_list, on_disk
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.roles import INFORMANT, INTERVIEWER
from isogloss.diarization.counting import count_voices, counts_to_try
from isogloss.diarization.diarizer import SILENCE, Diarization, diarizations
from isogloss.diarization.listening import speech_in
from isogloss.diarization.roles import Role, assign_roles
from isogloss.diarization.segmentation import segment
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embedding


@dataclass(frozen=True, eq=False)
class Interview:
    voices: Diarization
    roles: list[Role]

    @property
    def informants(self) -> list[int]:
        """The main one first."""
        return [voice for voice, role in enumerate(self.roles) if role.name == INFORMANT]

    @property
    def names(self) -> list[str]:
        """By role, and numbered where several have one."""
        roles = [role.name for role in self.roles]
        return [
            f"voice {voice + 1}"
            if role not in (INFORMANT, INTERVIEWER)
            else f"{role} {roles[: voice + 1].count(role)}"
            if roles.count(role) > 1
            else role
            for voice, role in enumerate(roles)
        ]


def settle(
    options: Sequence[Sequence[Diarization]],
    informants: Sequence[int | None],
    people: Sequence[Collection[str]],
    samples: Array,
) -> list[Interview]:
    """From each recording's diarizations, its informants' number and their ids, where known."""
    chosen = count_voices(options, informants)
    return list(
        map(Interview, chosen, assign_roles(chosen, informants, people, samples), strict=True)
    )


def interviews_in(
    clips: Sequence[Clip],
    samples: Array,
    segmentation: bytes | None = None,
    people: Sequence[Collection[str]] = (),
) -> list[Interview]:
    """A clip that cannot be read has no voices, and whoever reads it next reports it."""

    def diarize(clip: Clip) -> list[Diarization]:
        try:
            cells = segment(read_blocks(clip), segmentation)
        except AudioError:
            return [SILENCE]
        return diarizations(cells, counts_to_try(None, None))

    options = list(track(parallel(diarize, clips), "Finding voices", len(clips), "recording"))
    return settle(options, [None] * len(clips), people or [()] * len(clips), samples)


def sample_embeddings(paths: Paths) -> Array:
    """Of recordings that each hold an interviewer alone."""
    found = []
    for path in as_list(paths):
        try:
            speech = speech_in(clip := Clip(on_disk(Path(path))))
        except AudioError as error:
            raise InputError(f"{path}: {error}") from error
        if not len(speech):
            raise InputError(
                f"{path}: no speech was found in it. Give ten seconds of the interviewer alone."
            )
        found.append(speaker_embedding(clip, spans.union([speech], 0.5)))
    return np.reshape(found, (-1, WIDTH))
