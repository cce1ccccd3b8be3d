"""Stretches of time, as arrays of shape (n, 2) in seconds."""

from collections.abc import Iterable

import numpy as np

from isogloss.base.arrays import Array

NONE = np.zeros((0, 2))


def runs(active: Array, step_s: float) -> Array:
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2) * step_s


def union(parts: Iterable[Array], gap_s: float = 1e-6) -> Array:
    """In order, with spans joined that are at most `gap_s` apart."""
    spans = np.concatenate([NONE, *parts])
    if not len(spans):
        return NONE
    starts, ends = spans[np.argsort(spans[:, 0])].T
    ends = np.maximum.accumulate(ends)
    apart = starts[1:] - ends[:-1] > gap_s
    return np.column_stack([starts[np.append(True, apart)], ends[np.append(apart, True)]])


def without(spans: Array, others: Array) -> Array:
    """What is left of the spans outside the others. Each array must be a union."""
    edges = np.unique(np.append(spans, others))
    middles = (edges[1:] + edges[:-1]) / 2
    inside, hidden = (np.searchsorted(a.ravel(), middles) % 2 == 1 for a in (spans, others))
    return union([np.column_stack([edges[:-1], edges[1:]])[inside & ~hidden]])


def seconds(spans: Array) -> float:
    return float(np.diff(spans).sum())
