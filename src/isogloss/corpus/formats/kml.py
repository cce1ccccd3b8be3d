"""Reads KML, as Google Earth and Gabmap write it, as a sheet of sites."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.formats.geojson import sites_of
from isogloss.corpus.formats.markup import parse_xml
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import MOST_BYTES, read_bytes


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    try:
        root = parse_xml(_content(path), path)
        features = [_feature(placemark) for placemark in root.iter("Placemark")]
    except (
        ValueError,
        IndexError,
        RuntimeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is damaged, or is no KML. Export it again.") from error
    # Beside points, areas and lines only outline the map.
    points = [feature for feature in features if (feature["geometry"] or {}).get("type") == "Point"]
    areas = (feature["geometry"] for feature in features if points and feature["geometry"])
    options.outlines.extend(area for area in areas if area["type"] == "Polygon")
    return [sites_of({"features": points or features}, path, options)]


def _content(path: Path) -> bytes:
    content = read_bytes(path)
    if path.suffix.lower() != ".kmz":
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
    return archive.open(names[0]).read(MOST_BYTES)


def _feature(placemark: Any) -> dict[str, Any]:
    cells = {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    cells |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    if name := placemark.findtext("name"):
        cells["name"] = name
    geometry = None
    if point := placemark.findtext(".//Point/coordinates"):
        geometry = {"type": "Point", "coordinates": _positions(point)[0]}
    elif ring := placemark.findtext(".//outerBoundaryIs//coordinates"):
        geometry = {"type": "Polygon", "coordinates": [_positions(ring)]}
    return {"properties": cells, "geometry": geometry}


def _positions(text: str) -> list[list[float]]:
    triples = re.sub(r" ?, ?", ",", " ".join(text.split())).split()
    return [[float(number) for number in triple.split(",")[:2]] for triple in triples]
