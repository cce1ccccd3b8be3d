"""The land that belongs to each site, and the borders between neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from isogloss.base.arrays import Array
from isogloss.report.basemap import land_around, wrapped

REACH = 2.5  # of a site without an outline, in usual gaps between sites
DETAIL = 600


@dataclass(frozen=True, eq=False)
class Cells:
    """In longitudes and latitudes. Each holds what is nearer to its site than to any other."""

    shapes: Array
    outline: Any
    pairs: Array  # of neighbours
    borders: Array

    @classmethod
    def of(cls, positions: Array, polygons: Sequence[Any]) -> Cells:
        """Within these GeoJSON polygons, of which an inner one is a lake, or else on the land."""
        squeeze = np.array([max(np.cos(np.radians(positions[:, 0].mean())), 0.3), 1])

        def flat(shape: Any) -> Any:
            return shapely.transform(shape, lambda xy: xy * squeeze)

        xy = np.column_stack([wrapped(positions[:, 1], positions), positions[:, 0]]) * squeeze
        size = np.ptp(xy, axis=0).max()
        xy += np.random.default_rng(0).normal(0, size * 1e-5, xy.shape)  # two may share a place
        gaps, points = KDTree(xy).query(xy, [min(3, len(xy))])[0][:, 0], shapely.points(xy)
        gap = max(float(np.median(gaps)), size / 100)
        if polygons:
            drawn = (shapely.make_valid(shapely.geometry.shape(one)).buffer(0) for one in polygons)
            outline = flat(reduce(shapely.symmetric_difference, drawn))
        else:
            near = shapely.union_all(shapely.buffer(points, 2 * REACH * gap, quad_segs=4))
            outline = flat(land_around(positions)).buffer(0) & near.buffer(-1.4 * REACH * gap)
        outline = outline.simplify(size / DETAIL).buffer(0)
        outline |= shapely.union_all(
            shapely.buffer(points[~shapely.intersects(outline, points)], gap / 3, quad_segs=3)
        )
        whole = shapely.voronoi_polygons(shapely.multipoints(xy), extend_to=outline, ordered=True)
        whole = shapely.get_parts(whole)
        pairs = shapely.STRtree(whole).query(whole, "touches").T
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
        borders = shapely.intersection(shapely.intersection(*whole[pairs.T]), outline)
        real = shapely.length(borders) > 0

        def in_degrees(shapes: Any, kind: str, join: Any) -> Array:
            shapes = shapely.transform(shapes, lambda xy: xy / squeeze)
            return np.array(
                [join([p for p in shapely.get_parts(s) if p.geom_type == kind]) for s in shapes]
            )

        return cls(
            in_degrees(shapely.intersection(whole, outline), "Polygon", shapely.MultiPolygon),
            in_degrees(np.array([outline]), "Polygon", shapely.MultiPolygon)[0],
            pairs[real],
            in_degrees(borders[real], "LineString", shapely.MultiLineString),
        )
