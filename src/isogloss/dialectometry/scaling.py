"""Multidimensional scaling, and clusters, from a matrix of distances."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from isogloss.base.arrays import Array


def filled(distances: Array) -> Array:
    """An unknown distance is taken to be the usual one."""
    unknown = np.isnan(distances)
    return np.where(unknown, distances[~unknown].mean(), distances) if unknown.any() else distances


def scaled(distances: Array, dimensions: int) -> Array:
    """Classical scaling: points with about these distances, the main axis first."""
    inner = -np.square(filled(distances)) / 2
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    # The main axes lie within a few products of any start, which spares finding them all.
    basis = (
        np.random.default_rng(0).normal(size=(len(inner), 2 * dimensions + 8)).astype(inner.dtype)
    )
    for _ in range(3):
        basis = np.linalg.qr(inner @ basis)[0]
    sizes, axes = np.linalg.eigh(basis.T @ inner @ basis)
    points = (basis @ axes * np.sqrt(sizes.clip(0)))[:, ::-1][:, : min(dimensions, len(inner) - 1)]
    return np.asarray(points * np.where((points**3).sum(axis=0) < 0, -1, 1))


def ward(distances: Array) -> Array:
    return np.asarray(linkage(squareform(filled(distances), checks=False), "ward"))


def cut(tree: Array, count: int) -> Array:
    """Each leaf's cluster, numbered from 0 by size."""
    parents = np.arange(2 * len(tree) + 1)
    for step in reversed(range(len(tree) + 1 - count)):
        parents[tree[step, :2].astype(int)] = parents[len(tree) + 1 + step]
    _, clusters, sizes = np.unique(
        parents[: len(tree) + 1], return_inverse=True, return_counts=True
    )
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable"))[clusters])


def clearest_count(tree: Array, fewest: int, most: int) -> int:
    """Where the next merge would cost most, against the last one."""
    heights, counts = tree[::-1, 2], range(min(fewest, most), min(most, len(tree)) + 1)
    return max(counts, key=lambda n: heights[n - 2] / (heights[n - 1] + 1e-9), default=len(tree))
