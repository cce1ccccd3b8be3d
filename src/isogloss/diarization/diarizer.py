"""Finds who speaks when in one recording, for each number of voices that it may have."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.base import spans
from isogloss.base.arrays import Array, spread_over, unit_length
from isogloss.base.clusters import k_means
from isogloss.diarization.segmentation import Cells
from isogloss.diarization.speaker_embedding import WIDTH

SAMPLE = 3000  # cells that the clusters are fitted on
SMOOTHING_S = 0.55
# The mean of n cells looks less like any other than their voice does: by about this over n, for
# each cluster that k-means was free to draw.
BLUR = 0.25
CHUNK_SAY = 0.04  # how far the chunks' own verdicts move a likeness
# Two voices are two people if their likeness is under these: for one whom nobody expects, for
# any, and for one who is expected. Parts of one person's speech mostly lie above 0.93.
DISTINCT, DIFFERENT, EXPECTED = 0.88, 0.92, 0.955
FEWEST_CELLS, FEWEST_CHUNKS, LEAST_SHARE = 5, 3, 0.01  # of a voice
PAUSE_S = 1.0  # a voice's turns are one stretch across pauses up to this long


@dataclass(frozen=True, eq=False)
class Diarization:
    turns: list[Array]  # of each voice, the most talkative first. Those of two may overlap.
    embeddings: Array
    likeness: float = 0.0  # of the two voices that are most alike, as a cosine

    def __len__(self) -> int:
        return len(self.turns)

    def alone(self, voice: int) -> Array:
        """The stretches in which this voice speaks and no other does."""
        own = self.turns[voice]
        others = spans.union(turns for at, turns in enumerate(self.turns) if at != voice)
        joined = spans.without(spans.union([own], PAUSE_S), others)
        pauses = spans.without(joined, own)
        # A pause that touches another's turn is no longer inside a stretch.
        loose = np.isin(pauses[:, 0], joined[:, 0]) | np.isin(pauses[:, 1], joined[:, 1])
        return spans.without(joined, pauses[loose])


SILENCE = Diarization([], np.zeros((0, WIDTH)))


def diarizations(cells: Cells, counts: Sequence[int]) -> list[Diarization]:
    """One for each of these counts, as far as the cells allow."""
    if not len(cells.spans):
        return [SILENCE]
    embeddings = cells.embeddings.astype(np.float32)
    smooth = _smoothed(embeddings, cells)
    points = unit_length(smooth - smooth.mean(axis=0))
    sample = np.unique(points[spread_over(len(points), SAMPLE)], axis=0)

    def clustered(count: int) -> _Clusters:
        if (count := min(count, len(sample))) == 1:
            return _Clusters(np.zeros(len(points), int), embeddings, cells)
        labels = k_means(sample, count, n_init=10 if count <= 4 else 3).predict(points)
        return _Clusters(labels, embeddings, cells)

    found = {count: clustered(count) for count in counts}
    # K-means would rather halve a talkative voice than give a quiet one a cluster. So more
    # clusters are made, and joined again.
    finer = clustered(max(counts) + 1)
    while len(finer.centres) > 2:
        finer = finer.joined()
        settled, count = finer.settled(smooth), len(finer.centres)
        is_better = (
            count in found and settled.likeness < DISTINCT and found[count].likeness >= DIFFERENT
        )
        if is_better and len(settled.centres) == count and settled.are_spread:
            found[count] = settled
    return [clusters.diarization() for clusters in found.values()]


class _Clusters:
    def __init__(self, labels: Array, embeddings: Array, cells: Cells) -> None:
        self._labels = np.unique(labels, return_inverse=True)[1]
        self._embeddings, self._cells = embeddings, cells
        members = np.eye(self._labels.max() + 1, dtype=np.float32)[self._labels]
        self.centres = unit_length(members.T @ embeddings)
        self._by_chunk = np.zeros((cells.voices.max() // 3 + 1, 3, len(self.centres)))
        np.add.at(self._by_chunk, np.divmod(cells.voices, 3), members)
        self._pairs = _likenesses(self.centres, self._by_chunk)
        self.likeness = float(self._pairs.max())

    @property
    def are_spread(self) -> bool:
        """A laugh or a knock may stand out too, but only once or twice."""
        return bool((self._by_chunk.any(axis=1).sum(axis=0) >= FEWEST_CHUNKS).all())

    def joined(self) -> _Clusters:
        """With the two that are most alike as one."""
        one, other = np.unravel_index(self._pairs.argmax(), self._pairs.shape)
        return self._with(np.where(self._labels == one, other, self._labels))

    def settled(self, points: Array) -> _Clusters:
        """With each cell moved to its nearest centre, a few times over."""
        clusters = self
        for _ in range(3):
            clusters = self._with((points @ clusters.centres.T).argmax(axis=1))
        return clusters

    def diarization(self) -> Diarization:
        owners = self._labels.repeat(self._cells.span_counts)
        turns = {voice: spans.union([self._cells.spans[owners == voice]]) for voice in set(owners)}
        order = sorted(turns, key=lambda voice: (-spans.seconds(turns[voice]), voice))
        return Diarization([turns[voice] for voice in order], self.centres[order], self.likeness)

    def _with(self, labels: Array) -> _Clusters:
        return _Clusters(labels, self._embeddings, self._cells)


def _smoothed(embeddings: Array, cells: Cells) -> Array:
    """Each with a little of its neighbours in the same voice."""
    gaps_s = np.diff(cells.times_s)[:, None].astype(np.float32)
    weights = np.exp(-0.5 * (gaps_s / SMOOTHING_S) ** 2) * (np.diff(cells.voices) == 0)[:, None]
    sums = embeddings.copy()
    sums[1:] += weights * embeddings[:-1]
    sums[:-1] += weights * embeddings[1:]
    return unit_length(sums)


def _likenesses(centres: Array, by_chunk: Array) -> Array:
    """Of each two clusters. `by_chunk` counts their cells in each voice of each chunk."""
    sizes = by_chunk.sum(axis=(0, 1))
    # How often two clusters met within one voice of a chunk, and as two of its voices.
    met = np.minimum(by_chunk[:, :, None, :, None], by_chunk[:, None, :, None, :]).sum(axis=0)
    together = np.einsum("vvab->ab", met)
    apart = met.sum(axis=(0, 1)) - together
    # The chunks often take two like voices for one, so there they may object only a little.
    say = ((apart - together) / (apart + together + 4)).clip(-0.25)
    blur = BLUR * len(sizes) * (1 / sizes + 1 / sizes[:, None])
    likeness = centres @ centres.T + blur - CHUNK_SAY * say
    is_scrap = sizes < max(FEWEST_CELLS, LEAST_SHARE * sizes.sum())
    return np.asarray((likeness + (is_scrap | is_scrap[:, None])) * (1 - np.eye(len(sizes))))
