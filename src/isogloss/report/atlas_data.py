"""What `atlas.js` draws an atlas's maps from, and the same as files for a GIS and for Gabmap."""

import base64
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import shapely

from isogloss.base.arrays import Array
from isogloss.corpus.corpus import POSITION
from isogloss.corpus.tables import write_csv
from isogloss.dialectometry.atlas import Atlas
from isogloss.dialectometry.scaling import filled
from isogloss.report.cells import Cells
from isogloss.report.drawing import COLOURS
from isogloss.report.geojson import on_globe, write_geojson
from isogloss.report.map import SYMBOLS, Json, feature

BEAMS_PER_SITE, MOST_BEAMS = 6, 3000


def atlas_data(atlas: Atlas, cells: Cells) -> Json:
    places, between = (
        atlas.places.iloc[atlas.placed],
        filled(atlas.between)[np.ix_(atlas.placed, atlas.placed)],
    )
    a, b = np.triu_indices(len(between), 1)
    beams = np.argsort(between[a, b], kind="stable")[
        : min(BEAMS_PER_SITE * len(between), MOST_BEAMS, len(a) // 2 + 1)
    ]
    step = max(between.max(), 1e-9) / 65_535
    return {
        "colours": COLOURS,
        "symbols": SYMBOLS,
        "sites": [
            {
                "name": site.Index,
                "at": [site.longitude, site.latitude],
                "area": site.area,
                "colour": colour,
                "cell": _geometry(cell),
            }
            for site, colour, cell in zip(
                places.itertuples(), _colours(places), cells.shapes, strict=True
            )
        ],
        "borders": [
            {"sites": pair, "stability": round(share, 2), "geometry": _geometry(border)}
            for pair, share, border in zip(
                cells.pairs.tolist(),
                atlas.areas.stability(atlas.placed[cells.pairs]).tolist(),
                cells.borders,
                strict=True,
            )
        ],
        "beams": np.column_stack([a, b])[beams].tolist(),
        "step": step,
        "distances": base64.b64encode(
            (between[a, b] / step).round().astype("<u2").tobytes()
        ).decode(),
    }


def _geometry(shape: Any) -> Any:
    return feature(shape)["geometry"]


def _colours(places: pd.DataFrame) -> list[str]:
    """The first three dimensions as red, green and blue."""
    points = places[["mds1", "mds2", "mds3"]].to_numpy()
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    shares = ((points - low) / (high - low + 1e-12)).clip(0, 1)
    return [f"#{bytes(own).hex()}" for own in (45 + 205 * shares).astype(np.uint8).tolist()]


def write_geography(atlas: Atlas, cells: Cells, folder: Path) -> None:
    places, pairs = atlas.places.iloc[atlas.placed], atlas.placed[cells.pairs]
    names = atlas.places.index.to_numpy()
    borders = pd.DataFrame(
        {
            "site": names[pairs[:, 0]],
            "neighbour": names[pairs[:, 1]],
            "distance": atlas.between[pairs[:, 0], pairs[:, 1]],
            "km": atlas.km[cells.pairs[:, 0], cells.pairs[:, 1]].round(1),
            "stability": atlas.areas.stability(pairs),
        }
    )
    write_csv(borders, folder / "borders.csv")
    for name, own, table in (
        ("areas", cells.shapes, places.reset_index()),
        ("borders", cells.borders, borders),
    ):
        features = [
            feature(on_globe(shape), **row)
            for shape, row in zip(own, table.to_dict("records"), strict=True)
        ]
        write_geojson(
            {"type": "FeatureCollection", "features": features}, folder / f"{name}.geojson"
        )
    (folder / "sites.kml").write_text(_kml(places, on_globe(cells.outline)), "utf-8")


def _kml(places: pd.DataFrame, outline: Any) -> str:
    def coordinates(points: Array) -> str:
        return f"<coordinates>{' '.join(f'{x:.6f},{y:.6f},0' for x, y in points)}</coordinates>"

    marks = [
        f"<name>{escape(str(name))}</name><Point>{coordinates(position[None, ::-1])}</Point>"
        for name, position in zip(places.index, places[POSITION].to_numpy(), strict=True)
    ]
    marks += [
        "<name>Outline</name><Polygon><outerBoundaryIs><LinearRing>"
        f"{coordinates(shapely.get_coordinates(ring))}</LinearRing></outerBoundaryIs></Polygon>"
        for ring in shapely.get_rings(shapely.get_parts(outline))
    ]
    body = "".join(f"<Placemark>{mark}</Placemark>\n" for mark in marks)
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
    return f"{head}<Document>\n{body}</Document></kml>\n"
