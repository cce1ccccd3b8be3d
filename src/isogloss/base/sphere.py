"""Places as unit vectors, so that nothing is special about the date line or the poles."""

import numpy as np
from numpy.typing import ArrayLike

from isogloss.base.arrays import Array, unit_length

RADIUS_KM = 6371.0088


def to_vectors(positions: ArrayLike) -> Array:
    """From (..., latitude and longitude) in degrees."""
    latitude, longitude = np.moveaxis(np.radians(np.asarray(positions, float)), -1, 0)
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], -1)


def to_positions(vectors: Array) -> Array:
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))], -1)


def distances_km(these: Array, those: Array) -> Array:
    """Great-circle distances from each of these to each of those."""
    return np.asarray(RADIUS_KM * np.arccos(np.clip(these @ those.T, -1, 1)))


def paired_km(these: Array, those: Array) -> Array:
    return np.asarray(RADIUS_KM * np.arccos(np.clip((these * those).sum(axis=-1), -1, 1)))


def least_error(weights: Array, places: Array) -> Array:
    """For each row of weights over the places, the point of least expected distance.

    Weiszfeld's descent starts beside the best of the places, since a sphere has local minima.
    """
    between = distances_km(places, places)
    blur = 1e-4 * between.mean() + 1e-3
    best = places[(weights @ between).argmin(axis=1)]
    points = unit_length(0.95 * best + 0.05 * weights @ places)
    for _ in range(25):
        pull = weights / (
            RADIUS_KM * np.abs(np.sin(distances_km(points, places) / RADIUS_KM)) + blur
        )
        points = unit_length(pull @ places)
    costs = [(weights * distances_km(option, places)).sum(axis=1) for option in (points, best)]
    settled = (costs[0] < costs[1]) & points.any(axis=1)
    return np.where(settled[:, None], points, best)


def unwrap(longitudes: Array) -> Array:
    """The same longitudes, some past 180, so that they lie on the shortest possible arc."""
    ordered = np.sort(longitudes)
    west = ordered[(np.diff(ordered, append=ordered[0] + 360).argmax() + 1) % len(ordered)]
    return np.where(longitudes < west, longitudes + 360, longitudes)
