"""Predicted places and their regions as GeoJSON (RFC 7946), for a GIS."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import shapely
from contourpy import contour_generator

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import whole_file
from isogloss.corpus.corpus import COORDINATES
from isogloss.heads.places import Place, PlaceHead
from isogloss.model.model import Model
from isogloss.model.prediction import Prediction

type Json = dict[str, Any]


def place_head(model: Model) -> PlaceHead:
    if not model.places:
        raise InputError(f"This model has no map. Train one with `--target {COORDINATES}`.")
    return model.places


def geojson(model: Model, predictions: Prediction | Iterable[Prediction]) -> Json:
    """A point and a region for each prediction. One without an answer has no geometry."""
    head, features = place_head(model), []
    for prediction in [predictions] if isinstance(predictions, Prediction) else predictions:
        facts = {key: getattr(prediction, key) for key in ("path", "speaker", "status", "speech_s")}
        if (place := prediction[COORDINATES]) is None:
            features.append(_feature(None, {"kind": "place", **facts}))
            continue
        facts |= {target: prediction[target].label for target in model.labels}
        facts |= {"caveats": " ".join(prediction.caveats)} if prediction.caveats else {}
        features += [
            _feature(shapely.Point(place.longitude, place.latitude), {**facts, "kind": "place"}),
            _feature(
                region(head, place),
                {
                    **facts,
                    "kind": "region",
                    "coverage": place.region.coverage,
                    "area_km2": place.region.area_km2,
                },
            ),
        ]
    return {"type": "FeatureCollection", "features": features}


def write_errors(speakers: pd.DataFrame, path: Path) -> None:
    """The predicted place of each test speaker, with the truth among its properties."""
    names = [
        "speaker",
        "site",
        "latitude",
        "longitude",
        "error_km",
        "in_region",
        "region_km2",
        "run",
    ]
    points = shapely.points(speakers[["longitude_predicted", "latitude_predicted"]].to_numpy())
    features = [
        _feature(*pair) for pair in zip(points, speakers[names].to_dict("records"), strict=True)
    ]
    write_geojson({"type": "FeatureCollection", "features": features}, path)


def require_replaceable_file(path: Path) -> None:
    """Refuse any file but the places of an earlier prediction."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or name another.")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if not path.exists():
            return
        found = msgspec.json.decode(path.read_bytes())
        facts = (set(feature["properties"]) for feature in found["features"])
        if len(found) == 2 and all({"kind", "status", "speech_s"} <= own for own in facts):
            return
    raise InputError(f"{path} was not written by isogloss, and would be lost. Name a new file.")


def write_geojson(collection: Json, path: Path) -> None:
    with whole_file(path) as file:
        file.write(msgspec.json.encode(collection))


def region(head: PlaceHead, place: Place, edge_density: float | None = None) -> Any:
    # The density falls off steeply, so the contour is drawn on its logarithm.
    heights = np.log(head.map_of(place) / (edge_density or place.region.edge_density) + 1e-30)
    return area_between(head.surface.longitudes, head.surface.latitudes, heights, -1e-3, np.inf)


def area_between(x: Array, y: Array, heights: Array, low: float, high: float) -> Any:
    """Cut at the date line, as the format demands."""
    contours, polygons = contour_generator(x, y, heights, fill_type="OuterOffset"), []
    for points, offsets in zip(*contours.filled(low, high), strict=True):
        shell, *holes = np.split(points, offsets[1:-1])
        polygons.append(shapely.make_valid(shapely.Polygon(shell, holes)))
    return on_globe(shapely.union_all(polygons))


def on_globe(whole: Any) -> Any:
    """The polygons or lines of a shape whose longitudes may pass 180."""
    if whole.geom_type == "MultiLineString" and not np.abs(whole.bounds[::2]).max() > 180:
        return whole
    world = shapely.box(-180, -90, 180, 90)
    turned = (shapely.affinity.translate(whole, turn) & world for turn in (-360, 0, 360))
    parts = shapely.get_parts(shapely.union_all(list(turned), grid_size=1e-5))
    parts = parts[~shapely.is_empty(parts)]
    if whole.geom_type == "MultiLineString":
        return shapely.MultiLineString([p for p in parts if p.geom_type == "LineString"])
    return shapely.orient_polygons(
        shapely.MultiPolygon([p for p in parts if p.geom_type == "Polygon"])
    )


def _feature(shape: Any, properties: Json) -> Json:
    geometry = None if shape is None else shape.__geo_interface__
    return {"type": "Feature", "geometry": geometry, "properties": properties}
