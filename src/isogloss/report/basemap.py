"""Coasts, borders and towns around some places, from bundled data, so maps need no network."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from isogloss.base.arrays import Array
from isogloss.base.sphere import unwrap
from isogloss.base.towns import towns

OUTLINES = Path(__file__).with_name("outlines.npz")
STEP_DEGREES = 0.002
KINDS = {"countries": shapely.GeometryType.POLYGON, "provinces": shapely.GeometryType.LINESTRING}
PROVINCES_WITHIN_DEGREES = 45
WIDEST_ARC = 110  # of the places. Beyond it, they get the whole world.
WORLD = (-180.0, -58.0, 180.0, 84.0)
DETAIL = 5000  # steps across the map
MOST_TOWNS = 2500

type Box = tuple[float, float, float, float]  # west, south, east, north


@cache
def _layer(name: str) -> Any:
    with np.load(OUTLINES) as file:
        offsets = [file[key] for key in sorted(file) if key.startswith(f"{name}.")]
        return shapely.from_ragged_array(
            KINDS[name], np.ascontiguousarray(file[name].T).cumsum(axis=0) * STEP_DEGREES, offsets
        )


def basemap(positions: Array) -> dict[str, Any]:
    """What `map.js` draws under every map of a page. Its box may reach past 180 degrees."""
    box = _box(positions)
    step = max((box[2] - box[0]) / DETAIL, STEP_DEGREES)
    is_small = box[2] - box[0] < 2 * PROVINCES_WITHIN_DEGREES
    return {
        "box": box,
        "step": step,
        "land": [_steps(shapely.get_rings(one), step) for one in _visible("countries", box, step)],
        "provinces": _steps(_visible("provinces", box, step), step) if is_small else [],
        "towns": _towns(box),
    }


def land_around(positions: Array) -> Any:
    box = _box(positions)
    return shapely.union_all(_visible("countries", box, (box[2] - box[0]) / DETAIL))


def wrapped(longitudes: Array, positions: Array) -> Array:
    """As they lie on the map of these places."""
    west, _, east, _ = _box(positions)
    return np.asarray((longitudes - (west + east) / 2 + 180) % 360 - 180 + (west + east) / 2)


def _box(positions: Array) -> Box:
    latitudes, longitudes = positions[:, 0], unwrap(positions[:, 1])
    if np.ptp(longitudes) > WIDEST_ARC:
        return WORLD
    squeeze = max(np.cos(np.radians(latitudes.mean())), 0.3)
    room = 0.9 * max(np.ptp(latitudes), np.ptp(longitudes) * squeeze, 1.5)
    across = min(1.3 * room / squeeze, WIDEST_ARC)
    south, north = np.clip([latitudes.min() - room, latitudes.max() + room], -85, 85).tolist()
    return float(longitudes.min() - across), south, float(longitudes.max() + across), north


def _visible(name: str, box: Box, step: float) -> Any:
    shapes, found = _layer(name), []
    bounds = shapely.bounds(shapes)
    large = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) > 2 * step * (name == "countries")
    for turn in np.array([(-360, 0), (0, 0), (360, 0)]):
        near = (bounds[:, :2] + turn < box[2:]) & (bounds[:, 2:] + turn > box[:2])
        found.append(shapely.transform(shapes[large & near.all(axis=1)], turn.__add__))
    simple = shapely.simplify(np.concatenate(found), step, preserve_topology=False)
    parts = shapely.intersection(shapely.make_valid(simple), shapely.box(*box))
    parts = shapely.get_parts(shapely.get_parts(parts))
    return parts[(shapely.get_type_id(parts) == KINDS[name]) & ~shapely.is_empty(parts)]


def _steps(lines: Any, step: float) -> list[list[int]]:
    """Each line as whole steps from one point to the next, which take few digits."""
    points = ((shapely.get_coordinates(line) / step).round().astype(int) for line in lines)
    return [np.diff(own, axis=0, prepend=0).ravel().tolist() for own in points]


def _towns(box: Box) -> list[tuple[str, str, float, float]]:
    """The largest of each cell of ever finer grids, so that every view has some."""
    known, (west, south, east, north) = towns(), box
    y, x = known.positions[:, 0], (known.positions[:, 1] - west) % 360 + west
    inside = np.flatnonzero((x < east) & (south < y) & (y < north))
    inside, chosen = inside[np.argsort(-known.sizes[inside], kind="stable")], dict[int, None]()
    for cells in (12, 24, 48, 96, 192, 384):
        cell = np.floor(np.column_stack([x, y])[inside] * cells / (east - west)) @ [1, 1000]
        chosen |= dict.fromkeys(inside[np.sort(np.unique(cell, return_index=True)[1])].tolist())
    return [
        (known.names[at], known.countries[at], round(float(x[at]), 3), round(float(y[at]), 3))
        for at in sorted(list(chosen)[:MOST_TOWNS], key=lambda at: -known.sizes[at])
    ]
