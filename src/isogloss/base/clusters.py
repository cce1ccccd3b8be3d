"""K-means that gives the same clusters every time."""

from typing import Any

from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from isogloss.base.arrays import Array


def k_means(points: Array, count: int, seed: int = 0, **options: Any) -> Any:
    """On one thread, since several add up their points in whatever order they finish."""
    with threadpool_limits(1, "openmp"):
        return KMeans(count, random_state=seed, **options).fit(points)
