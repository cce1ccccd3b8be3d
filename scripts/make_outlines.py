"""Packs Natural Earth's 1:10m outlines for the maps: python scripts/make_outlines.py FOLDER

FOLDER holds the shapefiles named below, from naturalearthdata.com (public domain). Needs pyshp.
"""

import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapefile
import shapely

from isogloss.report.basemap import OUTLINES, STEP_DEGREES


def shapes(path: Path) -> list[tuple[str, shapely.Geometry]]:
    records = shapefile.Reader(path, encodingErrors="replace").iterShapeRecords()
    return [
        (r.record.as_dict().get("adm0_a3", ""), shapely.geometry.shape(r.shape)) for r in records
    ]


def inner_borders(provinces: list[tuple[str, shapely.Geometry]]) -> shapely.Geometry:
    """The edges that two provinces of one country share."""
    edges = Counter(
        (country, *sorted(edge))
        for country, shape in provinces
        for ring in shapely.get_parts(shape.boundary)
        for edge in pairwise(map(tuple, shapely.get_coordinates(ring).round(5).tolist()))
    )
    shared = [edge[1:] for edge, count in edges.items() if count > 1]
    return shapely.line_merge(shapely.multilinestrings(shapely.linestrings(shared)))


def main(folder: Path) -> None:
    layers = {
        "countries": [shape for _, shape in shapes(folder / "ne_10m_admin_0_countries_lakes.shp")],
        "provinces": inner_borders(shapes(folder / "ne_10m_admin_1_states_provinces_lakes.shp")),
    }
    arrays = {}
    for name, layer in layers.items():
        parts = shapely.simplify(shapely.get_parts(layer), 2 * STEP_DEGREES)
        _, points, offsets = shapely.to_ragged_array(parts)
        steps = np.diff((points / STEP_DEGREES).round().astype(np.int32), axis=0, prepend=0)
        arrays[name] = np.ascontiguousarray(steps.T, np.int32)
        arrays |= {f"{name}.{level}": offset for level, offset in enumerate(offsets)}
    np.savez_compressed(OUTLINES, **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
