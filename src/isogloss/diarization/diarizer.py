"""Finds who speaks when."""

from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.base import spans
from isogloss.base.arrays import Array, spread_over, unit_length
from isogloss.base.clusters import k_means
from isogloss.diarization.chunks import FIRST_CENTRE, FRAME_S, HOP, LENGTH, STEP, Chunk, hear_chunks

MOST_VOICES = 6
SAMPLE = 3000  # cells that the clusters are fitted on
# Two clusters are two people if their cosine is under this. A third person needs more proof.
TWO_BELOW, MORE_BELOW = 0.86, 0.80
CHUNK_SAY = 0.04  # how far the chunks' own verdicts move that limit
FEWEST_CELLS, LEAST_SHARE = 5, 0.01  # for each of two people; twice that for each of more
EDGE = (LENGTH // HOP - STEP) // 2  # frames at a chunk's start that the one before decides


def diarize(
    clip: Clip, voices: int | None = None, segmentation: bytes | None = None
) -> list[Array]:
    """Each voice's turns, the most talkative first. Turns of different voices may overlap."""
    chunks = hear_chunks(clip, segmentation)
    if not sum(len(chunk.voices) for chunk in chunks):
        return []
    labels = _cluster(_Cells.of(chunks), voices)
    found: list[list[Array]] = [[] for _ in range(labels.max() + 1)]
    ends = np.cumsum([len(chunk.voices) for chunk in chunks])[:-1]
    for number, (chunk, own) in enumerate(zip(chunks, np.split(labels, ends), strict=True)):
        first, last = EDGE * (number > 0), EDGE + STEP if number < len(chunks) - 1 else None
        speaking = np.append(own, [-1])[chunk.cells[first:last]]
        start_s = (number * STEP + first) * FRAME_S + (FIRST_CENTRE - HOP / 2) / RATE
        for label in np.unique(own):
            found[label].append(start_s + spans.runs((speaking == label).any(axis=1), FRAME_S))
    turns = (spans.union(parts) for parts in found)
    return sorted((own for own in turns if len(own)), key=spans.seconds, reverse=True)


@dataclass(frozen=True)
class _Cells:
    embeddings: Array
    voices: Array  # three numbers for each chunk

    @classmethod
    def of(cls, chunks: list[Chunk]) -> _Cells:
        voices = [3 * number + chunk.voices for number, chunk in enumerate(chunks)]
        return cls(
            np.concatenate([c.embeddings for c in chunks], dtype=np.float32), np.concatenate(voices)
        )


def _cluster(cells: _Cells, voices: int | None) -> Array:
    """The finest k-means clustering whose clusters are all different people."""
    points = unit_length(cells.embeddings - cells.embeddings.mean(axis=0))
    sample = np.unique(points[spread_over(len(points), SAMPLE)], axis=0)
    best = np.zeros(len(points), int)
    for count in [voices] if voices else range(2, MOST_VOICES + 1):
        if len(sample) >= count and (voices or len(points) >= count * _fewest(count, len(points))):
            labels = k_means(sample, count, n_init=10).predict(points)
            best = labels if voices or _are_different_people(cells, labels) else best
    return best


def _fewest(people: int, cells: int) -> float:
    """The cells that each of so many people must have."""
    return (1 if people == 2 else 2) * max(FEWEST_CELLS, LEAST_SHARE * cells)


def _are_different_people(cells: _Cells, labels: Array) -> bool:
    sizes = np.bincount(labels)
    two = len(sizes) == 2
    if sizes.min() < _fewest(len(sizes), len(labels)):
        return False
    members = np.eye(len(sizes), dtype=np.float32)[labels]
    centres = unit_length(members.T @ cells.embeddings)
    # How often two clusters met within one voice of a chunk, and as two of its voices.
    counts = np.zeros((cells.voices.max() // 3 + 1, 3, len(sizes)))
    np.add.at(counts, (*np.divmod(cells.voices, 3), labels), 1)
    met = np.minimum(counts[:, :, None, :, None], counts[:, None, :, None, :]).sum(axis=0)
    together = np.einsum("vvab->ab", met)
    apart = met.sum(axis=(0, 1)) - together
    say = (apart - together) / (apart + together + 4)
    # The chunks often take two like voices for one, so there they may object only a little.
    limit = TWO_BELOW + CHUNK_SAY * say.clip(-0.25) if two else MORE_BELOW + CHUNK_SAY * say
    return bool((centres @ centres.T < limit)[np.triu_indices(len(sizes), 1)].all())
