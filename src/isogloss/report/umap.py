"""UMAP (McInnes, Healy and Melville, 2018), for the few thousand speakers of one chart.

umap-learn would bring a compiler, and spend longer compiling than a whole report takes.
"""

import numpy as np

from isogloss.base.arrays import Array

NEIGHBOURS, EPOCHS, NEGATIVES = 15, 250, 5
A, B = 1.577, 0.895  # the curve of closeness in the plane, for a least distance of 0.1


def umap(vectors: Array, seed: int = 0) -> Array:
    """Two dimensions for vectors of length 1, by cosine distance."""
    rng, count = np.random.default_rng(seed), len(vectors)
    graph = _fuzzy_graph(np.maximum(1 - vectors @ vectors.T, 0))
    heads, tails = np.nonzero(graph)
    points = _spectral_start(graph) + rng.normal(0, 1e-2, (count, 2))
    for epoch in range(EPOCHS):
        drawn = rng.random(len(heads)) < graph[heads, tails]
        near, far = heads[drawn], np.repeat(heads[drawn], NEGATIVES)
        pulls, pushes = (
            points[near] - points[tails[drawn]],
            points[far] - points[rng.integers(count, size=len(far))],
        )
        pull, push = (np.square(gaps).sum(axis=1, keepdims=True) + 1e-3 for gaps in (pulls, pushes))
        steps = np.zeros_like(points)
        np.add.at(
            steps, near, 2 * (-2 * A * B * pull ** (B - 1) / (1 + A * pull**B) * pulls).clip(-4, 4)
        )
        np.add.at(steps, far, (2 * B / push / (1 + A * push**B) * pushes).clip(-4, 4))
        points += 0.2 * (1 - epoch / EPOCHS) * steps  # a whole epoch moves at once, so gently
    return points


def _fuzzy_graph(distances: Array) -> Array:
    count = min(NEIGHBOURS, len(distances) - 1)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, :count]
    excess = np.take_along_axis(distances, nearest, axis=1)
    excess -= excess[:, :1].copy()
    low, high = np.zeros((len(excess), 1)), np.full((len(excess), 1), 4.0)
    for _ in range(30):  # each point's scale makes its weights sum to log2 of the neighbours
        scale = (low + high) / 2
        heavy = np.exp(-excess / scale).sum(axis=1, keepdims=True) > np.log2(count)
        low, high = np.where(heavy, low, scale), np.where(heavy, scale, high)
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, nearest, np.exp(-excess / high), axis=1)
    return np.asarray(graph + graph.T - graph * graph.T)


def _spectral_start(graph: Array) -> Array:
    degrees = np.sqrt(graph.sum(axis=1))
    axes = np.linalg.eigh(graph / np.outer(degrees, degrees))[1][:, -3:-1]
    return np.asarray(10 * axes / np.abs(axes).max())
