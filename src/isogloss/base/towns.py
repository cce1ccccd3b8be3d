"""The world's towns, from GeoNames, by which a place gets a name without the network."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.sphere import paired_km, to_vectors

TOWNS = Path(__file__).with_name("towns.npz")
STEP_DEGREES = 0.005
WINDS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
WITHIN_KM = 3


class Towns(NamedTuple):
    names: list[str]
    countries: list[str]
    positions: Array
    vectors: Array
    sizes: Array  # the binary logarithm of the population


@cache
def towns() -> Towns:
    with np.load(TOWNS) as file:
        names, countries = (file[k].tobytes().decode().split("\n") for k in ("names", "countries"))
        positions = file["steps"].cumsum(axis=1).T * STEP_DEGREES
        return Towns(names, countries, positions, to_vectors(positions), file["sizes"] / 4)


def whereabouts(latitude: float, longitude: float, reach_km: float) -> str:
    """By a town that people know: one of twice the size may lie `reach_km` further off."""
    known = towns()
    km = paired_km(known.vectors, to_vectors([(latitude, longitude)]))
    at = int((known.sizes - km / max(reach_km, 1)).argmax())
    name = f"{known.names[at]}, {known.countries[at]}"
    if km[at] < max(WITHIN_KM, reach_km / 2):
        return f"near {name}"
    north, east = np.array([latitude, longitude]) - known.positions[at]
    bearing = np.arctan2(((east + 180) % 360 - 180) * np.cos(np.radians(latitude)), north)
    return f"{km[at]:,.0f} km {WINDS[round(4 * bearing / np.pi) % 8]} of {name}"
