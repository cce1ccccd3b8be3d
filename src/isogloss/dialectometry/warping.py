"""Dynamic time warping between all the recordings of one item."""

from collections.abc import Sequence

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.threads import parallel

MOST_CELLS = 4_000_000  # of costs, held at once by a thread
TOGETHER = 64  # recordings of about one length, which are warped in one sweep


def warped_distances(recordings: Sequence[Array]) -> Array:
    """Between each two, from their frames of length 1: the mean cosine cost along the best path.

    A diagonal step counts twice, so that every path has the same weight.
    """
    lengths = np.array([len(frames) for frames in recordings])
    order, distances = np.argsort(lengths, kind="stable"), np.zeros((len(lengths),) * 2, np.float32)
    for start in range(0, len(order), TOGETHER):
        batch = order[start : start + TOGETHER]
        shape = lengths[batch].max(), len(batch), recordings[0].shape[1]
        padded = np.zeros(shape, np.float32)
        for place, at in enumerate(batch.tolist()):
            padded[: lengths[at], place] = recordings[at]
        others = order[: start + len(batch)]
        costs = parallel(lambda at, p=padded: _path_costs(recordings[at], p), others)  # type: ignore[misc]
        for at, cost in zip(others.tolist(), costs, strict=True):
            found = cost[lengths[batch] - 1, range(len(batch))] / (lengths[batch] + lengths[at])
            distances[at, batch] = distances[batch, at] = found
    np.fill_diagonal(distances, 0)
    return distances.clip(0)


def _path_costs(frames: Array, others: Array) -> Array:
    """(time, recordings): of warping all these frames onto each one's frames up to that time.

    Steps along a row are a running minimum, once the row's summed costs are taken out.
    """
    time, count, width = others.shape
    total = np.full((time + 1, count), np.inf, np.float32)
    total[0] = 0
    rows = max(MOST_CELLS // (time * count), 1)
    for start in range(0, len(frames), rows):
        costs = 1 - (frames[start : start + rows] @ others.reshape(-1, width).T)
        costs = costs.reshape(-1, time, count)
        for cost, summed in zip(costs, costs.cumsum(axis=1), strict=True):
            best = np.minimum(total[:-1] + cost, total[1:]) + cost - summed
            total[0], total[1:] = np.inf, np.minimum.accumulate(best) + summed
    return total[1:]
