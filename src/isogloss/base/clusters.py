"""K-means that gives the same clusters every time."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from isogloss.base.arrays import Array

_openmp = cache(lambda: ThreadpoolController().select(user_api="openmp"))


def k_means(points: Array, count: int, seed: int = 0, **options: Any) -> Any:
    """On one thread, since several add up their points in whatever order they finish."""
    from sklearn.cluster import KMeans  # a prediction must not wait for it

    with _openmp().limit(limits=1):
        return KMeans(count, random_state=seed, **options).fit(points)
