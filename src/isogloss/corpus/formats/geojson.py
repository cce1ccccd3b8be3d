"""Reads GeoJSON as a sheet of sites. An area stands for a point inside it."""

from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.corpus import ORIGIN, POSITION
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.tables import from_records, plain_cells
from isogloss.corpus.text import read_text


def read(path: Path, options: ReadOptions) -> list[pd.DataFrame]:
    try:
        collection = msgspec.json.decode(read_text(path, options), type=dict)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is no GeoJSON ({error}). Export it again."
        ) from error
    return [sites_of(collection, path, options)]


def sites_of(collection: dict[str, Any], path: Path, options: ReadOptions) -> pd.DataFrame:
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    rows = []
    try:
        for number, feature in enumerate(collection.get("features", [collection]), 1):
            row = plain_cells(feature.get("properties") or {}) | dict.fromkeys(POSITION, "")
            if feature["geometry"] and not (area := shape(feature["geometry"])).is_empty:
                point = area.representative_point()
                row |= {"latitude": f"{point.y:.7f}", "longitude": f"{point.x:.7f}"}
            rows.append(row | {ORIGIN: f"{path}, feature {number}"})
    except (ShapelyError, LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path}, feature {len(rows) + 1}: this is no GeoJSON feature. Export the file again."
        ) from error
    if not rows:
        raise InputError(f"{path} has no features. Add one for each site.")
    table = from_records(rows, options)
    return table if "site" in table else table.rename(columns={"name": "site"})
