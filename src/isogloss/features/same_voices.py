"""Finds the speakers' ids that share a voice, from a few seconds of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from isogloss.audio.clip import RATE, AudioError, Clip, fingerprint
from isogloss.audio.inspection import Meter
from isogloss.audio.mel import HOP
from isogloss.audio.silero import silero_vad
from isogloss.base.arrays import Array, unit_length
from isogloss.base.cache import cache_folder, cache_key, recalled, remember, trim_cache
from isogloss.base.clusters import k_means
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.diarization.speaker_embedding import PIECE, VERSION, WIDTH, speaker_embeddings
from isogloss.features.cache import Entry

CACHE = "voices"
SAMPLE_S, LEAST_S = 6.0, 1.5
# Cosines. A trimmed copy passes `SAME`, and two people pass `ALIKE` in one pair of thousands.
# Where most ids have a twin within `NEAR`, they are clips and not people. `LOOSELY` then joins most
# clips of one speaker, and some strangers.
SAME, ALIKE, NEAR, LOOSELY = 0.925, 0.89, 0.855, 0.78
BLOCK = 3000  # ids that are all compared with each other


class Voices(NamedTuple):
    """The ids that could share a voice, in blocks of those that could share it with each other."""

    rows: list[Array]
    embeddings: Array
    blocks: list[Array]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        entries: Sequence[Entry],
        origin: Sequence[str] = ("dialect", "site"),
    ) -> Voices:
        """One person has one origin, so only ids that agree in these columns are compared."""
        ids = pd.Series(np.arange(len(table))).groupby(table["speaker"].to_numpy(), sort=False)
        rows = [own for own in ids.indices.values() if _speech_s(entries, own) >= LEAST_S]
        homes = table.reindex(columns=origin, fill_value="").iloc[[r[0] for r in rows]]
        origins = homes.groupby(list(origin)).ngroup().to_numpy()
        shared = np.flatnonzero(np.bincount(origins)[origins] > 1)
        rows, origins = [rows[at] for at in shared], origins[shared]
        found = parallel(lambda own: _embedding([entries[row] for row in own]), rows)
        embeddings = np.reshape(
            list(track(found, "Comparing voices", len(rows), "id")), (-1, WIDTH)
        )
        trim_cache(CACHE)
        groups = pd.Series(origins).groupby(origins).indices.values()
        return cls(rows, embeddings, [part for own in groups for part in _blocks(own, embeddings)])

    def numbers(self, length: int) -> Array:
        """For each row of the table: the first row with its voice, or its own."""
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import squareform

        numbers, everyone = np.arange(length), np.ones(length, bool)
        least = LOOSELY if 2 * len(self.twins(everyone, everyone, NEAR)) > len(self.rows) else SAME
        for block in (block for block in self.blocks if len(block) > 1):
            gaps = squareform(1 - self._likeness(block, block), checks=False).clip(0)
            clusters = fcluster(linkage(gaps, "average"), 1 - least, "distance")
            for members in pd.Series(block).groupby(clusters).indices.values():
                rows = np.concatenate([self.rows[at] for at in block[members]])
                numbers[rows] = rows.min()
        return numbers

    def twins(self, these: Array, those: Array, least: float = ALIKE) -> dict[int, int]:
        """By the first row of each id among `these` rows, that of its twin among `those`."""
        firsts, found = np.array([rows[0] for rows in self.rows], int), {}
        for block in self.blocks:
            own: Array = firsts[block]  # nested, these indexes take mypy minutes
            are_ours, are_theirs = these[own], those[own]
            ours, theirs = block[are_ours], block[are_theirs]
            likeness = self._likeness(ours, theirs) * (ours[:, None] != theirs)
            for at in np.flatnonzero(likeness.max(axis=1, initial=0) >= least):
                found[int(firsts[ours[at]])] = int(firsts[theirs[likeness[at].argmax()]])
        return found

    def _likeness(self, ours: Array, theirs: Array) -> Array:
        return np.asarray(self.embeddings[ours] @ self.embeddings[theirs].T)


def _blocks(members: Array, embeddings: Array) -> Iterator[Array]:
    """Like voices stay together, so the cost grows with the ids and not with their pairs."""
    if len(members) <= BLOCK:
        yield members
        return
    sides = k_means(embeddings[members], 2, n_init=1).labels_
    sides = sides if sides.std() else np.arange(len(members)) % 2
    for side in (0, 1):
        yield from _blocks(members[sides == side], embeddings)


def _speech_s(entries: Sequence[Entry], rows: Array) -> float:
    return sum(entries[row].inspection.speech_s for row in rows)


def _embedding(entries: Sequence[Entry]) -> Array:
    clips, left_s = list[Clip](), SAMPLE_S
    for entry in sorted(entries, key=lambda entry: -entry.inspection.speech_s):
        if left_s > LEAST_S and entry.inspection.speech_s:
            clips.append(replace(entry.clip, most_speech_s=round(left_s, 1), window_s=np.inf))
            left_s -= entry.inspection.speech_s
    try:
        key = cache_key((VERSION, *map(fingerprint, clips)))
        path = cache_folder(CACHE) / key[:2] / key[2:40]
        return np.frombuffer(recalled(path) or remember(path, _embed(clips).tobytes()), np.float32)
    except AudioError:  # it has changed since it was encoded
        return np.zeros(WIDTH, np.float32)


def _embed(clips: Sequence[Clip]) -> Array:
    windows = (window for clip in clips for window in silero_vad().windows(clip, 10, Meter()))
    speech = np.concatenate([np.zeros(RATE // 100, np.float32), *(w.samples for w in windows)])
    centres = np.arange(PIECE * HOP // 2, max(len(speech), RATE), PIECE * HOP * 2 // 3)
    return unit_length(speaker_embeddings(speech, centres).mean(axis=0)).astype(np.float32)
