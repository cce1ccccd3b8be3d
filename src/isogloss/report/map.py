"""The map of every page: layers of GeoJSON features, which `map.js` draws."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import shapely
from markupsafe import Markup

from isogloss.base.arrays import Array
from isogloss.report.basemap import basemap

SYMBOLS = ("circle", "square", "triangle", "diamond")
INK = "#1d2630"

type Json = dict[str, Any]


class Layer(msgspec.Struct, omit_defaults=True):
    """`style` holds attributes of SVG, and `r` for the size of a point's symbol."""

    name: str  # in the legend, unless it is empty
    symbol: str  # one of `SYMBOLS`, or star, cross, line or area
    style: Json
    features: Sequence[Json] = ()
    labels: str = ""  # the features' names are written where they fit: "plain" or "bold"


def feature(shape: Any, **properties: Any) -> Json:
    """`name` and `details` show on hover, `style` adds to the layer's, and `play` names audio."""
    geometry = shapely.transform(shape, lambda points: points.round(4)).__geo_interface__
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def point(position: Sequence[float] | Array, **properties: Any) -> Json:
    return feature(shapely.Point(position[1], position[0]), **properties)


def line(start: Array, end: Array, **properties: Any) -> Json:
    return feature(shapely.LineString([start[::-1], end[::-1]]), **properties)


def dot(count: int, colour: str, **more: Any) -> Json:
    """The style of one of so many points."""
    radius = round(float(np.clip(11 / count**0.25, 2.2, 5)), 1)
    return {"r": radius, "fill": colour, "stroke": "#ffffff", "stroke-width": 0.6, **more}


def drawn(title: str, layers: Iterable[Layer], view: Array, **more: Any) -> Markup:
    """`view` has the positions that the first view holds. A `caveat` is written on the map."""
    described = {"title": title, "layers": list(layers), "view": view[:, ::-1].round(3).tolist()}
    return Markup('<div class="map">{}</div>').format(as_script(described | more))


def basemap_script(positions: Array | None) -> Markup:
    """A page that has maps of these places needs it once."""
    return Markup() if positions is None else as_script(basemap(positions), "basemap")


def as_script(value: object, name: str = "") -> Markup:
    """Data for a page's scripts. Without `<`, no text in it can end the element."""
    text = msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()
    opening = f'<script type="application/json"{name and f" id={name}"}>'
    return Markup(opening + text.replace("<", "\\u003c") + "</script>")
