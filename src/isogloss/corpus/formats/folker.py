"""Reads the transcripts of FOLKER and OrthoNormal, at any level of parsing."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from isogloss.corpus.annotations import NOBODY, Media, Tier, Turn, spoken
from isogloss.corpus.formats.markup import parse_xml, spoken_text, timeline
from isogloss.corpus.options import ReadOptions

NAME = "FOLKER"


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    root = parse_xml(path.read_bytes(), path)
    if root.tag != "folker-transcription":
        raise ValueError(root.tag)
    points = root.iter("timepoint")
    times = timeline([(p.attrib["timepoint-id"], p.get("absolute-time")) for p in points])
    turns: dict[str, list[Turn]] = {}
    for contribution in root.iter("contribution"):
        for part in contribution.findall("segment") or [contribution]:
            start, end = (times[part.attrib[f"{edge}-reference"]] for edge in ("start", "end"))
            turn = Turn(start, end, " ".join(spoken_text(part).split()))
            turns.setdefault(contribution.get("speaker-reference", ""), []).append(turn)
    media = tuple(Media((unquote(link.get("path", "")),)) for link in root.iter("recording"))
    for who, own in turns.items():
        name = who or (NOBODY if len(turns) > 1 else "speaker")
        yield Tier(name, spoken(own), main=name != NOBODY, media=media)
