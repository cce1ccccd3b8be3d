"""Reads ELAN files. pympi-ling is not used: its parser expands entities."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from isogloss.corpus.annotations import Media, Tier, Turn, spoken
from isogloss.corpus.formats.markup import parse_xml, timeline
from isogloss.corpus.options import ReadOptions

NAME = "ELAN"


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    root = parse_xml(path.read_bytes(), path)
    slots = [(s.attrib["TIME_SLOT_ID"], s.get("TIME_VALUE")) for s in root.iter("TIME_SLOT")]
    times, media = timeline(slots, 0.001), _media(root)
    by_id = {note.attrib["ANNOTATION_ID"]: note for note in root.iterfind("TIER/ANNOTATION/*")}

    def span(note: Any) -> tuple[float, float]:
        if "ANNOTATION_REF" in note.attrib:
            return span(by_id[note.attrib["ANNOTATION_REF"]])
        start, end = (times[note.attrib[f"TIME_SLOT_REF{n}"]] for n in (1, 2))
        return round(start, 6), round(end, 6)

    for tier in root.iter("TIER"):
        notes = ((n, n.findtext("ANNOTATION_VALUE", "")) for n in tier.iterfind("ANNOTATION/*"))
        turns = spoken(Turn(*span(note), text) for note, text in notes if text.strip())
        main = "PARENT_REF" not in tier.attrib
        yield Tier(tier.attrib["TIER_ID"], turns, tier.get("PARTICIPANT", "").strip(), main, media)


def _media(root: Any) -> tuple[Media, ...]:
    """Sound files before videos."""
    links = sorted(
        root.iter("MEDIA_DESCRIPTOR"), key=lambda m: "audio" not in m.get("MIME_TYPE", "")
    )
    return tuple(
        Media(
            tuple(unquote(link.get(key, "")) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")),
            float(link.get("TIME_ORIGIN", 0)) / 1000,
        )
        for link in links
    )
