"""Reads transcripts of speech in TEI, as ISO 24624 lays them out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from isogloss.corpus.annotations import NOBODY, Media, Tier, Turn, spoken
from isogloss.corpus.formats.markup import parse_xml, spoken_text, timeline
from isogloss.corpus.options import ReadOptions

NAME = "ISO/TEI"
ID = "{http://www.w3.org/XML/1998/namespace}id"
UNITS_S = {"ms": 0.001, "s": 1, "min": 60, "h": 3600}


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    root = parse_xml(path.read_bytes(), path)
    if root.tag not in ("TEI", "teiCorpus"):
        raise ValueError(root.tag)
    times = _times(root)
    blocks = {u: block for block in root.iter("annotationBlock") for u in block.iter("u")}
    turns: dict[str, list[Turn]] = {}
    untimed: dict[str, list[str]] = {}
    for u in root.iter("u"):
        facts = {**blocks.get(u, u).attrib, **u.attrib}
        anchors = [anchor.get("synch", "") for anchor in u.iter("anchor")]
        edges = facts.get("start", "".join(anchors[:1])), facts.get("end", "".join(anchors[-1:]))
        who, text = facts.get("who", "").replace("#", ""), " ".join(spoken_text(u).split())
        own = turns.setdefault(who, [])
        if times and all(edges) and edges[0] != edges[1]:
            start, end = (times[edge.removeprefix("#")] for edge in edges)
            own.append(Turn(start, end, text))
        elif text:
            untimed.setdefault(who, []).append(text)
    people = {person.get(ID): person for person in root.iter("person")}
    media = tuple(Media((unquote(link.get("url", "")),)) for link in root.iter("media"))
    for who, own in turns.items():
        person = people.get(who, Element("person"))
        name = who or (NOBODY if len(turns) > 1 else "speaker")
        home = "".join(t for p in person.iterfind("birth/placeName") for t in p.itertext()).strip()
        yield Tier(
            name,
            spoken(own),
            person.get("n", ""),
            name != NOBODY,
            media,
            person.get("role", ""),
            tuple(untimed.get(who, ())),
            labels={"birthplace": home},
        )


def _times(root: Any) -> dict[str, float]:
    """A point lies at an `absolute` time, or an `interval` after another. The first is at 0."""
    known: dict[str, float | None] = {}
    for line in root.iter("timeline"):
        for number, when in enumerate(line.iter("when")):
            time = None if number else 0.0
            if "interval" in when.attrib:
                since = known.get(when.get("since", "").removeprefix("#")) or 0.0
                time = (
                    since
                    + float(when.get("interval")) * UNITS_S[when.get("unit", line.get("unit", "s"))]
                )
            elif "absolute" in when.attrib and (
                number or len(line.findall("when[@interval]")) == 0
            ):
                parts = reversed(when.get("absolute").split(":"))
                time = sum(float(part) * 60**place for place, part in enumerate(parts))
            known[when.attrib[ID]] = time
    return timeline(list(known.items())) if any(known.values()) else {}
