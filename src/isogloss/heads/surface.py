"""Spreads probabilities of places over the ground, and finds regions on it."""

import numpy as np

from isogloss.base.arrays import Array, spread_over
from isogloss.base.sphere import RADIUS_KM, distances_km, to_positions, to_vectors, unwrap

LINES = 96  # of the grid, in each direction
KM_PER_DEGREE = RADIUS_KM * np.pi / 180
REACH = 6  # the grid ends this many bandwidths beyond the places


class Surface:
    """A grid that is finest where the places are. Each place has a kernel of its own width."""

    def __init__(self, positions: Array, bandwidths_km: Array) -> None:
        self._places, self._bandwidths = to_vectors(positions), bandwidths_km
        heights = bandwidths_km / KM_PER_DEGREE
        latitudes = np.radians(positions[:, 0])
        widths = heights / np.cos(latitudes).clip(0.05)
        longitudes = unwrap(positions[:, 1])
        middle = (longitudes.min() + longitudes.max()) / 2
        self.latitudes = _lines(positions[:, 0], heights, -90, 90)
        self.longitudes = _lines(longitudes, widths, middle - 180, middle + 180)

        grid = np.stack(np.meshgrid(self.latitudes, self.longitudes, indexing="ij"), axis=-1)
        bands = np.diff(np.sin(np.radians(_edges(self.latitudes))))
        self.areas_km2 = (
            np.outer(bands, np.diff(np.radians(_edges(self.longitudes)))).ravel() * RADIUS_KM**2
        )
        values = self._kernels(to_vectors(grid.reshape(-1, 2)))
        self._volumes = self.areas_km2 @ values
        self._densities = (values / self._volumes).astype(np.float32)

    def _kernels(self, points: Array) -> Array:
        return kernels(distances_km(points, self._places), self._bandwidths)

    def densities(self, probabilities: Array) -> Array:
        """(examples, cells), in probability per square kilometre."""
        return np.asarray(np.maximum(probabilities, 1e-12).astype(np.float32) @ self._densities.T)

    def density_at(self, probabilities: Array, points: Array) -> Array:
        """Each example's density at its own point; 0 off the grid, where no region goes."""
        latitude, longitude = to_positions(points).T
        on_grid = (self.latitudes[0] <= latitude) & (latitude <= self.latitudes[-1])
        on_grid &= (longitude - self.longitudes[0]) % 360 <= np.ptp(self.longitudes)
        return np.asarray(
            on_grid * (probabilities * self._kernels(points) / self._volumes).sum(axis=1)
        )

    def mass_above(self, densities: Array, levels: Array) -> Array:
        return np.asarray(np.where(densities > levels[:, None], densities, 0) @ self.areas_km2)

    def regions(self, densities: Array, masses: Array) -> tuple[Array, Array]:
        """The smallest regions that hold these masses: their edge densities and their areas."""
        order = np.argsort(-densities, axis=1)
        ranked, areas = np.take_along_axis(densities, order, axis=1), self.areas_km2[order]
        last = ((ranked * areas).cumsum(axis=1)[:, :-1] < masses[:, None]).sum(axis=1)
        rows = np.arange(len(last))
        return ranked[rows, last], areas.cumsum(axis=1)[rows, last]


def kernels(km: Array, bandwidths_km: Array) -> Array:
    """Bells with heavy tails, since some speakers come from far beyond every site."""
    return np.asarray(1 / np.square(1 + np.square(km / bandwidths_km) / 2))


def _lines(centres: Array, widths: Array, lowest: float, highest: float) -> Array:
    """Half of the lines are evenly spaced, and half follow the places."""
    low = max((centres - REACH * widths).min(), lowest)
    high = min((centres + REACH * widths).max(), highest)
    near = (centres[:, None] + widths[:, None] * np.linspace(-3, 3, 64)).clip(low, high).ravel()
    candidates = np.unique(np.append(near, np.linspace(low, high, len(near))))
    return np.asarray(candidates[spread_over(len(candidates), LINES)])


def _edges(lines: Array) -> Array:
    return np.concatenate([lines[:1], (lines[1:] + lines[:-1]) / 2, lines[-1:]])
