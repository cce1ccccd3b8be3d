"""Reads Transcriber's `.trs` files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isogloss.corpus.annotations import NOBODY, Media, Tier, Turn, spoken
from isogloss.corpus.formats.markup import parse_xml
from isogloss.corpus.options import ReadOptions

NAME = "Transcriber"


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    root = parse_xml(path.read_bytes(), path)
    if root.tag != "Trans":
        raise ValueError(root.tag)
    people = {speaker.attrib["id"]: speaker.attrib for speaker in root.iter("Speaker")}
    turns: dict[str, list[Turn]] = {}
    for element in root.iter("Turn"):
        for who, turn in _segments(element):
            turns.setdefault(who, []).append(turn)
    media = (Media((root.get("audio_filename", ""),)),)
    for who, own in turns.items():
        facts = people.get(who, {})
        name = facts.get("name", "").strip() or who or (NOBODY if people else "speaker")
        labels = {"accent": facts.get("accent"), "sex": facts.get("type")}
        yield Tier(name, spoken(own), main=name != NOBODY, media=media, labels=labels)


def _segments(turn: Any) -> Iterator[tuple[str, Turn]]:
    """A `Sync` starts a segment. Where several speak at once, `Who` says whose words follow."""
    speakers = turn.get("speaker", "").split() or [""]
    starts, texts, who = (
        [float(turn.attrib["startTime"])],
        [{speakers[0]: turn.text or ""}],
        speakers[0],
    )
    for mark in turn:
        if mark.tag == "Sync":
            starts.append(float(mark.attrib["time"]))
            texts.append({})
        elif mark.tag == "Who":
            who = speakers[min(int(mark.attrib["nb"]), len(speakers)) - 1]
        texts[-1][who] = f"{texts[-1].get(who, '')} {mark.tail or ''}"
    ends = [*starts[1:], float(turn.attrib["endTime"])]
    for start, end, said in zip(starts, ends, texts, strict=True):
        if turn.find("Who") is None:  # they all speak, and nothing says who says what
            said = dict.fromkeys(speakers, " ".join(said.values()))
        for speaker, text in said.items():
            yield speaker, Turn(start, end, " ".join(text.split()))
