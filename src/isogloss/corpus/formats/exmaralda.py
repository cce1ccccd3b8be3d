"""Reads EXMARaLDA's basic transcriptions."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from isogloss.corpus.annotations import Media, Tier, Turn, spoken
from isogloss.corpus.formats.markup import parse_xml, timeline
from isogloss.corpus.options import ReadOptions

NAME = "EXMARaLDA"


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    root = parse_xml(path.read_bytes(), path)
    media = tuple(Media((unquote(file.get("url", "")),)) for file in root.iter("referenced-file"))
    times = timeline([(point.attrib["id"], point.get("time")) for point in root.iter("tli")])
    names = {s.get("id"): s.findtext("abbreviation", "").strip() for s in root.iter("speaker")}
    roles = {
        speaker.get("id"): fact.text or ""
        for speaker in root.iter("speaker")
        for fact in speaker.iter("ud-information")
        if fact.get("attribute-name", "").lower() in ("role", "rolle")
    }
    for tier in root.iter("tier"):
        turns = spoken(
            Turn(
                times[event.attrib["start"]], times[event.attrib["end"]], "".join(event.itertext())
            )
            for event in tier.iter("event")
        )
        who, main = tier.get("speaker", ""), tier.get("type") == "t"
        yield Tier(tier.attrib["id"], turns, names.get(who) or who, main, media, roles.get(who, ""))
