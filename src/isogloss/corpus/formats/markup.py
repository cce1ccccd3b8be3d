"""What the formats in XML share."""

from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from isogloss.base.errors import InputError

UNSPOKEN = {"desc", "incident", "vocal", "pause", "note"}  # TEI's
UNSPOKEN |= {"non-phonological", "breathe", "alternative"}  # FOLKER's


def parse_xml(content: bytes, path: Path) -> Any:
    """The root, with no namespace in any tag."""
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException as error:
        raise InputError(
            f"{path} defines XML entities, which are never expanded. Save it again without them."
        ) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is damaged, or is not in an encoding that it names and XML allows ({error}). "
            "Save it again as UTF-8."
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def timeline(points: list[tuple[str, float | str | None]], unit_s: float = 1) -> dict[str, float]:
    """Times by id. Points without one are spread evenly between their neighbours."""
    timed = {at: float(time) * unit_s for at, (_, time) in enumerate(points) if time is not None}
    if not points:
        return {}
    times = np.interp(range(len(points)), list(timed), list(timed.values()))
    return {name: float(time) for (name, _), time in zip(points, times, strict=True)}


def spoken_text(element: Any) -> str:
    """Its words, without the descriptions of pauses and noises between them."""
    if element.tag in UNSPOKEN:
        return " "
    if element.tag == "choice" and len(element):
        return spoken_text(element[0])
    inside = "".join(spoken_text(child) + (child.tail or "") for child in element)
    text = (element.text or "") + inside
    return f" {text}" if element.tag in ("w", "seg") else text
