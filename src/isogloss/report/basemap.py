"""Coasts and borders from Natural Earth, bundled so that maps need no network."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from isogloss.base.arrays import Array
from isogloss.base.sphere import unwrap

OUTLINES = Path(__file__).with_name("outlines.npz")
STEP_DEGREES = 0.002
KINDS = {"countries": shapely.GeometryType.POLYGON, "provinces": shapely.GeometryType.LINESTRING}
PROVINCES_WITHIN_DEGREES = 45
ASPECT = 1.45
WIDEST_ARC = 250  # beyond it, the familiar world map is easier to read


@cache
def _layer(name: str) -> Any:
    with np.load(OUTLINES) as file:
        offsets = [file[key] for key in sorted(file) if key.startswith(f"{name}.")]
        return shapely.from_ragged_array(
            KINDS[name], np.ascontiguousarray(file[name].T).cumsum(axis=0) * STEP_DEGREES, offsets
        )


class Basemap:
    """Draws the land around these positions. `xy` then places others on it."""

    def __init__(self, axes: Any, positions: Array) -> None:
        latitudes, longitudes = positions[:, 0], unwrap(positions[:, 1])
        if np.ptp(longitudes) > WIDEST_ARC:
            longitudes = positions[:, 1]
        self._middle = (longitudes.min() + longitudes.max()) / 2
        level = (latitudes.min() + latitudes.max()) / 2
        squeeze = max(np.cos(np.radians(level)), 0.2)
        height = 1.2 * max(np.ptp(latitudes), np.ptp(longitudes) * squeeze / ASPECT, 0.3)
        width = min(height * ASPECT / squeeze, 360)
        south, north = (
            max(level - height / 2, -60 if latitudes.min() > -58 else -90),
            min(level + height / 2, 85 if latitudes.max() < 83 else 90),
        )
        self._box = (self._middle - width / 2, south, self._middle + width / 2, north)

        rings = shapely.get_rings(shapely.orient_polygons(self._visible("countries", "Polygon")))
        land = Outline.make_compound_path(
            *(Outline(shapely.get_coordinates(r), closed=True) for r in rings)
        )
        axes.add_artist(
            PathPatch(land, facecolor="#f7f5ef", edgecolor="#999999", linewidth=0.45, zorder=0)
        )
        if width < PROVINCES_WITHIN_DEGREES:
            lines = [
                shapely.get_coordinates(line) for line in self._visible("provinces", "LineString")
            ]
            axes.add_collection(
                LineCollection(lines, colors="#cccccc", linewidths=0.45, zorder=0.5)
            )
        axes.set(xlim=self._box[::2], ylim=self._box[1::2], aspect=1 / squeeze, facecolor="#e2edf5")
        axes.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "EW"))
        axes.yaxis.set_major_formatter(lambda y, _: _degrees(y, "NS"))
        axes.tick_params(labelsize=8, colors="#555555")
        axes.spines[:].set_visible(False)

    def xy(self, positions: Array) -> Array:
        longitudes = (positions[..., 1] - self._middle + 180) % 360 - 180 + self._middle
        return np.stack([longitudes, positions[..., 0]], axis=-1)

    def _visible(self, name: str, kind: str) -> Any:
        west, south, east, north = self._box
        shapes, detail, found = _layer(name), (east - west) / 1200, []
        bounds = shapely.bounds(shapes)
        large = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) > 2 * detail * (name == "countries")
        for turn in (-360, 0, 360):
            box = (west - turn, south, east - turn, north)
            near = (
                large
                & (bounds[:, :2] < box[2:]).all(axis=1)
                & (bounds[:, 2:] > box[:2]).all(axis=1)
            )
            found.append(
                shapely.transform(shapes[near], lambda xy, turn=turn: xy + np.array([turn, 0]))
            )
        simple = shapely.simplify(np.concatenate(found), detail, preserve_topology=False)
        parts = shapely.get_parts(
            shapely.intersection(
                shapely.make_valid(simple), shapely.box(*self._box).buffer(5 * detail)
            )
        )
        return [
            part
            for part in shapely.get_parts(parts)
            if part.geom_type == kind and not part.is_empty
        ]


def _degrees(value: float, sides: str) -> str:
    return f"{abs(round(value, 3)):g}°{sides[int(value < 0)] if round(value, 3) % 180 else ''}"
